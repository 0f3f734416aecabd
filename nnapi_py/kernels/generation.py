"""Makes tensors from parameters or from another tensor's shape."""

import numpy as np

from nnapi_py.core.shapes import broadcast
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.generation import BroadcastArgs, Fill, Range, Rank, Shape


@kernel(Fill)
def fill(op: Fill, out: TypedArray) -> Array:
    return np.broadcast_to(op.value, op.shape)


@kernel(Range)
def count(op: Range, out: TypedArray) -> Array:
    return op.start + op.delta * np.arange(out.data.size)


@kernel(Rank)
def rank(op: Rank, x: TypedArray, out: TypedArray) -> Array:
    return np.array(x.data.ndim)


@kernel(Shape)
def shape(op: Shape, x: TypedArray, out: TypedArray) -> Array:
    return np.array(x.data.shape)


@kernel(BroadcastArgs)
def broadcast_args(op: BroadcastArgs, out: TypedArray) -> Array:
    return np.array(broadcast(op.a, op.b))
