"""What a sliding window sees of an array."""

import math

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import centered
from nnapi_py.kernels.base import Tensor
from nnapi_py.ops.window import Axis, Window


def patches(x: Tensor, window: Window, dtype: DTypeLike) -> Array:
    """An NHWC image less its zero point, seen as [batch, row, column, tap row, tap column, depth].

    The padding is zeros.
    """
    image, zero = x.data, x.type.zero_point
    padded_area = math.prod(axis.padded_size for axis in window)
    if padded_area > 4 * math.prod(axis.size + axis.steps * axis.taps for axis in window):
        # A great stride or dilation skips most of a padding that might not fit in memory.
        down, across = (_places(axis) for axis in window)
        framed = centered(_padded(image, (1, 1), (1, 1), zero), zero, dtype)
        return framed[:, down[:, None, :, None], across[:, None, :]]
    rows, columns = window
    margins = (rows.before, rows.after), (columns.before, columns.after)
    image = np.ascontiguousarray(centered(_padded(image, *margins, zero), zero, dtype))
    batch, row, column, item = image.strides
    shape = len(image), rows.steps, columns.steps, rows.taps, columns.taps, image.shape[3]
    steps = row * rows.stride, column * columns.stride
    taps = row * rows.dilation, column * columns.dilation
    return np.ndarray(shape, dtype, image, strides=(batch, *steps, *taps, item))


def _places(axis: Axis) -> Array:
    """The index of each tap at each position, along an axis with one element of padding a side."""
    starts = np.arange(axis.steps) * axis.stride - axis.before
    places = np.add.outer(starts, np.arange(axis.taps) * axis.dilation)
    framed: Array = places.clip(-1, axis.size) + 1
    return framed


def _padded(image: Array, rows: tuple[int, int], columns: tuple[int, int], fill: int) -> Array:
    """As `np.pad`, which takes longer than a small convolution."""
    if not any(rows + columns):
        return image
    batch, height, width, depth = image.shape
    padded = np.empty((batch, height + sum(rows), width + sum(columns), depth), image.dtype)
    top, left = rows[0], columns[0]
    bottom, right = top + height, left + width
    padded[:, :top] = padded[:, bottom:] = padded[:, :, :left] = padded[:, :, right:] = fill
    padded[:, top:bottom, left:right] = image
    return padded


def reduce_along(combine: np.ufunc, data: Array, dimension: int, path: Axis, start: float) -> Array:
    """Combine the elements under an undilated window at each position along one dimension."""
    shape = (*data.shape[:dimension], path.steps, *data.shape[dimension + 1 :])
    result = np.full(shape, start, data.dtype)
    source, target = data.swapaxes(0, dimension), result.swapaxes(0, dimension)
    if path.steps < path.taps:  # loop over whichever are fewer
        for step, (first, stop) in enumerate(zip(*path.extents(), strict=True)):
            combine.reduce(source[first:stop], out=target[step : step + 1], keepdims=True)
    else:
        for tap in range(path.taps):
            positions, elements = path.meetings(tap)
            combine(target[positions], source[elements], out=target[positions])
    return result
