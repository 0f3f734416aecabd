"""Where tensors live: their lifetimes, and the planners that pack them into an arena."""
