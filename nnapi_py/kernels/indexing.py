"""Operations that take or give tensors of indexes."""

import math

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.declare.vectors import require_indexes
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.indexing import (
    Bucketize,
    DynamicUpdateSlice,
    Gather,
    GatherNd,
    OneHot,
    ReverseSequence,
    ScatterNd,
    SparseToDense,
    Unique,
    Where,
)


@kernel(Gather)
def gather(op: Gather, x: TypedArray, indices: TypedArray, out: TypedArray) -> Array:
    dims, axis, shared = x.data.shape, op.axis % x.data.ndim, op.shared(indices.type)
    require_indexes(indices.data.ravel(), dims[axis], "index")
    if not shared:
        return np.asarray(x.data.take(indices.data, axis))
    batch, outer, inner = map(math.prod, (dims[:shared], dims[shared:axis], dims[axis + 1 :]))
    picks = indices.data.reshape(batch, 1, math.prod(indices.data.shape[shared:]), 1)
    return np.take_along_axis(x.data.reshape(batch, outer, dims[axis], inner), picks, 2)


def _coordinates(indices: Array, dims: Dims) -> tuple[Array, ...]:
    """The checked columns of the indices, as numpy takes them."""
    columns = tuple(np.moveaxis(indices, -1, 0))
    for axis, column in enumerate(columns):
        require_indexes(column.ravel(), dims[axis], f"coordinate {axis} of row")
    return columns


@kernel(GatherNd)
def gather_nd(op: GatherNd, x: TypedArray, indices: TypedArray, out: TypedArray) -> Array:
    return x.data[_coordinates(indices.data, x.data.shape)]


@kernel(ScatterNd)
def scatter_nd(op: ScatterNd, indices: TypedArray, updates: TypedArray, out: TypedArray) -> Array:
    values = updates.real if updates.type.is_quantized else updates.data
    totals = np.zeros(op.shape, np.float64 if updates.data.dtype.kind == "f" else values.dtype)
    np.add.at(totals, _coordinates(indices.data, op.shape), values)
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


@kernel(ReverseSequence)
def reverse_sequence(
    op: ReverseSequence, x: TypedArray, lengths: TypedArray, out: TypedArray
) -> Array:
    axes = op.batch_axis, op.axis
    sequences = np.moveaxis(x.data, axes, (0, 1))
    batch, steps = np.ix_(*map(np.arange, sequences.shape[:2]))
    require_indexes(lengths.data, steps.size + 1, "length")
    ends = lengths.data[:, np.newaxis]
    sources = np.where(steps < ends, ends - 1 - steps, steps)
    return np.moveaxis(sequences[batch, sources], (0, 1), axes)


@kernel(SparseToDense)
def sparse_to_dense(
    op: SparseToDense, indices: TypedArray, values: TypedArray, default: TypedArray, out: TypedArray
) -> Array:
    dense = np.full(op.shape, default.data.item(), out.data.dtype)
    dense[_coordinates(indices.data.reshape(-1, dense.ndim), op.shape)] = values.data
    return dense


@kernel(Unique)
def unique(op: Unique, x: TypedArray, out: list[TypedArray]) -> list[Array]:
    _, firsts, ranks = np.unique(x.data, return_index=True, return_inverse=True)
    return [x.data[np.sort(firsts)], firsts.argsort().argsort()[ranks]]


@kernel(Bucketize)
def bucketize(op: Bucketize, x: TypedArray, out: TypedArray) -> Array:
    # LiteRT compares integers with the boundaries in float32.
    values = x.data if x.data.dtype.kind == "f" else x.real
    return np.searchsorted(op.boundaries, values, "right")
