import math
import statistics

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops import reduction
from nnapi_py.ops.reduction import Argmax, Argmin, Cumsum, Mean, ReduceMax, ReduceSum, TopkV2
from tests.kernels.plain_elements import assert_nearest, assert_same, by_index, counting
from tests.support import run_op, tensor, type_of

FORMULAS = {
    ReduceSum: sum,
    reduction.ReduceProd: math.prod,
    ReduceMax: max,
    reduction.ReduceMin: min,
    Mean: statistics.fmean,
    reduction.ReduceAll: all,
    reduction.ReduceAny: any,
}


def plain_reduction(formula, x, axes):
    """With the reduced axes kept as ones."""
    axes = {axis % x.ndim for axis in axes}

    def element(*at):
        group = tuple(slice(None) if axis in axes else i for axis, i in enumerate(at))
        return formula(np.ravel(x[group]).tolist())

    return by_index([1 if axis in axes else n for axis, n in enumerate(x.shape)], element)


@pytest.mark.parametrize("kind", FORMULAS)
@pytest.mark.parametrize("seed", range(6))
def test_any_axes_negative_or_repeated(kind, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rng.integers(2, 4, rng.integers(1, 5))).astype(np.float32)
    x = x > 0 if FORMULAS[kind] in (all, any) else x
    axes = tuple(rng.integers(-x.ndim, x.ndim, rng.integers(1, 4)).tolist())
    expected = plain_reduction(FORMULAS[kind], x, axes)
    for keep_dims, shaped in ((True, expected), (False, expected.squeeze())):
        result = run_op(kind(axes=axes, keep_dims=keep_dims), tensor(x))
        assert result.shape == shaped.shape
        np.testing.assert_allclose(result, shaped, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("op", [ReduceMax(axes=(0,)), Argmax()])
def test_with_no_axes_left_android_gives_one_element(op):
    out = type_of(np.int32 if isinstance(op, Argmax) else np.float32)
    assert run_op(op, counting(3), out=out).shape == ()
    assert run_op(op, counting(3), out=out, android_rules=True).shape == (1,)


def test_reductions_of_nothing():
    assert_same(run_op(ReduceSum(axes=(0,)), counting(0, 2)), [0, 0])
    assert_same(run_op(ReduceMax(axes=(0,)), counting(0, dtype=np.int32)), -(2**31))


def test_a_zero_wins_over_an_overflowed_product():
    assert_same(run_op(reduction.ReduceProd(axes=(0,)), tensor([1e30, 1e30, 0])), 0)


def test_float16_is_summed_in_float32():
    assert_same(run_op(Mean(axes=(0,)), tensor([60_000, 60_000], np.float16)), 60_000)


def test_androids_quantized_mean_cuts_off_the_fraction():
    x = tensor([[1, 2, 2], [-1, -2, -2]], np.int8, 0.5, 7)
    assert_same(run_op(Mean(axes=(1,)), x), [1, -1])


@pytest.mark.parametrize("kind", [Mean, ReduceSum, ReduceMax])
def test_a_quantized_output_may_have_its_own_scale(kind):
    x = tensor(np.random.default_rng(5).integers(-128, 128, (7, 7, 20)), np.int8, 0.02, -5)
    out = type_of(np.int8, None, 0.03, 3)
    result = run_op(kind(axes=(0, 1), keep_dims=True), x, out=out)
    assert_nearest(result, plain_reduction(FORMULAS[kind], x.real, (0, 1)), out, steps=0.51)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_argmax_and_argmin_take_the_first_of_equals(index_type):
    x, out = tensor([[1, 5, 5], [1, 0, 7]]), type_of(index_type)
    assert_same(run_op(Argmax(axis=1), x, out=out), [1, 2])
    assert_same(run_op(Argmin(axis=-2), x, out=out), [0, 1, 0])


def test_topk_takes_the_last_of_equals_first():
    values, indices = run_op(TopkV2(k=3), tensor([[3, 9, 3, 1], [0, 1, 2, 255]], np.uint8, 1))
    assert_same(values, [[9, 3, 3], [255, 2, 1]])
    assert_same(indices, [[1, 2, 0], [3, 2, 1]])


@pytest.mark.parametrize(
    ("exclusive", "reverse", "expected"),
    [
        (False, False, [1, 3, 6]),
        (True, False, [0, 1, 3]),
        (False, True, [6, 5, 3]),
        (True, True, [5, 3, 0]),
    ],
)
def test_cumsum(exclusive, reverse, expected):
    op = Cumsum(axis=-1, exclusive=exclusive, reverse=reverse)
    assert_same(run_op(op, counting(1, 3, dtype=np.int32)), [expected])


@pytest.mark.parametrize(
    ("op", "x", "message"),
    [
        (Mean(axes=(0, -3)), counting(2, 2), "axis is -3; expected -2 to 1"),
        (Argmax(axis=0), counting(0, 2), "at least one element along axis 0"),
        (TopkV2(k=0), counting(3), "k is 0; expected 1 to 3"),
        (TopkV2(k=4), counting(3), "k is 4; expected 1 to 3"),
        (Cumsum(axis=1), counting(3), "axis is 1"),
    ],
)
def test_refusals_name_the_cause(op, x, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, x)
