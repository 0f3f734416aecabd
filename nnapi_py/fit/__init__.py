"""Whether NNAPI takes a model, and from which feature level on."""
