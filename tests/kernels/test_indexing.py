"""Operations on tensors of indexes, and those that make tensors from parameters."""

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.generation import Fill, Range, Rank, Shape
from nnapi_py.ops.indexing import Gather, GatherNd, OneHot, ScatterNd, Where
from tests.kernels.plain_elements import assert_same, by_index, counting
from tests.support import run_op, tensor, type_of

FLOAT32, INT32 = type_of(np.float32), type_of(np.int32)


def indexes(values):
    return tensor(values, np.int32)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_gather(dtype):
    x, picks = counting(2, 3, 4), tensor([[2, 0, 2], [1, 1, 0]], dtype)
    expected = by_index((2, 2, 3, 4), lambda n, i, j, c: x.data[n, picks.data[i, j], c])
    assert_same(run_op(Gather(axis=-2), x, picks), expected)
    expected = by_index((2, 3, 3), lambda n, h, j: x.data[n, h, picks.data[n, j]])
    assert_same(run_op(Gather(axis=2, batch_dims=1), x, picks), expected)
    assert_same(run_op(Gather(), counting(3), tensor(1, dtype)), 2)


def test_gather_nd_takes_elements_or_slices():
    assert_same(run_op(GatherNd(), counting(2, 3), indexes([[1, 2], [0, 1]])), [6, 2])
    assert_same(run_op(GatherNd(), counting(2, 3), indexes([[[1]]])), [[[4, 5, 6]]])


def test_scatter_nd_adds_what_lands_together():
    result = run_op(ScatterNd(shape=(3, 2)), indexes([[2], [0], [2]]), counting(3, 2), out=FLOAT32)
    assert_same(result, [[3, 4], [0, 0], [6, 8]])


def test_one_hot_leaves_stray_indexes_off():
    result = run_op(OneHot(depth=2, on=5, off=-1, axis=0), indexes([1, -1, 0, 2]), out=FLOAT32)
    assert_same(result, [[-1, -1, 5, -1], [5, -1, -1, -1]])
    assert_same(run_op(OneHot(depth=3), indexes(1), out=INT32), [0, 1, 0])


def test_where_lists_the_coordinates():
    assert_same(run_op(Where(), tensor([[0, 1], [1, 0]], bool)), [[0, 1], [1, 0]])
    assert_same(run_op(Where(), tensor([0, 0])), np.zeros((0, 1)))


@pytest.mark.parametrize(
    ("op", "out", "expected"),
    [
        (Fill(shape=(1, 2), value=0.5), type_of(np.float16), [[0.5, 0.5]]),
        (Fill(shape=(1,), value=2**31 - 1), INT32, [2**31 - 1]),
        (Range(start=7, limit=0, delta=-3), INT32, [7, 4, 1]),
        (Range(limit=0), INT32, []),
        (Range(limit=0.3, delta=0.1), FLOAT32, np.float32([0, 0.1, 0.2])),
    ],
)
def test_tensors_from_parameters(op, out, expected):
    assert_same(run_op(op, out=out), expected)


def test_rank_and_shape():
    assert_same(run_op(Rank(), counting(2, 1, 3), android_rules=True), 3)
    assert_same(run_op(Shape(), counting(2, 0, 3)), [2, 0, 3])


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        (Gather(), (counting(3), indexes([0, 3])), "index 1 is 3; expected 0 to 2"),
        (Gather(), (counting(3), indexes([-1])), "index 0 is -1"),
        (Gather(axis=1, batch_dims=1), (counting(3, 3), indexes([0])), "batch dims is 1"),
        (GatherNd(), (counting(2, 3), indexes([[0, 3]])), "coordinate 1 of row 0 is 3"),
        (GatherNd(), (counting(3), indexes([[0, 0]])), "expected rows of 1 to 1 coordinates"),
        (ScatterNd(shape=(3,)), (indexes([[0]]), counting(2)), r"expected the shape \[1\]"),
        (OneHot(depth=-1), (indexes([0]),), "the depth is -1"),
        (Fill(shape=(2, -1)), (), "there is -1 in the shape"),
        (Fill(shape=(2**16, 2**16)), (), "bytes at most"),
        (Range(limit=3, delta=0), (), "steps of 0 do not lead from 0 to 3"),
        (Range(limit=3, delta=-1), (), "steps of -1 do not lead from 0 to 3"),
    ],
)
def test_refusals_name_the_cause(op, inputs, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, *inputs, out=FLOAT32)
