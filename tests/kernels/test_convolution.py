import numpy as np
import pytest

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.kernels import TypedArray
from nnapi_py.ops.convolution import (
    Conv2D,
    DepthwiseConv2D,
    GroupedConv2D,
    TransposeConv2D,
    TransposeConvEx,
)
from nnapi_py.ops.window import Edges, Size
from tests.kernels.weighted import TYPINGS, Layer, assert_matches, offsets, pick
from tests.support import run_op, tensor, type_of

every_typing = pytest.mark.parametrize("typing", TYPINGS, ids="-".join)


def random_size(rng, greatest):
    return Size(*rng.integers(1, greatest + 1, 2).tolist())


def random_fields(rng):
    return {
        "padding": Edges(*rng.integers(0, 3, 4).tolist()),
        "stride": random_size(rng, 3),
        "activation": pick(rng, FuseCode),
    }


def run_in_both_layouts(op, layer):
    x, weights, bias, out = layer
    result = run_op(op, x, weights, bias, out=out)
    planes = x.data.transpose(0, 3, 1, 2).copy()
    x = TypedArray(planes, x.type.with_shape(planes.shape))
    other = run_op(op.in_layout(Layout.NCHW), x, weights, bias, out=out)
    np.testing.assert_array_equal(other.transpose(0, 2, 3, 1), result)
    return result


def gathered(op, x, filters, groups):
    """Sums by a plain loop, for filters [output depth, height, width, depth / groups]."""
    left, right, top, bottom = op.padding
    count, height, width, depth = filters.shape
    rows = range(-top, x.shape[1] + bottom - (height - 1) * op.dilation.height, op.stride.height)
    columns = range(-left, x.shape[2] + right - (width - 1) * op.dilation.width, op.stride.width)
    sums = np.zeros((len(x), len(rows), len(columns), count))
    for row, column, i, j, f in np.ndindex(len(rows), len(columns), height, width, count):
        down, across = rows[row] + i * op.dilation.height, columns[column] + j * op.dilation.width
        if 0 <= down < x.shape[1] and 0 <= across < x.shape[2]:
            first = f // (count // groups) * depth
            sums[:, row, column, f] += x[:, down, across, first : first + depth] @ filters[f, i, j]
    return sums


def scattered(x, filters, stride, top, left, shape):
    sums = np.zeros(shape)
    for row, column, i, j in np.ndindex(*x.shape[1:3], *filters.shape[1:3]):
        down, across = row * stride.height + i - top, column * stride.width + j - left
        if 0 <= down < shape[1] and 0 <= across < shape[2]:
            sums[:, down, across] += x[:, row, column] @ filters[:, i, j].T
    return sums


@every_typing
@pytest.mark.parametrize("groups", [1, 2, 3])
def test_a_convolution_matches_a_plain_loop(typing, groups):
    rng = np.random.default_rng(groups)
    for _ in range(8):
        fields = random_fields(rng) | {"dilation": random_size(rng, 2)}
        op = Conv2D(**fields) if groups == 1 else GroupedConv2D(groups=groups, **fields)
        batch, depth, count = rng.integers(1, 4, 3)
        image = (batch, *rng.integers(5, 8, 2), depth * groups)
        layer = Layer.random(rng, typing, image, (count * groups, *random_size(rng, 3), depth))
        sums = gathered(op, offsets(layer.x), offsets(layer.weights), groups)
        assert_matches(run_in_both_layouts(op, layer), layer.finish(sums, op.activation))


@every_typing
@pytest.mark.parametrize("multiplier", [1, 3])
def test_a_depthwise_convolution_matches_a_plain_loop(typing, multiplier):
    rng = np.random.default_rng(multiplier)
    for _ in range(8):
        fields = random_fields(rng) | {"dilation": random_size(rng, 2)}
        op = DepthwiseConv2D(multiplier=multiplier, **fields)
        batch, depth = rng.integers(1, 4, 2)
        image = (batch, *rng.integers(5, 8, 2), depth)
        layer = Layer.random(rng, typing, image, (1, *random_size(rng, 3), depth * multiplier), 3)
        sums = gathered(op, offsets(layer.x), offsets(layer.weights).swapaxes(0, 3), depth)
        assert_matches(run_in_both_layouts(op, layer), layer.finish(sums, op.activation))


@every_typing
def test_a_transposed_convolution_matches_a_plain_loop(typing):
    rng = np.random.default_rng(0)
    for _ in range(12):
        op = TransposeConv2D(**random_fields(rng))
        (left, right, top, bottom), (height, width) = op.padding, rng.integers(5, 8, 2)
        taps = random_size(rng, 4)
        layer = Layer.random(rng, typing, (2, height, width, 3), (4, taps.height, taps.width, 3))
        rows = (height - 1) * op.stride.height + taps.height - top - bottom
        columns = (width - 1) * op.stride.width + taps.width - left - right
        factors = offsets(layer.x), offsets(layer.weights)
        sums = scattered(*factors, op.stride, top, left, (2, rows, columns, 4))
        assert_matches(run_in_both_layouts(op, layer), layer.finish(sums, op.activation))


def test_same_padding_puts_the_odd_element_last():
    x, ones = tensor(np.reshape([1, 2, 4, 8], (1, 1, 4, 1)), "float32"), np.ones((1, 1, 3, 1), "f4")
    op = Conv2D(padding=PaddingCode.SAME, stride=Size(2, 1))
    assert run_op(op, x, tensor(ones), tensor([0])).ravel().tolist() == [7, 12]


