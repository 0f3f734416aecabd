"""Joins tensors along an axis, and takes them apart again."""

from itertools import accumulate

import numpy as np

from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import stored
from nnapi_py.kernels.wrappers import quantized_alike
from nnapi_py.ops.joining import Concatenation, Pack, Splitting


def _as_part(x: TypedArray, out: TypedArray) -> Array:
    """`x` as `out` stores it, with the float32 roundings of Android's concatenation."""
    if quantized_alike(x, out):
        return x.data
    ratio = x.type.scale * (1 / np.float32(out.type.scale))
    steps = round_half_away(x.data * ratio - x.type.zero_point * ratio)
    return stored(steps, out).astype(out.type.dtype)


@kernel(Concatenation)
def concatenation(op: Concatenation, *inputs: TypedArray, out: TypedArray) -> Array:
    return np.concatenate([_as_part(x, out) for x in inputs], op.axis)


@kernel(Pack)
def pack(op: Pack, *inputs: TypedArray, out: TypedArray) -> Array:
    return np.stack([_as_part(x, out) for x in inputs], op.axis)


@kernel(Splitting)
def split(op: Splitting, x: TypedArray, out: list[TypedArray]) -> list[Array]:
    ends = list(accumulate(op.lengths(x.data.shape[op.axis])))
    return np.split(x.data, ends[:-1], op.axis)
