"""Operations that take or give tensors of indexes."""

import math

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.lookup import require_indexes
from nnapi_py.ops.indexing import DynamicUpdateSlice, Gather, GatherNd, OneHot, ScatterNd, Where


@kernel(Gather)
def gather(op: Gather, x: TypedArray, indices: TypedArray, out: TypedArray) -> Array:
    dims, axis, shared = x.data.shape, op.axis % x.data.ndim, op.shared(indices.type)
    require_indexes(indices.data.ravel(), dims[axis], "index")
    if not shared:
        return np.asarray(x.data.take(indices.data, axis))
    batch, outer, inner = map(math.prod, (dims[:shared], dims[shared:axis], dims[axis + 1 :]))
    picks = indices.data.reshape(batch, 1, math.prod(indices.data.shape[shared:]), 1)
    return np.take_along_axis(x.data.reshape(batch, outer, dims[axis], inner), picks, 2)


def _coordinates(indices: TypedArray, dims: Dims) -> tuple[Array, ...]:
    """The checked columns of the indices, as numpy takes them."""
    columns = tuple(np.moveaxis(indices.data, -1, 0))
    for axis, column in enumerate(columns):
        require_indexes(column.ravel(), dims[axis], f"coordinate {axis} of row")
    return columns


@kernel(GatherNd)
def gather_nd(op: GatherNd, x: TypedArray, indices: TypedArray, out: TypedArray) -> Array:
    return x.data[_coordinates(indices, x.data.shape)]


@kernel(ScatterNd)
def scatter_nd(op: ScatterNd, indices: TypedArray, updates: TypedArray, out: TypedArray) -> Array:
    values = updates.real if updates.type.is_quantized else updates.data
    totals = np.zeros(op.shape, np.float64 if updates.data.dtype.kind == "f" else values.dtype)
    np.add.at(totals, _coordinates(indices, op.shape), values)
    return out.from_real(totals)


@kernel(OneHot)
def one_hot(op: OneHot, indices: TypedArray, out: TypedArray) -> Array:
    is_hot = np.moveaxis(indices.data[..., np.newaxis] == np.arange(op.depth), -1, op.axis)
    return np.where(is_hot, np.asarray(op.on), np.asarray(op.off))


@kernel(Where)
def where(op: Where, x: TypedArray, out: TypedArray) -> Array:
    return np.argwhere(x.data != x.type.zero_point)


@kernel(DynamicUpdateSlice)
def dynamic_update_slice(
    op: DynamicUpdateSlice, x: TypedArray, update: TypedArray, starts: TypedArray, out: TypedArray
) -> Array:
    updated = x.data.copy()
    write_slice(updated, update.data, starts.data)
    return updated


def write_slice(x: Array, update: Array, starts: Array) -> None:
    """Do DYNAMIC_UPDATE_SLICE in place."""
    firsts = starts.clip(0, np.subtract(x.shape, update.shape))
    x[tuple(map(slice, firsts, firsts + update.shape))] = update
