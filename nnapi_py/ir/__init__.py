"""A model as its author lists it (`spec`) and as the compiler rewrites it (`graph`)."""
