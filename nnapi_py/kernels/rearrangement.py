"""Operations that reorder, repeat, slice or reshape a tensor's elements."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.declare.vectors import with_axis
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.rearrangement import (
    BroadcastTo,
    ChannelShuffle,
    MatrixSetDiag,
    Reverse,
    Tile,
    Transpose,
)
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.ops.slicing import Slicing


@kernel(Transpose)
def transpose(op: Transpose, x: TypedArray, out: TypedArray) -> Array:
    return x.data.transpose(op.axes)


@kernel(Reverse)
def reverse(op: Reverse, x: TypedArray, out: TypedArray) -> Array:
    return np.flip(x.data, op.axes)


@kernel(ChannelShuffle)
def channel_shuffle(op: ChannelShuffle, x: TypedArray, out: TypedArray) -> Array:
    axis = op.axis % x.data.ndim
    grouped = with_axis(x.data.shape, axis, op.groups, x.data.shape[axis] // op.groups)
    return x.data.reshape(grouped).swapaxes(axis, axis + 1)


@kernel(Tile)
def tile(op: Tile, x: TypedArray, out: TypedArray) -> Array:
    return np.tile(x.data, op.multiples)


@kernel(BroadcastTo)
def broadcast_to(op: BroadcastTo, x: TypedArray, out: TypedArray) -> Array:
    return np.broadcast_to(x.data, op.shape)


@kernel(Slicing)
def sliced(op: Slicing, x: TypedArray, out: TypedArray) -> Array:
    return x.data[op.subscript(x.data.shape)]


@kernel(Reshaping)
def reshape(op: Reshaping, x: TypedArray, out: TypedArray) -> Array:
    return x.data


@kernel(MatrixSetDiag)
def matrix_set_diag(
    op: MatrixSetDiag, x: TypedArray, diagonal: TypedArray, out: TypedArray
) -> Array:
    matrices, places = x.data.copy(), np.arange(diagonal.data.shape[-1])
    matrices[..., places, places] = diagonal.data
    return matrices
