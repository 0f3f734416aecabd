import numpy as np
import pytest

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D
from nnapi_py.ops.window import Edges, Size
from tests.kernels.weighted import RANGES, assert_matches, pick, random_tensor
from tests.support import run_op, tensor, type_of

FORMULAS = {
    AveragePool2D: lambda pixels: pixels.mean((1, 2)),
    MaxPool2D: lambda pixels: pixels.max((1, 2)),
    L2Pool2D: lambda pixels: np.sqrt((pixels**2).mean((1, 2))),
}
FLOATS = ["float32", "float16"]


def pooled(op, x):
    left, right, top, bottom = op.padding
    width, height = op.size
    rows = range(-top, x.shape[1] + bottom - height + 1, op.stride.height)
    columns = range(-left, x.shape[2] + right - width + 1, op.stride.width)
    result = np.zeros((len(x), len(rows), len(columns), x.shape[3]))
    for i, j in np.ndindex(len(rows), len(columns)):
        pixels = x[:, max(rows[i], 0) : rows[i] + height, max(columns[j], 0) : columns[j] + width]
        result[:, i, j] = FORMULAS[type(op)](pixels)
    return result


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        (kind, dtype)
        for kind in FORMULAS
        for dtype in FLOATS + ["uint8", "int8", "int16"] * (kind is not L2Pool2D)
    ],
)
def test_a_pool_matches_a_plain_loop(kind, dtype):
    rng = np.random.default_rng(0)
    for _ in range(25):
        size = Size(*rng.integers(1, 6, 2).tolist())
        op = kind(
            size=size,
            padding=Edges(*rng.integers(np.repeat(size, 2)).tolist()),
            stride=Size(*rng.integers(1, 4, 2).tolist()),
            activation=pick(rng, FuseCode),
        )
        x = random_tensor(rng, dtype, (2, *rng.integers(5, 10, 2), 3))
        expected, bounds = pooled(op, x.data.astype(np.float64)), RANGES[op.activation]
        if x.type.is_quantized:
            expected = np.trunc(expected + np.copysign(0.5, expected))
            bounds = np.round(np.divide(bounds, x.type.scale)) + x.type.zero_point
        assert_matches(run_op(op, x), expected.clip(*bounds))


def test_planes_are_pooled_apart():
    x = tensor([[[[1, 2], [3, 4]], [[8, 7], [6, 5]]]])
    result = run_op(MaxPool2D(size=Size(2, 1), layout=Layout.NCHW), x)
    assert result.tolist() == [[[[2], [4]], [[8], [6]]]]


@pytest.mark.parametrize(("dtype", "scale", "zero"), [("float32", 0, 0), ("uint8", 1, 100)])
@pytest.mark.parametrize(("count_padding", "expected"), [(False, [6, 8]), (True, [6, 4])])
def test_the_padding_counts_only_on_request(dtype, scale, zero, count_padding, expected):
    x = tensor(np.reshape([4, 8], (1, 1, 2, 1)) + zero, dtype, scale, zero)
    op = AveragePool2D(size=Size(2, 1), padding=PaddingCode.SAME, count_padding=count_padding)
    assert (run_op(op, x).ravel() - zero).tolist() == expected


def test_a_vast_window_costs_no_more_than_the_image():
    op = AveragePool2D(size=Size(2**31 - 1, 2**31 - 1), padding=PaddingCode.SAME)
    assert run_op(op, tensor([[[[1], [2]], [[3], [6]]]])).ravel().tolist() == [3] * 4


def test_only_android_needs_the_output_quantised_like_the_input():
    op, x = MaxPool2D(size=Size(2, 1)), tensor([[[[2], [10]]]], "uint8", 1)
    out = type_of("uint8", None, 0.5, 3)
    assert run_op(op, x, out=out).item() == 23
    with pytest.raises(OpFailedError, match="expected the quantisation of"):
        run_op(op, x, out=out, android_rules=True)


@pytest.mark.parametrize(
    ("op", "shape", "message"),
    [
        (MaxPool2D(size=Size(1, 1)), (2, 2, 2), "of rank 3; expected 4"),
        (MaxPool2D(size=Size(1, 1)), (1, 0, 2, 2), "expected no 0 except as the batch"),
        (MaxPool2D(size=Size(0, 1)), (1, 2, 2, 2), "window is .*width=0"),
        (MaxPool2D(size=Size(2, 2), padding=Edges(0, 0, 2, 0)), (1, 2, 2, 2), "2 and 0 rows"),
    ],
)
def test_a_misfit_is_named(op, shape, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, tensor(np.zeros(shape, "f4")))
