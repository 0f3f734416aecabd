"""Surrounds a tensor with a margin."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.padding import InteriorPad, MirrorMode, MirrorPad, Padding


@kernel(Padding)
def pad(op: Padding, x: TypedArray, out: TypedArray) -> Array:
    spans = zip(op.paddings, x.data.shape, strict=True)
    padded = np.full_like(out.data, np.asarray(op.fill(out.type)))
    padded[tuple(slice(before, before + size) for (before, _), size in spans)] = x.data
    return padded


@kernel(MirrorPad)
def mirror_pad(op: MirrorPad, x: TypedArray, out: TypedArray) -> Array:
    if not op.paddings:
        return x.data
    return np.pad(x.data, op.paddings, "reflect" if op.mode == MirrorMode.REFLECT else "symmetric")


@kernel(InteriorPad)
def interior_pad(op: InteriorPad, x: TypedArray, value: TypedArray, out: TypedArray) -> Array:
    sources, targets = op.meetings(x.data.shape, out.data.shape)
    padded = np.full_like(out.data, value.data.reshape(()))
    padded[*targets] = x.data[*sources]
    return padded
