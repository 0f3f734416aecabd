"""Winograd's 3x3 convolution, which trades most of the products for a few additions.

Each square of `side` by `side` outputs comes from `side + 2` squared numbers for each channel: the
values of polynomials at chosen points. One matrix product for each of those mixes the channels.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import Source, Value
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import Kernel
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import View

TAPS = 3
# Infinity is the last point. These lose about a third as much precision as 0, ±1, ±2 would.
POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}


class Transforms(NamedTuple):
    """outputs @ ((taps @ filter) * (inputs @ x)) correlates x with the filter."""

    inputs: Array
    taps: Array
    outputs: Array


@functools.cache
def transforms(side: int) -> Transforms:
    """By Toom and Cook's construction: evaluate, multiply, interpolate, and transpose it all."""

    def evaluation(terms: int) -> Array:
        return np.vstack([np.vander(POINTS[side], terms, increasing=True), np.eye(terms)[-1]])

    inputs = np.linalg.inv(evaluation(side + TAPS - 1)).T.round(12)
    # The filter takes each row's factor, which leaves the inputs one product fewer.
    factors = np.array([[row[row != 0][-1]] for row in inputs])
    return Transforms((inputs / factors).round(9), evaluation(TAPS) * factors, evaluation(side).T)


def transform_filter(weights: Array, side: int) -> Array:
    """From [outputs, 3, 3, inputs] to [points, outputs, inputs]."""
    taps = transforms(side).taps
    both_ways = np.kron(taps, taps).astype(np.float32)
    transformed: Array = both_ways @ weights.reshape(len(weights), TAPS * TAPS, -1)
    return transformed.swapaxes(0, 1)


def emit_inputs(target: Target, side: int, source: View, spectra: View) -> Source:
    """From a padded image to `spectra`, [points, rows of squares, squares, channels].

    The kernel's count is the number of rows of squares.
    """
    kernel = Kernel(target, [source, spectra], counts=1)
    span = range(side + TAPS - 1)
    for row in kernel.loop(kernel.counts[0]):
        for column in kernel.loop(spectra.shape[2]):
            for channel, lanes in kernel.blocks(spectra.shape[3], target.lanes):
                square = (
                    [
                        kernel.read(source, (0, row * side + y, column * side + x, channel), lanes)
                        for x in span
                    ]
                    for y in span
                )
                rows = [_times(transforms(side).inputs, line) for line in square]
                for x, line in enumerate(zip(*rows, strict=True)):
                    for y, value in enumerate(_times(transforms(side).inputs, line)):
                        index = y * len(span) + x, row, column, channel
                        memory.store(kernel.address(spectra, index), value, target.lanes)
    return kernel.finish()


def emit_outputs(target: Target, side: int, height: int, spectra: View, store: Store) -> Source:
    """From `spectra` to the top `height` rows of each square; the count is as for `emit_inputs`."""
    kernel = Kernel(target, [spectra, *store.views], counts=1)
    _, _, width, channels = store.destination.shape
    span, outputs = range(side + TAPS - 1), transforms(side).outputs
    for row in kernel.loop(kernel.counts[0]):
        for first, count, columns in (0, width // side, side), (width // side, 1, width % side):
            for turn in kernel.loop(count if columns else 0):
                column = turn + first
                for channel, lanes in kernel.blocks(channels, target.lanes):
                    square = (
                        [
                            kernel.read(spectra, (y * len(span) + x, row, column, channel), lanes)
                            for x in span
                        ]
                        for y in span
                    )
                    rows = [_times(outputs[:columns], line) for line in square]
                    for x, line in enumerate(zip(*rows, strict=True)):
                        for y, value in enumerate(_times(outputs[:height], line)):
                            index = 0, row * side + y, column * side + x, channel
                            store.finish(kernel, index, lanes, value)
    return kernel.finish()


def _times(matrix: Array, vector: Sequence[Value]) -> list[Value]:
    return [_dot(row.tolist(), vector) for row in matrix]


def _dot(factors: list[float], vector: Sequence[Value]) -> Value:
    pairs = zip(factors, vector, strict=True)
    # Starting from a factor of 1 makes every other term one fused instruction.
    terms = sorted((pair for pair in pairs if pair[0]), key=lambda pair: pair[0] != 1)
    total = terms[0][1] * terms[0][0]
    for factor, value in terms[1:]:
        total = total - value if factor == -1 else total + value * factor
    return total
