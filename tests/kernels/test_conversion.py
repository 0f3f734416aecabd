import numpy as np
import pytest

from nnapi_py.ops.conversion import Cast, Dequantize, Quantize
from tests.kernels.plain_elements import BYTE_TYPES, assert_nearest, assert_same, every_byte
from tests.support import run_op, tensor, type_of

FLOAT32 = type_of(np.float32)


@pytest.mark.parametrize(
    ("x", "out", "expected"),
    [
        (tensor([-1.9, 1.9]), type_of(np.int32), [-1, 1]),
        (tensor([-3, 7.9, 300]), type_of(np.uint8, None, 0.5, 9), [0, 7, 255]),
        (tensor([-3, 300], np.int32), type_of(np.uint8, None, 1), [0, 255]),
        (tensor([7, 200], np.uint8, 0.5, 9), type_of(np.float16), [7, 200]),
        (tensor([-7], np.int8, 0.5, 9), type_of(np.int8, None, 2), [-7]),
        (tensor([0, 0.5, -2]), type_of(bool), [False, True, True]),
        (tensor([2**24 + 1], np.int64), type_of(np.int32), [2**24 + 1]),
    ],
)
def test_cast_converts_the_stored_numbers(x, out, expected):
    result = run_op(Cast(), x, out=out)
    assert result.dtype == out.dtype
    assert_same(result, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_quantize_rounds_ties_away_from_zero_and_saturates(dtype):
    x = tensor([-np.inf, -1.25, -0.25, 0.2, 0.25, 1.25, 999], dtype)
    result = run_op(Quantize(), x, out=type_of(np.int8, None, 0.5, 10))
    assert_same(result, [-128, 7, 9, 10, 11, 13, 127])


@pytest.mark.parametrize("dtype", BYTE_TYPES)
def test_quantize_undoes_dequantize(dtype):
    x = every_byte(dtype, 0.37, 55)
    real = run_op(Dequantize(), x, out=FLOAT32)
    np.testing.assert_allclose(real, (np.arange(256) - 55) * 0.37, rtol=1e-6)
    assert_same(run_op(Quantize(), tensor(real), out=x.type), x.data)


@pytest.mark.parametrize("out", [type_of(np.int8, None, 0.11, -9), type_of(np.int16, None, 1e-3)])
def test_quantize_also_requantizes(out):
    x = every_byte(np.uint8, 0.1, 128)
    assert_nearest(run_op(Quantize(), x, out=out), x.real, out)


def test_dequantize_by_channel_and_from_float16():
    x = tensor([[1, 2], [3, 4]], np.int8, channels=(0, [0.5, 2]))
    assert_same(run_op(Dequantize(), x, out=type_of(np.float16)), [[0.5, 1], [6, 8]])
    assert_same(run_op(Dequantize(), tensor([1.5], np.float16), out=FLOAT32), [1.5])
