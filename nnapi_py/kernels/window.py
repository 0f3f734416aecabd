"""What a sliding window sees of an array."""

import itertools
from operator import getitem

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import as_factors
from nnapi_py.kernels.base import TypedArray
from nnapi_py.kernels.tape import Tape
from nnapi_py.ops.window import Axis, Window


class Band:
    """Some of a window's positions, in some NHWC images. `target` indexes their results."""

    def __init__(self, window: Window, images: slice, rows: slice, columns: slice) -> None:
        read_rows, down = window.rows.part(rows)
        read_columns, across = window.columns.part(columns)
        self.target, self.width = (images, rows, columns), across.steps
        self._source = images, read_rows, read_columns
        self._margins = down.before, down.after, across.before, across.after
        self._counts = down.steps, across.steps, down.taps, across.taps
        self._jumps = down.stride, across.stride, down.dilation, across.dilation
        self._places = None
        if _is_sparse(down) or _is_sparse(across):
            self._margins = 1, 1, 1, 1
            self._places = _places(down)[:, None, :, None], _places(across)[:, None, :]

    def patches(self, tape: Tape, x: TypedArray, dtype: DTypeLike) -> Array:
        """`x` less its zero point, and zeros round it: [image, row, column, tap, tap, depth]."""
        image = self._framed(tape, x, dtype)
        shape = len(image), *self._counts, image.shape[3]
        if self._places:
            seen = tape.scratch("sparse", shape, dtype)
            return tape.compute(getitem, image, (slice(None), *self._places), out=seen)
        batch, row, column, item = image.strides
        down, across, tap_down, tap_across = self._jumps
        strides = batch, row * down, column * across, row * tap_down, column * tap_across, item
        return np.ndarray(shape, dtype, image, 0, strides)

    def rows(self, tape: Tape, x: TypedArray, dtype: DTypeLike) -> Array:
        """`patches` in long runs, for numpy's sake: [image, row, tap, tap, column and depth]."""
        height, width, taps_down, taps_across = self._counts
        down, across, tap_down, tap_across = self._jumps
        if self._places or across == 1:
            seen = self.patches(tape, x, dtype).transpose(0, 1, 3, 4, 2, 5)
            seen = tape.packed("runs", seen) if self._places else seen
            return seen.reshape(*seen.shape[:4], -1)
        # A stride takes a copy. Making it of each input row serves all the windows that share it.
        image = self._framed(tape, x, dtype)
        batch, row, column, item = image.strides
        shape = *image.shape[:2], taps_across, width, image.shape[3]
        strides = batch, row, column * tap_across, column * across, item
        runs = tape.packed("runs", np.ndarray(shape, dtype, image, 0, strides))
        batch, row, tap, _, item = runs.strides  # in the image, a lone channel may have any stride
        shape = len(image), height, taps_down, taps_across, width * image.shape[3]
        return np.ndarray(shape, dtype, runs, 0, (batch, row * down, row * tap_down, tap, item))

    def _framed(self, tape: Tape, x: TypedArray, dtype: DTypeLike) -> Array:
        zero = x.type.zero_point
        padded = _padded(tape, x.data[self._source], *self._margins, zero)
        return as_factors(tape, padded, zero, dtype)


def bands(window: Window, batch: int, pixels: int) -> list[Band]:
    """Cut the results into runs of at most this many pixels: images, rows, or parts of a row."""
    cuts: list[list[slice]] = []
    for size in window.columns.steps, window.rows.steps, batch:
        run = max(pixels, 1)
        cuts.insert(0, [slice(start, start + run) for start in range(0, size, run)])
        pixels //= size
    return [Band(window, *index) for index in itertools.product(*cuts)]


def _is_sparse(axis: Axis) -> bool:
    """Whether a great stride or dilation skips most of a padding, which might not fit in memory."""
    return axis.padded_size > 2 * (axis.size + axis.steps * axis.taps)


def _places(axis: Axis) -> Array:
    """The index of each tap at each position, along an axis with one element of padding a side."""
    starts = np.arange(axis.steps) * axis.stride - axis.before
    places = np.add.outer(starts, np.arange(axis.taps) * axis.dilation)
    framed: Array = places.clip(-1, axis.size) + 1
    return framed


def _padded(
    tape: Tape, image: Array, top: int, bottom: int, left: int, right: int, fill: int
) -> Array:
    if not (top or bottom or left or right):
        return image
    batch, height, width, depth = image.shape
    shape = batch, top + height + bottom, left + width + right, depth
    padded = tape.scratch("padded", shape, image.dtype)
    rows = padded[:, top : top + height]
    sides = rows[:, :, :left], rows[:, :, left + width :]
    for margin in padded[:, :top], *sides, padded[:, top + height :]:
        if margin.size:
            tape.copy(fill, margin)
    tape.copy(image, rows[:, :, left : left + width])
    return padded


def reduce_along(
    tape: Tape, combine: np.ufunc, data: Array, dimension: int, path: Axis, start: float
) -> Array:
    """Combine the elements under an undilated window at each position along one dimension."""
    shape = (*data.shape[:dimension], path.steps, *data.shape[dimension + 1 :])
    result = tape.scratch(f"reduced along {dimension}", shape, data.dtype)
    source, target = data.swapaxes(0, dimension), result.swapaxes(0, dimension)
    if path.steps < path.taps:  # loop over whichever are fewer
        for step, (first, stop) in enumerate(zip(*path.extents(), strict=True)):
            tape.do(combine.reduce, source[first:stop], out=target[step : step + 1], keepdims=True)
    else:
        tape.copy(start, result)
        for tap in range(path.taps):
            positions, elements = path.meetings(tap)
            tape.do(combine, target[positions], source[elements], out=target[positions])
    return result
