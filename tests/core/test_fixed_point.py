import math
from fractions import Fraction

import numpy as np
import pytest

from nnapi_py.core import fixed_point as fp


def exact_product(x, mantissa, shift):
    high = math.floor(Fraction(x * 2 ** max(shift, 0) * mantissa, 2**31) + Fraction(1, 2))
    magnitude = math.floor(Fraction(abs(high), 2 ** max(-shift, 0)) + Fraction(1, 2))
    return magnitude if high >= 0 else -magnitude


@pytest.mark.parametrize(
    ("real", "expected"),
    [(0.5, (2**30, 0)), (3.0, (3 * 2**29, 2)), (1 - 2**-40, (2**30, 1)), (2**-40, (0, 0))],
)
def test_a_multiplier_is_a_mantissa_and_a_shift(real, expected):
    assert fp.quantize_multiplier(real) == expected


def test_the_high_multiply_rounds_ties_up_and_saturates():
    assert fp.WORD32.times([1, -1, 3, -3], 2**30).tolist() == [1, 0, 2, -1]
    assert fp.WORD32.times(-(2**31), -(2**31)) == fp.INT32_MAX


def test_the_shift_rounds_ties_away_from_zero():
    assert fp.rounding_shift([5, 6, -5, -6, -7], [2, 2, 2, 2, 0]).tolist() == [1, 2, -1, -2, -7]


def test_a_product_is_rounded_twice():
    reals = [0.5, 0.25, 0.125, 0.75, 1.0, 2.5, 0.3, 1e-3, 3e-10]
    multiplier = fp.quantize_multiplier(reals)
    values = [*range(-40, 40), *np.random.default_rng(0).integers(-(2**28), 2**28, 200).tolist()]
    pairs = np.transpose(multiplier).tolist()
    expected = [[exact_product(x, *pair) for pair in pairs] for x in values]
    assert fp.multiply_by_quantized_multiplier(np.c_[values], multiplier).tolist() == expected


def test_the_inverse_square_root_is_close_at_every_magnitude():
    x = np.r_[1:100, 2 ** np.arange(7, 31), 2 ** np.arange(7, 32) - 1]
    mantissa, shift = fp.inverse_square_root(x)
    np.testing.assert_allclose(np.ldexp(mantissa, shift - 31), x**-0.5, rtol=2e-6)
    assert fp.inverse_square_root(0) == (fp.INT32_MAX, 0)
