import itertools

import numpy as np
import pytest

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected
from tests.kernels.weighted import TYPINGS, Layer, assert_matches, offsets
from tests.support import run_op, tensor, type_of


def product(a, b):
    return sum(a[..., :, k, None] * b[..., None, k, :] for k in range(a.shape[-1]))


@pytest.mark.parametrize("typing", TYPINGS, ids="-".join)
@pytest.mark.parametrize("activation", FuseCode)
def test_fully_connected_matches_a_plain_loop(typing, activation):
    layer = Layer.random(np.random.default_rng(activation), typing, (2, 9, 13), (7, 13))
    sums = product(offsets(layer.x), offsets(layer.weights).T)
    expected = layer.finish(sums, activation, rounds_twice=typing[1] != "channels")
    for keep_dims, shape in (True, (2, 9, 7)), (False, (18, 7)):
        op = FullyConnected(activation=activation, keep_dims=keep_dims)
        assert_matches(run_op(op, *layer[:3], out=layer.out), expected.reshape(shape))


@pytest.mark.parametrize("out_scale", [0.3, 1, 2, 3, 4, 16, 1000])
@pytest.mark.parametrize("activation", [FuseCode.NONE, FuseCode.RELU])
def test_every_sum_is_rounded_as_in_fixed_point(out_scale, activation):
    x, one = tensor(np.c_[-128:128], "int8", 1), tensor(np.ones((64, 1)), "int8", 1)
    bias = tensor(np.arange(-32, 32) * 256, "int32", 1)
    layer = Layer(x, one, bias, type_of("int8", None, out_scale, -3))
    result = run_op(FullyConnected(activation=activation), x, one, bias, out=layer.out)
    assert_matches(result, layer.finish(offsets(x), activation))


def test_scales_by_channel_round_once():
    x, bias = tensor(np.c_[[5, 6, -6]], "int8", 1), tensor([0], "int32")
    results = [
        run_op(FullyConnected(), x, weights, bias).ravel().tolist()
        for weights in (tensor([[1]], "int8", 0.25), tensor([[1]], "int8", channels=(0, [0.25])))
    ]
    assert results == [[2, 2, -2], [1, 2, -2]]


def test_sums_beyond_the_whole_numbers_of_float32_are_exact():
    depth = 4001
    x, weights = (tensor(np.full((1, depth), 255), "uint8", 1) for _ in range(2))
    bias = tensor([77 - depth * 255**2], "int32", 1)
    assert run_op(FullyConnected(), x, weights, bias).tolist() == [[77]]


def test_fully_connected_cuts_its_input_into_rows():
    result = run_op(
        FullyConnected(), tensor([[1, 2, 3], [4, 5, 6]]), tensor([[1, 10]]), tensor([0])
    )
    assert result.tolist() == [[21], [43], [65]]


@pytest.mark.parametrize(
    "typing", [("float32",) * 2, ("float16",) * 2, ("int8",) * 2, ("float32", "int8")], ids="-".join
)
def test_batch_matmul_transposes_and_broadcasts(typing):
    for transpose_a, transpose_b in itertools.product([False, True], repeat=2):
        a_shape = (2, 1, 5, 4) if transpose_a else (2, 1, 4, 5)
        b_shape = (3, 6, 5) if transpose_b else (3, 5, 6)
        layer = Layer.random(np.random.default_rng(0), typing, a_shape, b_shape)
        layer = layer._replace(bias=tensor([0], "int32"))
        a, b = offsets(layer.x), offsets(layer.weights)
        sums = product(a.mT if transpose_a else a, b.mT if transpose_b else b)
        op = BatchMatmul(transpose_a=transpose_a, transpose_b=transpose_b)
        assert_matches(run_op(op, *layer[:2], out=layer.out), layer.finish(sums, FuseCode.NONE))


def test_batch_matmul_of_int32_is_exact():
    a, b = tensor([[2**24 + 1, 1]], "int32"), tensor([[3], [2]], "int32")
    assert run_op(BatchMatmul(), a, b).tolist() == [[3 * 2**24 + 5]]


@pytest.mark.parametrize(
    ("op", "shapes", "message"),
    [
        (FullyConnected(), [(2, 4), (2, 3), 2], "expected a multiple of 3 elements"),
        (FullyConnected(), [(2, 4), (2, 4), 3], r"bias .* expected the shape \[2\]"),
        (FullyConnected(), [4, (2, 4), 2], "of rank 1; expected 2, 3 or 4"),
        (FullyConnected(keep_dims=True), [(2, 4), (2, 2), 2], r"input .* the shape \[2, 2\]"),
        (BatchMatmul(), [(2, 3), (4, 2)], "matrices of 4 x 2; expected 3 rows"),
        (BatchMatmul(), [(2, 2, 3), (3, 2)], "expected the same rank"),
        (BatchMatmul(), [(1, 2, 3), (2, 3, 2)], "expected the batch dimensions of a"),
    ],
)
def test_a_misfit_is_named(op, shapes, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, *(tensor(np.zeros(shape, "f4")) for shape in shapes), android_rules=True)
