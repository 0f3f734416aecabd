"""Operations that reshape, reorder, slice, pad, join and split."""

import numpy as np
import pytest

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.blocks import BatchToSpaceNd, DepthToSpace, SpaceToBatchNd, SpaceToDepth
from nnapi_py.ops.joining import Concatenation, Pack, Split, SplitV, Unpack
from nnapi_py.ops.padding import MirrorMode, MirrorPad, Pad, PadV2
from nnapi_py.ops.rearrangement import BroadcastTo, ChannelShuffle, Reverse, Tile, Transpose
from nnapi_py.ops.reshaping import ExpandDims, Reshape, Squeeze
from nnapi_py.ops.slicing import Slice, StridedSlice
from tests.kernels.plain_elements import assert_same, by_index, counting
from tests.support import run_op, tensor, type_of


def strided(begin, end, strides, **masks):
    return StridedSlice(begin=begin, end=end, strides=strides, **masks)


# What each makes of [[1, 2, 3], [4, 5, 6]].
WORKED = {
    Reshape(shape=(-1, 2)): [[1, 2], [3, 4], [5, 6]],
    ExpandDims(axis=-2): [[[1, 2, 3]], [[4, 5, 6]]],
    Transpose(): [[1, 4], [2, 5], [3, 6]],
    Reverse(axes=(1,)): [[3, 2, 1], [6, 5, 4]],
    Reverse(axes=(0, -1)): [[6, 5, 4], [3, 2, 1]],
    Tile(multiples=(2, 2)): [[1, 2, 3, 1, 2, 3], [4, 5, 6, 4, 5, 6]] * 2,
    BroadcastTo(shape=(2, 2, 3)): [[[1, 2, 3], [4, 5, 6]]] * 2,
    Slice(begin=(1, 1), size=(1, -1)): [[5, 6]],
    Slice(begin=(2, 0), size=(-1, 2)): np.zeros((0, 2)),
    strided((0, -1), (9, -9), (1, -2)): [[3, 1], [6, 4]],
    strided((1, 2), (2, 0), (1, 1), begin_mask=2, end_mask=2, shrink_axis_mask=1): [4, 5, 6],
    strided((-1, -1), (0, 0), (1, 1), shrink_axis_mask=3): 6,
    strided((1,), (2,), (1,)): [[4, 5, 6]],
    strided((0, 0, 1), (0, 0, 2), (1, 1, 1), ellipsis_mask=1, new_axis_mask=2): [[[2]], [[5]]],
    Pad(paddings=((1, 0), (0, 1))): [[0, 0, 0, 0], [1, 2, 3, 0], [4, 5, 6, 0]],
    PadV2(paddings=((0, 0), (1, 0)), value=9): [[9, 1, 2, 3], [9, 4, 5, 6]],
    MirrorPad(paddings=((0, 0), (2, 1))): [[3, 2, 1, 2, 3, 2], [6, 5, 4, 5, 6, 5]],
    MirrorPad(paddings=((0, 1), (1, 0)), mode=MirrorMode.SYMMETRIC): [
        [1, 1, 2, 3],
        [4, 4, 5, 6],
        [4, 4, 5, 6],
    ],
}


@pytest.mark.parametrize("op", WORKED, ids=repr)
@pytest.mark.parametrize("dtype", [np.float16, np.int64, np.int8])
def test_worked_values_in_any_type(op, dtype):
    result = run_op(op, tensor([[1, 2, 3], [4, 5, 6]], dtype, dtype is np.int8))
    assert result.dtype == dtype
    assert_same(result, WORKED[op])


@pytest.mark.parametrize(
    ("op", "shape"),
    [(Squeeze(), (2,)), (Squeeze(axes=(-1, 2)), (1, 2)), (Reshape(shape=(2, -1)), (2, 1))],
)
def test_axes_of_size_one(op, shape):
    assert run_op(op, counting(1, 2, 1)).shape == shape


@pytest.mark.parametrize("seed", range(8))
def test_transpose_in_any_order(seed):
    rng = np.random.default_rng(seed)
    x = counting(*rng.integers(1, 4, rng.integers(1, 7)))
    axes = rng.permutation(x.data.ndim)
    inverse = axes.argsort()
    expected = by_index(np.take(x.data.shape, axes), lambda *at: x.data[*np.take(at, inverse)])
    assert_same(run_op(Transpose(axes=tuple(axes.tolist())), x), expected)


