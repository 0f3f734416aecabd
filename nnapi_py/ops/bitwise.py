"""Operations on the bits of stored integers, element by element, with broadcasting."""

from nnapi_py.declare.dtypes import typings
from nnapi_py.ops.arithmetic import Binary
from nnapi_py.ops.conversion import STORED_INTEGERS


class Bitwise(Binary):
    """A function of two integers, with no regard to scales and zero points."""

    types = typings(*STORED_INTEGERS)


class BitwiseAnd(Bitwise, name="BITWISE_AND"):
    """a & b."""


class BitwiseXor(Bitwise, name="BITWISE_XOR"):
    """a ^ b."""


class LeftShift(Bitwise, name="LEFT_SHIFT"):
    """a << b, which is 0 where b is negative or not below the width of a."""


class RightShift(Bitwise, name="RIGHT_SHIFT"):
    """a >> b, with b clamped to from 0 to one below the width of a. The sign is kept."""
