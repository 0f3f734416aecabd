"""Resizing of images."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import Tensor, kernel
from nnapi_py.kernels.wrappers import as_stored, channels_last
from nnapi_py.ops.resize import ResizeBilinear, ResizeNearestNeighbor


def _pixels(image: Array, rows: Array, columns: Array) -> Array:
    """The image made of these rows and columns."""
    batch, height, width, depth = image.shape
    places: Array = rows[:, None] * width + columns
    return image.reshape(batch, height * width, depth).take(places, axis=1)


@kernel(ResizeNearestNeighbor)
@as_stored
@channels_last
def resize_nearest_neighbor(op: ResizeNearestNeighbor, x: Tensor, out: Tensor) -> Array:
    rows, columns = map(op.nearest, x.data.shape[1:3], out.data.shape[1:3])
    return _pixels(x.data, rows, columns)


@kernel(ResizeBilinear)
@as_stored
@channels_last
def resize_bilinear(op: ResizeBilinear, x: Tensor, out: Tensor) -> Array:
    down, across = map(op.neighbours, x.data.shape[1:3], out.data.shape[1:3])
    depth = x.data.shape[3]
    # The four terms are rounded and summed in Android's order, which decides quantised ties.
    blend = np.zeros(out.data.shape, np.float32)
    for columns, column_share in across.shares:
        for rows, row_share in down.shares:
            term = _pixels(x.data, rows, columns) * row_share[:, None, None]
            term *= column_share.repeat(depth).reshape(-1, depth)
            blend += term
    return np.floor(blend + 0.5) if x.type.is_quantized else blend
