"""Moves blocks of an image's pixels into its channels or its batch, and back."""

from itertools import chain

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.wrappers import channels_last
from nnapi_py.ops.blocks import BatchToSpaceNd, DepthToSpace, SpaceToBatchNd, SpaceToDepth


@kernel(SpaceToDepth)
@channels_last
def space_to_depth(op: SpaceToDepth, x: TypedArray, out: TypedArray) -> Array:
    batch, rows, columns, _ = out.data.shape
    side = op.block_size
    return x.data.reshape(batch, rows, side, columns, side, x.data.shape[3]).swapaxes(2, 3)


@kernel(DepthToSpace)
@channels_last
def depth_to_space(op: DepthToSpace, x: TypedArray, out: TypedArray) -> Array:
    batch, rows, columns, _ = x.data.shape
    side = op.block_size
    return x.data.reshape(batch, rows, columns, side, side, out.data.shape[3]).swapaxes(2, 3)


def _places_in_block(spatial_rank: int) -> tuple[range, range]:
    """The axes that count within a block: where they stand in an image, and in a batch."""
    return range(2, 2 * spatial_rank + 1, 2), range(spatial_rank)


@kernel(SpaceToBatchNd)
@channels_last
def space_to_batch_nd(op: SpaceToBatchNd, x: TypedArray, out: TypedArray) -> Array:
    _, blocks, rest = op.parts(out.type)
    margins = ((0, 0), *op.paddings, *[(0, 0)] * len(rest))
    padded = np.pad(x.data, margins, constant_values=op.fill(out.type))
    split = padded.reshape(len(x.data), *chain(*zip(blocks, op.block_shape, strict=True)), *rest)
    return np.moveaxis(split, *_places_in_block(len(blocks)))


@kernel(BatchToSpaceNd)
@channels_last
def batch_to_space_nd(op: BatchToSpaceNd, x: TypedArray, out: TypedArray) -> Array:
    _, blocks, rest = op.parts(x.type)
    in_image, in_batch = _places_in_block(len(blocks))
    split = x.data.reshape(*op.block_shape, len(out.data), *blocks, *rest)
    space = np.multiply(blocks, op.block_shape)
    whole = np.moveaxis(split, in_batch, in_image).reshape(len(out.data), *space, *rest)
    crops = zip(op.crops or (), space, strict=False)
    return whole[:, *(slice(before, size - after) for (before, after), size in crops)]
