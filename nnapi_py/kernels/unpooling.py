"""The max pool that remembers where each maximum was, and its inverse."""

from itertools import product

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.unpooling import MaxPoolWithArgmax, MaxUnpool
from nnapi_py.ops.window import Axis


def _taps_inside(axis: Axis) -> range:
    """The taps that meet the image at some position. A window may be far larger than the image."""
    first = axis.before - (axis.steps - 1) * axis.stride
    return range(max(first, 0), min(axis.before + axis.size, axis.taps))


@kernel(MaxPoolWithArgmax)
def max_pool_with_argmax(
    op: MaxPoolWithArgmax, x: TypedArray, out: list[TypedArray]
) -> list[Array]:
    rows, columns = op.pool.window(x.type)
    maxima = np.full_like(out[0].data, np.finfo(x.data.dtype).min)
    places = np.zeros(maxima.shape, np.int64)
    for i, j in product(_taps_inside(rows), _taps_inside(columns)):
        (to_rows, from_rows), (to_columns, from_columns) = rows.meetings(i), columns.meetings(j)
        pixels, target = x.data[:, from_rows, from_columns], np.s_[:, to_rows, to_columns]
        wins = pixels > maxima[target]
        maxima[target][wins] = pixels[wins]
        places[target][wins] = i * columns.taps + j
    return [maxima, places]


def _targets(steps: Array, offsets: Array, taps: int, stride: int) -> tuple[Array, Array]:
    """The output index of each value along one axis, and whether it lies within the output."""
    size = steps.size * taps
    padding = max((steps.size - 1) * stride + taps - size, 0) // 2
    indexes = steps * stride - padding + offsets
    return indexes, (indexes >= 0) & (indexes < size)


@kernel(MaxUnpool)
def max_unpool(op: MaxUnpool, x: TypedArray, places: TypedArray, out: TypedArray) -> Array:
    batch, row, column, channel = np.ix_(*map(np.arange, x.data.shape))
    down, across = np.divmod(places.data, op.size.width)
    rows, is_row_inside = _targets(row, down, op.size.height, op.stride.height)
    columns, is_column_inside = _targets(column, across, op.size.width, op.stride.width)
    is_kept = is_row_inside & is_column_inside
    coordinates = np.broadcast_arrays(batch, rows, columns, channel)
    image = np.zeros_like(out.data)
    image[*(each[is_kept] for each in coordinates)] = x.data[is_kept]
    return image
