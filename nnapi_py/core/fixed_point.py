"""The integer arithmetic of Android's quantised kernels, which is gemmlowp's.

Every function takes arrays or plain integers, broadcasts them, and gives int64.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nnapi_py.core.types import Array

INT32_MAX = 2**31 - 1


class Word(NamedTuple):
    """The arithmetic of signed integers that have this many bits beside the sign."""

    bits: int

    @property
    def one(self) -> int:
        """As near to 1 as a number with no integer bits gets."""
        return (1 << self.bits) - 1

    def fixed(self, real: float, integer_bits: int = 0) -> int:
        """The integer that stands for `real`."""
        return round(math.ldexp(real, self.bits - integer_bits))

    def saturate(self, x: Array) -> Array:
        """`x` held within the word's range."""
        return np.minimum(np.maximum(x, -self.one - 1), self.one)

    def times(self, a: Array | int, b: Array | int) -> Array:
        """The product, which has the integer bits of both. Ties are rounded up."""
        product = np.multiply(a, b, dtype=np.int64)
        rounded: Array = np.minimum((product + self.fixed(1 / 2)) >> self.bits, self.one)
        return rounded


WORD32, WORD16 = Word(31), Word(15)


class Multiplier(NamedTuple):
    """The real number `mantissa * 2 ** (shift - 31)`, or an array of them."""

    mantissa: Array
    shift: Array


def quantize_multiplier(real: ArrayLike) -> Multiplier:
    """The nearest Multiplier to a number that is not negative. Below 2 ** -32 it is zero."""
    fraction, shift = np.frexp(np.asarray(real, np.float64))
    mantissa = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
    carry = mantissa >> 31
    shift = shift + carry
    kept = shift >= -31
    return Multiplier((mantissa >> carry) * kept, shift * kept)


def rounding_shift(x: ArrayLike, right: ArrayLike) -> Array:
    """`x / 2 ** right`, with ties rounded away from zero."""
    x = np.asarray(x, np.int64)
    half = np.left_shift(1, right, dtype=np.int64) >> 1
    shifted: Array = (x + half - ((x < 0) & (half > 0))) >> right
    return shifted


def _high_multiply(x: Array, mantissa: Array, nudge: Array | int) -> Array:
    """`(x * mantissa + nudge) >> 31`, in two halves so that `x` may have up to 62 bits."""
    high: Array = (x >> 31) * mantissa + (((x & INT32_MAX) * mantissa + nudge) >> 31)
    return high


def multiply_by_quantized_multiplier(
    x: ArrayLike, multiplier: Multiplier, *, rounds_twice: bool = True
) -> Array:
    """`x * multiplier`, rounded by the high multiply and again by the shift, as on Android.

    Otherwise it is rounded once, with ties away from zero.
    """
    mantissa, shift = multiplier
    x, left, right = np.asarray(x, np.int64), np.clip(shift, 0, 31), np.maximum(-shift, 0)
    x = np.where(left > 0, WORD32.saturate(WORD32.saturate(x) << left), x)
    if rounds_twice:
        return rounding_shift(_high_multiply(x, mantissa, 2**30), right)
    magnitude = _high_multiply(np.abs(x), mantissa, np.where(right > 0, 0, 2**30))
    signed: Array = np.sign(x) * rounding_shift(magnitude, right)
    return signed


def inverse_square_root(x: ArrayLike) -> Multiplier:
    """`x ** -0.5` of an int32, by five steps of Newton's method. 0 counts as 1."""
    x = np.maximum(x, 1, dtype=np.int64)
    # Powers of four bring it to between 2 ** 27 and 2 ** 29. The steps have 28 fraction bits.
    quarterings = (np.frexp(x)[1].astype(np.int64) - 28) >> 1
    scaled = (x << 2 * np.maximum(-quarterings, 0)) >> 2 * np.maximum(quarterings, 0)
    half = rounding_shift(scaled >> 1, 1)
    times, saturate = WORD32.times, WORD32.saturate
    root: Array = np.asarray(1 << 28)
    for _ in range(5):
        cube = saturate(times(times(root, root), root) << 6)
        root = saturate((times(3 << 27, root) - times(half, cube)) << 3)
    mantissa, shift = times(root, round(0.5**0.5 * 2**31)), -11 - quarterings
    mantissa = np.where(x == 1, INT32_MAX, mantissa << np.maximum(shift, 0))
    return Multiplier(mantissa, np.minimum(shift, 0))
