"""The elements of an array that lie under a sliding window."""

from collections.abc import Iterator

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.ops.window import Window


def taps(images: Array, window: Window) -> Iterator[tuple[int, int, Array]]:
    """Each tap's row and column, and the NHWC pixels under it at every position of the window.

    Padding is zeros. The padded image is never built, since a dilation can make it vast.
    """
    rows, columns = window
    for i, j in np.ndindex(rows.taps, columns.taps):
        (to_rows, from_rows), (to_columns, from_columns) = rows.meetings(i), columns.meetings(j)
        pixels = np.zeros((len(images), rows.steps, columns.steps, images.shape[3]), images.dtype)
        pixels[:, to_rows, to_columns] = images[:, from_rows, from_columns]
        yield i, j, pixels


def reduce_ranges(
    combine: np.ufunc, x: Array, axis: int, starts: Array, stops: Array, empty: float = 0
) -> Array:
    """`combine.reduce` of `x[start:stop]` along `axis`, for each range. The ranges may overlap.

    A range with no elements gives `empty`.
    """
    x = x.swapaxes(0, axis)
    # reduceat reduces from each index to the next, and wants even the last stop to be an index.
    x = np.concatenate([x, np.full((1, *x.shape[1:]), empty, x.dtype)])
    reduced = combine.reduceat(x, np.stack([starts, stops], -1).ravel())[::2]
    reduced[starts >= stops] = empty
    return reduced.swapaxes(0, axis)
