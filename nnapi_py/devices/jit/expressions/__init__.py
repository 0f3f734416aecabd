"""The typed IR: views of buffers, expressions over them, and stores of expressions."""
