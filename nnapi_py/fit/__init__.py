"""Whether NNAPI takes a model, and rewriting a model so that it does."""
