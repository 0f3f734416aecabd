"""The vocabulary of every other package: codes, types, errors and settings."""
