import numpy as np
import pytest

from nnapi_py.core import fixed_functions

RAW = np.random.default_rng(0).integers(-(2**31), 2**31, 20_000)


@pytest.mark.parametrize("integer_bits", [0, 3, 5])
def test_exp_of_negative_is_close_to_exp(integer_bits):
    x = np.append(-np.abs(RAW), [0, -1, -(2**31)])
    result = fixed_functions.exp_of_negative(x, integer_bits) / 2**31
    np.testing.assert_allclose(result, np.exp(x / 2 ** (31 - integer_bits)), atol=3e-7, rtol=0)


def test_reciprocal_is_close_and_saturates_at_one():
    x = np.append(np.abs(RAW), [0, 2**31 - 1])
    result = fixed_functions.one_over_one_plus(x)
    np.testing.assert_allclose(result / 2**31, 1 / (1 + x / 2**31), atol=1e-8, rtol=0)
    assert result.max() == 2**31 - 1


def test_logistic_and_tanh_are_close_and_symmetric():
    x = np.append(RAW >> 1, 0)
    logistic, tanh = fixed_functions.logistic(x, 4), fixed_functions.tanh(x, 4)
    np.testing.assert_allclose(logistic / 2**31, 1 / (1 + np.exp(-x / 2**27)), atol=2e-7, rtol=0)
    np.testing.assert_allclose(tanh / 2**31, np.tanh(x / 2**27), atol=3e-7, rtol=0)
    assert (logistic[-1], tanh[-1]) == (2**30, 0)
    np.testing.assert_array_equal(fixed_functions.tanh(-x, 4), -tanh)
