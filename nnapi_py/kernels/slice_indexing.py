"""StableHLO's gather and scatter."""

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.combining import UFUNCS, widened
from nnapi_py.ops.combining import Combiner
from nnapi_py.ops.slice_indexing import GatherSlices, ScatterSlices, SliceIndexing


def _starts(op: SliceIndexing, indices: Array, rank: int) -> Array:
    """Where each slice starts along each axis of the input: [axis, *batch]."""
    vectors = indices[..., np.newaxis] if op.vector_axis == indices.ndim else indices
    columns = np.moveaxis(vectors, op.vector_axis, 0)
    starts = np.zeros((rank, *columns.shape[1:]), np.int64)
    starts[list(op.indexed_axes)] = columns
    return starts


def _coordinates(op: SliceIndexing, starts: Array, slices: Dims) -> list[Array]:
    """For each axis of the input, the coordinate of each element of the tensor of slices."""
    coordinates = [np.expand_dims(start, op.window_axes) for start in starts]
    offsets = np.indices(slices, sparse=True)
    for place, axis in zip(op.window_axes, op.kept_axes(len(starts)), strict=True):
        coordinates[axis] = coordinates[axis] + offsets[place]
    return [np.broadcast_to(each, slices) for each in coordinates]


@kernel(GatherSlices)
def gather_slices(op: GatherSlices, x: TypedArray, indices: TypedArray, out: TypedArray) -> Array:
    lasts = np.subtract(x.data.shape, op.sizes, dtype=np.int64, casting="unsafe")
    starts = _starts(op, indices.data, x.data.ndim).T.clip(0, lasts).T
    return np.broadcast_to(x.data[*_coordinates(op, starts, out.data.shape)], out.data.shape)


@kernel(ScatterSlices)
def scatter_slices(
    op: ScatterSlices, x: TypedArray, indices: TypedArray, updates: TypedArray, out: TypedArray
) -> Array:
    coordinates = _coordinates(op, _starts(op, indices.data, x.data.ndim), updates.data.shape)
    places, is_inside = np.zeros(updates.data.shape, np.int64), np.ones(updates.data.shape, bool)
    for coordinate, size in zip(coordinates, x.data.shape, strict=True):
        places = places * size + coordinate
        is_inside &= (coordinate >= 0) & (coordinate < size)
    totals = widened(x.data).ravel()
    write = np.put if op.combiner is Combiner.REPLACE else UFUNCS[op.combiner].at
    write(totals, places[is_inside], updates.data[is_inside])
    return totals
