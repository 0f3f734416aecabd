"""The methods with which a `Model` is built: one for each operation, a file a family."""
