"""Android's fixed-point arithmetic as expressions. `core/fixed_point.py` is the specification."""

import numpy as np
from numpy.typing import ArrayLike

from nnapi_py.core.fixed_point import INT32_MAX, WORD32, Multiplier
from nnapi_py.devices.jit.expressions.ir import FLOAT64, INT32, INT64, Expression, Term, parameter

_DOUBLE_FRACTION_BITS, _DOUBLE_BIAS = 52, 1023


def rescale(
    x: Expression,
    multiplier: Multiplier,
    bound: ArrayLike,
    *,
    rounds_twice: bool = True,
    is_rectified: bool = False,
) -> Expression:
    """`multiply_by_quantized_multiplier` of integers whose magnitude is at most `bound`.

    If it `is_rectified`, a negative result only has to be 0 or less.
    """
    mantissa, shift = multiplier
    # Both roundings are one addition to the 64-bit product, of which the high word is then
    # shifted. That shifts by 32 or more, so a factor is scaled up first where less is wanted.
    has_room = (shift == 0) & (mantissa < 2**30)
    up = np.clip(shift + 1, 0, 32) - has_room
    if x.dtype != INT32 or (np.ldexp(np.maximum(bound, 1.0), up) > INT32_MAX).any():
        mantissas, shifts = parameter(mantissa, INT64), parameter(shift, INT64)
        return rescale_wide(x.cast(INT64), mantissas, shifts, rounds_twice=rounds_twice)
    right = (up - shift).astype(np.int64) + has_room
    has_two = (shift < 0) & rounds_twice
    x = x << parameter(up, INT32) if up.any() else x
    operands = [
        parameter(mantissa << has_room, INT32),
        parameter((1 << 30 + right) + (has_two << 30), INT64),
    ]
    if not is_rectified:
        # A negative tie goes away from zero.
        operands.append((x >> 31) & parameter(has_two << 31 if rounds_twice else 1, INT32))
    return x.apply("multiply_high", *operands) >> parameter(right - 1, INT32)


def rescale_wide(
    x: Expression, mantissa: Expression, shift: Expression, *, rounds_twice: bool = True
) -> Expression:
    """`multiply_by_quantized_multiplier` in int64, for any x. It is many times slower."""
    left, right = shift.at_least(0).at_most(31), (-shift).at_least(0)
    x = saturate(saturate(x) << left).where(left > 0, x)
    if rounds_twice:
        return rounding_shift(_high_multiply(x, mantissa, 2**30), right)
    nudge = x.like(0).where(right > 0, 2**30)
    magnitude = rounding_shift(_high_multiply(abs(x), mantissa, nudge), right)
    return (-magnitude).where(x < 0, magnitude)


def _high_multiply(x: Expression, mantissa: Expression, nudge: Term) -> Expression:
    return (x >> 31) * mantissa + (((x & INT32_MAX) * mantissa + nudge) >> 31)


def saturate(x: Expression) -> Expression:
    """Clamp an int64 to the range of int32."""
    return x.at_least(-INT32_MAX - 1).at_most(INT32_MAX)


def rounding_shift(x: Expression, right: Term) -> Expression:
    """`x / 2 ** right`, with ties rounded away from zero."""
    half = (x.like(1) << right) >> 1
    return (x + half - ((x < 0) & (half > 0)).cast(x.dtype)) >> right


def times(a: Expression, b: Term) -> Expression:
    """`WORD32.times`, of int32 numbers that are held in int64."""
    return ((a * b + 2**30) >> 31).at_most(INT32_MAX)


def bit_length(x: Expression) -> Expression:
    """The number of bits in a positive int64 below 2 ** 53."""
    return (x.cast(FLOAT64).bitcast(INT64) >> _DOUBLE_FRACTION_BITS) - (_DOUBLE_BIAS - 1)


def power_of_two(exponent: Expression) -> Expression:
    """`2.0 ** exponent` in float64, from an int64."""
    return ((exponent + _DOUBLE_BIAS) << _DOUBLE_FRACTION_BITS).bitcast(FLOAT64)


def one_over_one_plus(x: Expression) -> Expression:
    """`fixed_functions.one_over_one_plus`, in int64."""
    half = (x + 2**31) >> 1
    guess = times(half, WORD32.fixed(-32 / 17, 2)) + WORD32.fixed(48 / 17, 2)
    for _ in range(3):
        guess += saturate(times(guess, WORD32.fixed(1, 2) - times(half, guess)) << 2)
    return saturate(guess << 1)


def inverse_square_root(x: Expression) -> tuple[Expression, Expression]:
    """The mantissa and the shift of `fixed_point.inverse_square_root`, in int64."""
    x = x.at_least(1)
    quarterings = (bit_length(x) - 28) >> 1
    scaled = (x << (-quarterings).at_least(0) * 2) >> quarterings.at_least(0) * 2
    half, root = rounding_shift(scaled >> 1, 1), x.like(1 << 28)
    for _ in range(5):
        cube = saturate(times(times(root, root), root) << 6)
        root = saturate((times(root, 3 << 27) - times(half, cube)) << 3)
    mantissa, shift = times(root, round(0.5**0.5 * 2**31)), -11 - quarterings
    return (mantissa << shift.at_least(0)).where(x > 1, INT32_MAX), shift.at_most(0)
