"""exp, 1 / x, the logistic function and tanh in 32-bit fixed point, with gemmlowp's roundings.

An int32 with `n` integer bits stands for itself divided by `2 ** (31 - n)`. Results have none.
"""

import math

import numpy as np

from nnapi_py.core.fixed_point import INT32_MAX, rounding_shift, saturate
from nnapi_py.core.fixed_point import doubling_high_multiply as times
from nnapi_py.core.types import Array

ONE = INT32_MAX  # as near as a number with no integer bits gets


def _fixed(real: float, integer_bits: int = 0) -> int:
    return round(real * 2 ** (31 - integer_bits))


def _exp_of_last_quarter(x: Array) -> Array:
    """exp(x) from -1/4 to 0, by five terms of Taylor's series about -1/8."""
    x = x + _fixed(1 / 8)
    square = times(x, x)
    higher = rounding_shift(times(square, square), 2) + times(square, x)
    series = x + rounding_shift(times(higher, _fixed(1 / 3)) + square, 1)
    middle = _fixed(math.exp(-1 / 8))
    return middle + times(middle, series)


def exp_of_negative(x: Array, integer_bits: int) -> Array:
    """exp(x), where x is not above 0 and has five integer bits at most."""
    quarter = _fixed(1 / 4, integer_bits)
    fraction = x % quarter - quarter
    result = _exp_of_last_quarter(fraction << integer_bits)
    quarters = (fraction - x) // quarter
    for bit in range(integer_bits + 2):
        factor = _fixed(math.exp(-(2**bit) / 4))
        result = np.where(quarters >> bit & 1, times(result, factor), result)
    return np.where(x == 0, ONE, result)


def _two_over_one_plus(x: Array) -> Array:
    """2 / (1 + x) from 0 to 1, with two integer bits, by three steps of Newton's method."""
    half = (x + ONE + 1) >> 1
    guess = _fixed(48 / 17, 2) + times(half, _fixed(-32 / 17, 2))
    for _ in range(3):
        guess = guess + saturate(times(guess, _fixed(1, 2) - times(half, guess)) << 2)
    return guess


def one_over_one_plus(x: Array) -> Array:
    """1 / (1 + x), for x from 0 to 1."""
    return saturate(_two_over_one_plus(x) << 1)


def logistic(x: Array, integer_bits: int) -> Array:
    """1 / (1 + exp(-x))."""
    upper = one_over_one_plus(exp_of_negative(-np.abs(x), integer_bits))
    return np.select([x > 0, x < 0], [upper, ONE - upper], _fixed(1 / 2))


def tanh(x: Array, integer_bits: int) -> Array:
    """2 / (1 + exp(-2x)) - 1, where x has four integer bits at most."""
    # Read with one more integer bit, the same integer is twice the number.
    upper = _two_over_one_plus(exp_of_negative(-np.abs(x), integer_bits + 1)) - _fixed(1, 2)
    signed: Array = np.sign(x) * saturate(upper << 2)
    return signed