@pytest.mark.parametrize("kind", [Conv2D, DepthwiseConv2D])
def test_a_vast_dilation_needs_no_vast_padding(kind):
    x = tensor(np.arange(6).reshape(1, 2, 3, 1), "uint8", 1, 1)
    weights = tensor(np.arange(9).reshape(1, 3, 3, 1), "uint8", 1)
    op = kind(padding=PaddingCode.SAME, dilation=Size(2**30, 2**30))
    result = run_op(op, x, weights, tensor([0], "int32", 1), out=type_of("uint8", None, 1, 4))
    assert result.ravel().tolist() == [0, 4, 8, 12, 16, 20]


@pytest.mark.parametrize(
    ("padding", "shape", "top", "left"),
    [(PaddingCode.SAME, (1, 6, 7, 2), 0, 1), (PaddingCode.VALID, (1, 8, 9, 2), 0, 0)],
)
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_a_transposed_convolution_can_be_told_its_shape(padding, shape, top, left, dtype):
    layer = Layer.random(np.random.default_rng(0), (dtype, dtype), (1, 3, 4, 5), (2, 3, 3, 5))
    layer.bias.data[:] = 0
    sums = scattered(offsets(layer.x), offsets(layer.weights), Size(2, 2), top, left, shape)
    op = TransposeConvEx(output_shape=shape, padding=padding, stride=Size(2, 2))
    result = run_op(op, layer.weights, layer.x, out=layer.out)
    assert_matches(result, layer.finish(sums, FuseCode.NONE))
    assert_matches(run_in_both_layouts(op.standard, layer), result)


def test_android_takes_only_the_padding_from_the_output_shape():
    op = TransposeConv2D(output_shape=(1, 8, 8, 1), stride=Size(2, 2))
    ones = tensor(np.ones((1, 3, 3, 1), "f4"))
    assert run_op(op, ones, ones, tensor([0])).shape == (1, 7, 7, 1)


@pytest.mark.parametrize(
    ("image", "expected"), [((0, 4, 4, 2), (0, 2, 2, 5)), ((1, 2, 4, 2), (1, 0, 2, 5))]
)
def test_a_result_may_be_empty(image, expected):
    layer = Layer.random(np.random.default_rng(0), ("uint8", "uint8"), image, (5, 3, 3, 2))
    assert run_op(Conv2D(), *layer[:3], android_rules=True).shape == expected


@pytest.mark.parametrize(
    ("op", "filters", "biases", "message"),
    [
        (Conv2D(), (2, 1, 1, 3), 2, "filter .* of depth 3; expected 4"),
        (Conv2D(), (2, 1, 1, 4), 3, r"bias is .*\[3\]; expected the shape \[2\]"),
        (Conv2D(), (2, 1, 4), 2, "filter .* of rank 3; expected 4"),
        (Conv2D(), (2, 7, 1, 4), 2, "spans 7 rows and 1 columns; expected at most the 5 and 5"),
        (Conv2D(stride=Size(0, 1)), (2, 1, 1, 4), 2, "stride is .*width=0.*expected 1 or more"),
        (Conv2D(dilation=Size(1, -1)), (2, 1, 1, 4), 2, "dilation is .*height=-1"),
        (Conv2D(padding=Edges(0, -1, 0, 0)), (2, 1, 1, 4), 2, "padding is .*right=-1"),
        (DepthwiseConv2D(multiplier=2), (1, 1, 1, 4), 4, r"filter .* the shape \[1, 1, 1, 8\]"),
        (GroupedConv2D(groups=0), (2, 1, 1, 4), 2, "groups is 0; expected 1 or more"),
        (GroupedConv2D(groups=2), (2, 1, 1, 4), 2, "of depth 4; expected 2"),
        (GroupedConv2D(groups=2), (3, 1, 1, 2), 3, "depth is 3; expected a multiple of the 2"),
        (TransposeConv2D(output_shape=(1, 5, 5)), (2, 1, 1, 4), 2, "expected four sizes"),
        (TransposeConv2D(padding=Edges(3, 2, 0, 0)), (2, 1, 1, 4), 2, "5 rows and 0 columns"),
    ],
)
def test_a_misfit_is_named(op, filters, biases, message):
    operands = [tensor(np.zeros(shape, "f4")) for shape in ((1, 5, 5, 4), filters, biases)]
    with pytest.raises(OpFailedError, match=message):
        run_op(op, *operands)


@pytest.mark.parametrize(
    ("op", "bias_scale", "message"),
    [
        (Conv2D(), 0.5, "bias's scale is 0.5; expected 0.25"),
        (Conv2D(padding=Edges(1, 0, 0, 0)), 0.25, "padding is 1 and 0 columns; expected less"),
    ],
)
def test_only_android_refuses(op, bias_scale, message):
    x = tensor([[[[2]]]], "uint8", 0.5)
    operands = x, x, tensor([0], "int32", bias_scale)
    assert run_op(op, *operands).max() == 2
    with pytest.raises(OpFailedError, match=message):
        run_op(op, *operands, android_rules=True)


def test_scales_must_belong_to_the_output_channels():
    shape = (2, 2, 2, 2)
    layer = Layer.random(np.random.default_rng(0), ("int8", "channels"), shape, shape, 3)
    with pytest.raises(OpFailedError, match="scales run along dimension 3; expected 0"):
        run_op(Conv2D(), *layer[:3])


def test_a_strided_depthwise_convolution_of_one_channel_in_nchw():
    image = np.arange(15, dtype=np.float32).reshape(1, 1, 3, 5)
    op = DepthwiseConv2D(stride=Size(2, 2), layout=Layout.NCHW, multiplier=1)
    result = run_op(op, image, np.float32([[[[2]]]]), [1.0])
    assert result.tolist() == [[[[1, 5, 9], [21, 25, 29]]]]
