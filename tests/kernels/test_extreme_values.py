"""Long sums, NaN, infinity, -0.0 and the ends of the integer types."""

import numpy as np
import pytest

from nnapi_py.core.codes import FuseCode, PaddingCode
from nnapi_py.ops import activation, arithmetic, reduction
from nnapi_py.ops.conversion import Cast, Quantize
from nnapi_py.ops.matmul import FullyConnected
from nnapi_py.ops.normalization import InstanceNormalization, L2Normalization
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D
from nnapi_py.ops.softmax import Softmax
from nnapi_py.ops.window import Size
from tests.support import run_op, tensor, type_of

NAN, INF = np.nan, np.inf
# Added one by one in float32, this many copies of 0.9 come out about 1% wrong.
LONG = 2**20


def pool(kind, width, height):
    return kind(size=Size(width, height), stride=Size(width, height), padding=PaddingCode.VALID)


def assert_same_bits(actual, expected):
    assert list(map(repr, actual.ravel().tolist())) == [repr(float(x)) for x in expected]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (reduction.Mean(axes=(1, 2)), 0.9),
        (reduction.ReduceSum(axes=(1,)), 0.9 * LONG),
        (reduction.Cumsum(axis=1), 0.9 * LONG),
        (pool(AveragePool2D, 1, LONG), 0.9),
        (pool(L2Pool2D, 1, LONG), 0.9),
        (L2Normalization(axis=1), LONG**-0.5),
    ],
)
def test_a_long_sum_down_an_outer_axis(op, expected):
    result = run_op(op, tensor(np.full((1, LONG, 1, 2), 0.9, np.float32)))
    assert result.ravel()[-1] == pytest.approx(expected, rel=1e-6)


def test_a_long_softmax_sums_to_one():
    x = np.full((LONG, 2), -0.1, np.float32)
    x[0] = 0
    assert run_op(Softmax(axis=0), tensor(x)).sum(0, np.float64) == pytest.approx(1, rel=1e-6)


def test_instance_normalization_of_a_bright_frame():
    x = np.tile(np.float32([[0.875], [1.0]]), (1, LONG // 2, 1, 2)).reshape(1, LONG, 1, 2)
    result = run_op(InstanceNormalization(epsilon=0), tensor(x))
    np.testing.assert_allclose(result[0, :2, 0, 0], [-1, 1], rtol=1e-6)


def test_a_float16_mean_whose_sum_overflows():
    assert run_op(reduction.Mean(axes=(0,)), tensor(np.full(4096, 40, np.float16))) == 40


def test_a_quantised_sum_is_exact_and_rounded_once():
    x = tensor(np.full(100_001, 131), np.uint8, 0.5, 128)
    total = run_op(reduction.ReduceSum(axes=(0,)), x, out=type_of(np.uint8, None, 1000, 7))
    assert total == 150 + 7


def test_a_layer_whose_sums_pass_32_bits():
    x = tensor(np.full((1, 40_000), 255), np.uint8, 1)
    bias, out = tensor([0], np.int32, 1), type_of(np.uint8, None, 2e7)
    assert run_op(FullyConnected(), x, x, bias, out=out) == 130  # 255 * 255 * 40,000 / 2e7


def test_hybrid_weights_with_a_scale_of_zero():
    weights = tensor([[3, 4], [1, 2]], np.int8, channels=(0, [0, 0.5]))
    result = run_op(FullyConnected(), tensor([[127, 1]]), weights, tensor([1, 1]))
    assert result.tolist() == [[1, 65.5]]


@pytest.mark.parametrize(
    ("x", "greatest", "least"),
    [([0, 1, NAN, 3, 4], 4, 0), ([NAN, 1, -1], 0, 0), ([-INF, NAN, -INF], 0, 0), ([2, 5, 5], 1, 0)],
)
def test_nan_is_an_extreme_only_at_index_0(x, greatest, least):
    out = type_of(np.int32)
    assert run_op(reduction.Argmax(), tensor(x), out=out) == greatest
    assert run_op(reduction.Argmin(), tensor(x), out=out) == least


@pytest.mark.parametrize("op", [arithmetic.Maximum(), arithmetic.Minimum()])
def test_an_unordered_or_equal_pair_gives_its_first(op):
    result = run_op(op, tensor([NAN, 1, 0.0, -0.0]), tensor([1, NAN, -0.0, 0.0]))
    assert_same_bits(result, [NAN, 1, 0.0, -0.0])


def test_reductions_pass_over_nan():
    x = tensor([[NAN, 1, 2], [NAN, NAN, NAN], [-0.0, -0.0, -0.0]])
    assert_same_bits(run_op(reduction.ReduceMax(axes=(1,)), x), [2, -INF, 0])
    assert_same_bits(run_op(reduction.ReduceMin(axes=(1,)), x), [1, INF, 0])


def test_max_pool_keeps_nan():
    x = tensor(np.float32([NAN, 1, 1, NAN, -0.0, -1, -INF, -INF]).reshape(1, 1, 8, 1))
    assert_same_bits(run_op(pool(MaxPool2D, 2, 1), x), [NAN, NAN, 0, -INF])


def test_a_clamp_keeps_nan_and_negative_zero():
    x = tensor([NAN, -0.0, -INF, INF])
    assert_same_bits(run_op(activation.Relu6(), x), [NAN, -0.0, 0, 6])


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (arithmetic.Add, [2**60 + 4, 0]),
        (arithmetic.Sub, [2**60 - 2, 0]),
        (arithmetic.Mul, [3 * 2**60 + 3, 0]),
    ],
)
def test_relu_after_int64_arithmetic(kind, expected):
    a, b = tensor([2**60 + 1, -9], np.int64), tensor([3, 3], np.int64)
    assert run_op(kind(activation=FuseCode.RELU), a, b).tolist() == expected


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_cast_to_integers_truncates_and_saturates(dtype):
    result = run_op(Cast(), tensor([NAN, -1.9, 1.9, 1e30, -INF]), out=type_of(dtype))
    assert result.tolist() == [0, -1, 1, np.iinfo(dtype).max, np.iinfo(dtype).min]


def test_nan_is_quantised_to_the_zero_point():
    result = run_op(Quantize(), tensor([NAN, INF, -INF]), out=type_of(np.uint8, None, 0.5, 9))
    assert result.tolist() == [9, 255, 0]


def test_a_short_sum_across_rows_rounds_as_androids_loop():
    x = np.random.default_rng(0).random((1024, 3), np.float32)
    total = np.zeros(3, np.float32)
    for row in x:
        total += row
    assert np.array_equal(run_op(reduction.ReduceSum(axes=(0,)), tensor(x)), total)
