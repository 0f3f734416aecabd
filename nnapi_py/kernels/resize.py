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
    batch, height, width, depth = x.data.shape
    places: Array = rows[:, None] * width + columns
    return x.data.reshape(batch, height * width, depth).take(places, axis=1)


@kernel(ResizeBilinear)
@as_stored
@channels_last
def resize_bilinear(op: ResizeBilinear, x: TypedArray, out: TypedArray) -> Array:
    down, across = map(op.neighbours, x.data.shape[1:3], out.data.shape[1:3])
    # Without the columns that nothing reads, no step is much larger than the input or the output.
    read, places = np.unique([across.lower, across.upper], return_inverse=True)
    image = x.data.take(read, axis=2)
    lines = [image.take(rows, axis=1) * share[:, None, None] for rows, share in down.shares]
    # The four terms are rounded and summed in Android's order, which decides quantised ties.
    blend = np.zeros(out.data.shape, np.float32)
    for columns, (_, share) in zip(places, across.shares, strict=True):
        for line in lines:
            term = line.take(columns, axis=2)
            term *= share.repeat(image.shape[3]).reshape(len(share), -1)
            blend += term
    return np.floor(blend + 0.5, out=blend) if x.type.is_quantized else blend
