"""The transposition that the compiler inserts between layouts."""

from nnapi_py.ops.rearrangement import Transpose


class Permute(Transpose):
    """Carries an image from one layout into the other, between devices that differ in it."""

    # Not a class argument, which would offer it to models.
    name = "PERMUTE"