@pytest.mark.parametrize("seed", range(4))
def test_strided_slice_clamps_its_ends(seed):
    rng = np.random.default_rng(seed)
    for begin, end in rng.integers(-8, 9, (20, 2)).tolist():
        stride = int(rng.choice([-3, -1, 1, 2]))
        low, high = (0, 5) if stride > 0 else (-1, 4)
        first, last = (min(max(i + 5 * (i < 0), low), high) for i in (begin, end))
        result = run_op(strided((begin,), (end,), (stride,)), counting(5), android_rules=True)
        assert_same(result, [i + 1 for i in range(first, last, stride)])


def test_channel_shuffle_interleaves_the_groups():
    result = run_op(ChannelShuffle(groups=2, axis=-2), counting(6, 1))
    assert_same(result, [[1], [4], [2], [5], [3], [6]])


def test_quantized_padding_stands_for_zero():
    x = tensor([[[[5]]]], np.int8, 1, -9)
    assert_same(run_op(Pad(paddings=((0, 0),) * 3 + ((1, 0),)), x).ravel(), [-9, 5])
    op = SpaceToBatchNd(block_shape=(1, 2), paddings=((0, 0), (1, 0)))
    assert_same(run_op(op, x).ravel(), [-9, 5])


def in_layout(nhwc, layout):
    return nhwc if layout is Layout.NHWC else nhwc.transpose(0, 3, 1, 2)


