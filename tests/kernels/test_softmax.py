import math

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.softmax import LogSoftmax, Softmax
from tests.kernels.plain_elements import BYTE_TYPES, assert_nearest, counting, every_byte
from tests.support import run_op, tensor, type_of


def plain_softmax(x, beta, axis):
    def of_row(row):
        weights = [math.exp(beta * (value - max(row))) for value in row]
        return [weight / sum(weights) for weight in weights]

    return np.apply_along_axis(of_row, axis, x.astype(np.float64))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float16, 2e-3)])
def test_reals(axis, dtype, tolerance):
    x = tensor(np.random.default_rng(3).normal(500, 3, (3, 4, 5)), dtype)
    expected = plain_softmax(x.data, 0.5, axis)
    np.testing.assert_allclose(run_op(Softmax(beta=0.5, axis=axis), x), expected, atol=tolerance)
    logarithms = run_op(LogSoftmax(beta=0.5, axis=axis), x)
    np.testing.assert_allclose(logarithms, np.log(expected), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", BYTE_TYPES)
@pytest.mark.parametrize("scale", [1e-3, 0.1, 2, 100])
@pytest.mark.parametrize("axis", [0, 1])
def test_bytes_give_the_nearest_step(dtype, scale, axis):
    bounds = np.iinfo(dtype)
    x = tensor(np.random.default_rng(4).integers(bounds.min, bounds.max, (9, 30)), dtype, scale)
    out = every_byte(dtype, 1 / 256, 0).type
    result = run_op(Softmax(beta=1.5, axis=axis), x, out=out.with_shape(None), android_rules=True)
    assert_nearest(result, plain_softmax(x.real, 1.5, axis), out, steps=0.505)


def test_a_long_row_does_not_overflow_the_fixed_point_sum():
    x = tensor(np.zeros((1, 10_000)), np.uint8, 1 / 256)
    assert not run_op(Softmax(), x).any()


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 0), (np.uint8, 1 / 256)])
def test_empty_input(shape, dtype, scale):
    x = tensor(np.zeros(shape), dtype, scale)
    assert run_op(Softmax(), x, android_rules=True).shape == shape


@pytest.mark.parametrize(
    ("op", "x", "message"),
    [
        (Softmax(beta=0), counting(2), "beta is 0; expected more than 0"),
        (LogSoftmax(axis=2), counting(2, 2), "axis is 2; expected -2 to 1"),
        (Softmax(), tensor([1], np.uint8, 1), "expected the scale 1/256 and the zero point 0"),
    ],
)
def test_refusals_name_the_cause(op, x, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, x, android_rules=True)


@pytest.mark.parametrize(
    ("kind", "dtype", "scale", "out"),
    [
        (Softmax, np.int16, 2e-4, type_of(np.int16, None, 2**-15)),
        (LogSoftmax, np.int8, 0.05, type_of(np.int8, None, 1 / 16, 127)),
        (LogSoftmax, np.int16, 1e-4, type_of(np.int16, None, 2**-11)),
    ],
)
def test_tables_give_the_formula_to_within_a_step(kind, dtype, scale, out):
    bounds = np.iinfo(dtype)
    steps = np.random.default_rng(1).integers(bounds.min, bounds.max, (40, 9), dtype)
    weights = np.exp(0.75 * scale * steps)
    shares = weights / weights.sum(0)
    expected = (shares if kind is Softmax else np.log(shares)) / out.scale + out.zero_point
    result = run_op(kind(beta=0.75, axis=0), tensor(steps, scale=scale), out=out)
    assert np.abs(result - expected).max() < 0.8
