"""exp, 1 / x, the logistic function and tanh in fixed point, with gemmlowp's roundings.

An int32 with `n` integer bits stands for itself divided by `2 ** (31 - n)`, and an int16 for
itself divided by `2 ** (15 - n)`. Results have no integer bits.
"""

import math

import numpy as np

from nnapi_py.core.fixed_point import WORD32, Word, rounding_shift
from nnapi_py.core.types import Array


def _exp_of_last_quarter(x: Array, word: Word) -> Array:
    """exp(x) from -1/4 to 0, by five terms of Taylor's series about -1/8."""
    x = x + word.fixed(1 / 8)
    square = word.times(x, x)
    higher = rounding_shift(word.times(square, square), 2) + word.times(square, x)
    series = x + rounding_shift(word.times(higher, word.fixed(1 / 3)) + square, 1)
    middle = word.fixed(math.exp(-1 / 8))
    return word.saturate(middle + word.times(middle, series))


def exp_of_negative(x: Array, integer_bits: int, word: Word = WORD32) -> Array:
    """exp(x), where x is not above 0."""
    quarter = word.fixed(1 / 4, integer_bits)
    fraction = x % quarter - quarter
    result = _exp_of_last_quarter(fraction << integer_bits, word)
    quarters = (fraction - x) // quarter
    for bit in range(integer_bits + 2):
        factor = word.fixed(math.exp(-(2**bit) / 4))
        result = np.where(quarters >> bit & 1, word.times(result, factor), result)
    return np.where(x == 0, word.one, result)


def _two_over_one_plus(x: Array, word: Word) -> Array:
    """2 / (1 + x) from 0 to 1, with two integer bits, by three steps of Newton's method."""
    half = (x + word.one + 1) >> 1
    guess = word.fixed(48 / 17, 2) + word.times(half, word.fixed(-32 / 17, 2))
    for _ in range(3):
        error = word.fixed(1, 2) - word.times(half, guess)
        guess = guess + word.saturate(word.times(guess, error) << 2)
    return guess


def one_over_one_plus(x: Array, word: Word = WORD32) -> Array:
    """1 / (1 + x), for x from 0 to 1."""
    return word.saturate(_two_over_one_plus(x, word) << 1)


def logistic(x: Array, integer_bits: int, word: Word = WORD32) -> Array:
    """1 / (1 + exp(-x))."""
    upper = one_over_one_plus(exp_of_negative(-np.abs(x), integer_bits, word), word)
    return np.select([x > 0, x < 0], [upper, word.one - upper], word.fixed(1 / 2))


def tanh(x: Array, integer_bits: int, word: Word = WORD32) -> Array:
    """2 / (1 + exp(-2x)) - 1."""
    # Read with one more integer bit, the same integer is twice the number.
    decay = exp_of_negative(-np.abs(x), integer_bits + 1, word)
    upper = _two_over_one_plus(decay, word) - word.fixed(1, 2)
    signed: Array = np.sign(x) * word.saturate(upper << 2)
    return signed
