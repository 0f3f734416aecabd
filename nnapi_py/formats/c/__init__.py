"""A model as a C program that calls NNAPI."""