@pytest.mark.parametrize("layout", Layout)
def test_space_to_depth_and_back(layout):
    x = counting(2, 4, 6, 3).data
    deep = by_index(
        (2, 2, 3, 12), lambda n, h, w, c: x[n, 2 * h + c // 6, 2 * w + c // 3 % 2, c % 3]
    )
    x, deep = in_layout(x, layout), in_layout(deep, layout)
    assert_same(run_op(SpaceToDepth(block_size=2, layout=layout), tensor(x)), deep)
    assert_same(run_op(DepthToSpace(block_size=2, layout=layout), tensor(deep)), x)


@pytest.mark.parametrize("layout", Layout)
def test_space_to_batch_and_back(layout):
    x, margins = counting(2, 3, 4, 5).data, ((1, 0), (0, 2))
    padded = np.pad(x, ((0, 0), *margins, (0, 0)))
    batch = by_index(
        (12, 2, 2, 5), lambda n, h, w, c: padded[n % 2, 2 * h + n // 6, 3 * w + n // 2 % 3, c]
    )
    x, padded, batch = (in_layout(each, layout) for each in (x, padded, batch))
    common = {"block_shape": (2, 3), "layout": layout}
    assert_same(run_op(SpaceToBatchNd(paddings=margins, **common), tensor(x)), batch)
    assert_same(run_op(BatchToSpaceNd(**common), tensor(batch)), padded)
    assert_same(run_op(BatchToSpaceNd(crops=margins, **common), tensor(batch)), x)


def test_blocks_of_a_sequence():
    x = counting(1, 3, 1)
    batch = run_op(SpaceToBatchNd(block_shape=(2,), paddings=((0, 1),)), x)
    assert_same(batch, [[[1], [3]], [[2], [0]]])
    assert_same(run_op(BatchToSpaceNd(block_shape=(2,), crops=((0, 1),)), tensor(batch)), x.data)


def test_joining():
    a, b = tensor([[1], [2]]), tensor([[3], [4]])
    assert_same(run_op(Concatenation(axis=-1), a, counting(2, 0), b), [[1, 3], [2, 4]])
    assert_same(run_op(Pack(axis=1), a, b), [[[1], [3]], [[2], [4]]])
    assert_same(run_op(Pack(), tensor(1.0), tensor(2.0)), [1, 2])


def test_concatenation_requantizes():
    a, b = tensor([1, 2], np.uint8, 1), tensor([0, 13, 255], np.uint8, 2.5, 10)
    assert_same(run_op(Concatenation(), a, b, out=a.type.with_shape(None)), [1, 2, 0, 8, 255])


@pytest.mark.parametrize(
    ("op", "parts"),
    [
        (Split(axis=1, count=2), [[[1, 2], [5, 6]], [[3, 4], [7, 8]]]),
        (SplitV(axis=-1, sizes=(1, 0, -1)), [[[1], [5]], [[], []], [[2, 3, 4], [6, 7, 8]]]),
        (Unpack(axis=-1, count=4), [[1, 5], [2, 6], [3, 7], [4, 8]]),
    ],
)
def test_splitting(op, parts):
    assert [part.tolist() for part in run_op(op, counting(2, 4))] == parts


def test_split_needs_an_output_for_each_part():
    with pytest.raises(OpFailedError, match="it has 1 output; its parameters give more"):
        run_op(Split(count=2), counting(4), out=[type_of(np.float32)])


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (Reshape(shape=(5, -1)), "cannot hold exactly the 24 elements"),
        (Reshape(shape=(0, -1)), "cannot hold exactly the 24 elements"),
        (Reshape(shape=(-1, -1)), "expected one -1 at most"),
        (Reshape(shape=(-2, -12)), "there is -12 in the shape"),
        (Reshape(shape=(1,) * 99), "the length of the shape is 99; expected 32 at most"),
        (Squeeze(axes=(1,)), "expected the size 1 at axis 1"),
        (ExpandDims(axis=5), "axis is 5; expected -5 to 4"),
        (Transpose(axes=(0, 1, 1, 2)), "expected each once"),
        (Transpose(axes=(1, 0)), "the length of the axes is 2; expected 4"),
        (Reverse(axes=(3, -1)), "an axis is listed twice"),
        (ChannelShuffle(groups=0), "expected a divisor of the axis's size, 4"),
        (Tile(multiples=(1, -1, 1, 1)), "there is -1 in the multiples"),
        (Tile(multiples=(2**15,) * 4), "a tensor holds 4294967295 bytes at most"),
        (BroadcastTo(shape=(3, 4)), r"larger than the shape \[3, 4\]"),
        (
            Slice(begin=(0, 1, 0, 0), size=(1, 2, 1, 1)),
            "along axis 1 the begin is 1 and the size 2",
        ),
        (strided((0,), (1,), (0,)), "there is 0 in the strides"),
        (strided((1,), (2,), (1,), shrink_axis_mask=1), "has no index 1"),
        (Pad(paddings=((1, 1),)), "the length of the paddings is 1; expected 4"),
        (Pad(paddings=((2, -1),) * 4), "there is -1 in the paddings"),
        (MirrorPad(paddings=((0, 1),) * 4), r"axis 0 is \[0, 1\]; expected 0 at most"),
        (SpaceToDepth(block_size=2), "the width is 3; expected a multiple of 2"),
        (DepthToSpace(block_size=0), "the block size is 0"),
        (SpaceToBatchNd(block_shape=(2, 2)), "the padded size is 3; expected a multiple of 2"),
        (BatchToSpaceNd(block_shape=(1, 0)), "there is 0 in the block shape"),
        (BatchToSpaceNd(block_shape=(1, 2)), "the batch is 1; expected a multiple of 2"),
        (Split(axis=2, count=2), "the count is 2; .* a divisor of 3"),
        (SplitV(axis=3, sizes=(5, -1)), "expected parts of 4"),
        (Unpack(axis=1, count=3), "the count is 3; expected an output for each of the 2 slices"),
    ],
)
def test_refusals_name_the_cause(op, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, counting(1, 2, 3, 4))


@pytest.mark.parametrize("kind", [Concatenation, Pack])
def test_joined_shapes_must_match(kind):
    with pytest.raises(OpFailedError, match=r"tensor 1 is TENSOR_FLOAT32\[2, 3\]; expected"):
        run_op(kind(), counting(2, 2), counting(2, 3))


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (Concatenation(axis=-1), "axis is -1; expected 0 or more"),
        (Transpose(axes=(-1, 0)), "axis is -1; expected 0 or more"),
        (strided((0,), (1,), (1,)), "the length of the begin is 1; expected 2"),
        (strided((0, 0), (2, 1), (1, 1), shrink_axis_mask=1), "axis 0 is to shrink"),
        (BatchToSpaceNd(block_shape=(2,)), "of rank 2; expected 4"),
    ],
)
def test_what_only_android_refuses(op, message):
    assert run_op(op, counting(2, 3)).size
    with pytest.raises(OpFailedError, match=message):
        run_op(op, counting(2, 3), android_rules=True)
