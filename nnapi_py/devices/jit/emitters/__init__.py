"""One emitter for each family of kernels, generic over element type and epilogue."""
