"""Describes and times models, for `nnapi inspect` and `nnapi bench`."""
