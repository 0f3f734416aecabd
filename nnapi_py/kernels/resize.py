"""Resizing of images."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.wrappers import as_stored, channels_last
from nnapi_py.ops.resize import ResizeBilinear, ResizeNearestNeighbor


@kernel(ResizeNearestNeighbor)
@as_stored
@channels_last
def resize_nearest_neighbor(op: ResizeNearestNeighbor, x: TypedArray, out: TypedArray) -> Array:
    rows, columns = map(op.nearest, x.data.shape[1:3], out.data.shape[1:3])
    return x.data[:, rows[:, np.newaxis], columns]


@kernel(ResizeBilinear)
@as_stored
@channels_last
def resize_bilinear(op: ResizeBilinear, x: TypedArray, out: TypedArray) -> Array:
    down, across = map(op.neighbours, x.data.shape[1:3], out.data.shape[1:3])
    blend = np.zeros(out.data.shape, np.float32)
    # The four terms are rounded and summed in Android's order, which decides quantised ties.
    for columns, wide in across.shares:
        for rows, tall in down.shares:
            pixels = x.data[:, rows[:, np.newaxis], columns]
            blend += pixels * tall.reshape(-1, 1, 1) * wide.reshape(-1, 1)
    return np.floor(blend + 0.5) if x.type.is_quantized else blend
