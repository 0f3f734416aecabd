"""Converts between float32 and the bits of float16.

Without F16C, LLVM would call functions that the C library may lack, so they are spelt out.
"""

from nnapi_py.devices.jit.codegen.builder import FLOAT, HALF, INT16, INT32, Register

_DROPPED_BITS = 23 - 10
_EXPONENT_SHIFT = 127 - 15
_HALF_INFINITY, _HALF_NAN, _INFINITY = 0x7C00, 0x7E00, 0x7F800000


def to_float(bits: Register) -> Register:
    """Widen, which is exact."""
    if bits.function.target.converts_halves:
        return bits.cast("bitcast", HALF).cast("fpext", FLOAT)
    signed = bits.cast("sext", INT32)
    magnitude = signed & 0x7FFF
    shifted = magnitude << _DROPPED_BITS
    finite = (shifted.cast("bitcast", FLOAT) * 2.0**_EXPONENT_SHIFT).cast("bitcast", INT32)
    unsigned = finite.where(magnitude < _HALF_INFINITY, shifted | _INFINITY)
    return (unsigned | (signed & -(2**31))).cast("bitcast", FLOAT)


def from_float(x: Register) -> Register:
    """Round to the nearest, with ties to even."""
    if x.function.target.converts_halves:
        return x.cast("fptrunc", HALF).cast("bitcast", INT16)
    size = abs(x)
    bits = size.cast("bitcast", INT32)
    half = (1 << _DROPPED_BITS - 1) - 1
    rounded = bits + ((bits >> _DROPPED_BITS) & 1) + (half - (_EXPONENT_SHIFT << 23))
    normal = (rounded >> _DROPPED_BITS).at_most(_HALF_INFINITY)
    # The last bit of 0.5 is worth the least float16, so adding it does the rounding.
    subnormal = (size + 0.5).cast("bitcast", INT32) & 0xFFFF
    unsigned = subnormal.where(size < 2.0**-14, normal).where(bits < _INFINITY + 1, _HALF_NAN)
    return (unsigned | ((x.cast("bitcast", INT32) >> 16) & 0x8000)).cast("trunc", INT16)
