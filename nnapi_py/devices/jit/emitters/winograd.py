"""Winograd's 3x3 convolution, which trades most of the products for a few additions.

Each square of `side` by `side` outputs comes from `side + 2` squared numbers for each channel: the
values of polynomials at chosen points. One matrix product for each of those mixes the channels.

On whole numbers it is exact. The spectra fit 16 bits, the sums may wrap around, and the one
division at the end leaves no remainder. On floats it can spread rounding errors and NaNs, so
it runs behind `scheduling/winograd_guard.py` unless the model is relaxed.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import INT16, Register, Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.expressions import emit_epilogue
from nnapi_py.devices.jit.emitters.kernel import KernelBuilder
from nnapi_py.devices.jit.emitters.products import WORD_BYTES
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import View

TAPS = 3
_TAPS = range(TAPS)
SIDES = 2, 4
# By side, and by whether the numbers are whole; infinity is the last point. For floats, points
# nearer to each other's reciprocals lose less precision.
_POINTS = {
    (2, False): (0, 1, -1),
    (2, True): (0, 1, -1),
    (4, False): (0, 0.625, -0.625, 1.5, -1.5),
    (4, True): (0, 1, -1, 2, -2),
}


class Transforms(NamedTuple):
    """outputs @ ((taps @ filter) * (inputs @ x)) correlates x with the filter, `gain` times."""

    inputs: Array
    taps: Array
    outputs: Array
    gain: int = 1

    @property
    def side(self) -> int:
        """That of a square of outputs."""
        return len(self.outputs)

    @property
    def points(self) -> int:
        """How many numbers a square's spectrum has, for each channel."""
        return len(self.inputs) ** 2

    @property
    def lost_bits(self) -> int:
        """How many of a sum's 32 bits the gain pushes out, over both axes."""
        return 2 * ((self.gain & -self.gain).bit_length() - 1)

    def __repr__(self) -> str:
        return f"Transforms(side={self.side}, gain={self.gain})"

    def of_filter(self, weights: Array) -> Array:
        """From [outputs, 3, 3, inputs] to [points, outputs, inputs], in float32."""
        both_ways = np.kron(self.taps, self.taps).astype(np.float32)
        transformed: Array = both_ways @ weights.reshape(len(weights), TAPS * TAPS, -1)
        return transformed.swapaxes(0, 1)


@functools.cache
def transforms(side: int, *, whole: bool) -> Transforms:
    """By Toom and Cook's construction: evaluate, multiply, interpolate, and transpose it all."""

    def evaluation(terms: int) -> Array:
        finite = np.vander(_POINTS[side, whole], terms, increasing=True)
        return np.vstack([finite, np.eye(terms)[-1]])

    inputs = np.linalg.inv(evaluation(side + TAPS - 1)).T.round(12)
    # Taking a factor out of each row leaves the inputs one product fewer, and no fraction.
    factors = np.array([[row[row != 0][-1]] for row in inputs])
    inputs = (inputs / factors).round(9)
    if not whole:
        return Transforms(inputs, evaluation(TAPS) * factors, evaluation(side).T)
    gain = math.lcm(*(round(1 / factor) for factor in factors.flat))
    return Transforms(inputs, evaluation(TAPS), (evaluation(side) * factors * gain).round().T, gain)


def emit_winograd_inputs(target: Target, method: Transforms, source: View, spectra: View) -> Source:
    """From a padded image to `spectra`, [points, rows of squares, squares, channels].

    The kernel's count is the number of rows of squares.
    """
    kernel = KernelBuilder(target, [source, spectra], counts=1)
    width, span = target.lanes * WORD_BYTES // spectra.array.itemsize, range(len(method.inputs))
    one_way = functools.partial(_to_points, method.inputs)
    for row in kernel.loop(kernel.counts[0]):
        for column in kernel.loop(spectra.shape[2]):
            top, left = row * method.side, column * method.side
            for channel, lanes in kernel.blocks(spectra.shape[3], width):
                square = (
                    [
                        kernel.read(source, (0, top + y, left + x, channel), lanes, width)
                        for x in span
                    ]
                    for y in span
                )
                for y, x, value in _both_ways(one_way, one_way, square):
                    index = y * len(span) + x, row, column, channel
                    memory.store(kernel.address(spectra, index), value, width)
    return kernel.finish()


def emit_winograd_filter(
    target: Target, method: Transforms, taps: View, zero_point: int, spectra: View
) -> Source:
    """From bytes, [3, 3, weights], to 16-bit `spectra`, [points, weights]."""
    kernel, width = KernelBuilder(target, [taps, spectra]), 2 * target.lanes

    def one_way(line: Sequence[Register]) -> list[Register]:
        return [_sum(list(zip(row, line, strict=True))) for row in method.taps.tolist()]

    for first, lanes in kernel.blocks(taps.shape[2], width):
        stored = ([kernel.read(taps, (y, x, first), lanes, width) for x in _TAPS] for y in _TAPS)
        square = ([tap.cast("sext", INT16) - zero_point for tap in line] for line in stored)
        for y, x, value in _both_ways(one_way, one_way, square):
            memory.store(kernel.address(spectra, (y * len(method.taps) + x, first)), value, lanes)
    return kernel.finish()


def emit_winograd_outputs(
    target: Target, method: Transforms, height: int, spectra: View, bias: View, store: Store
) -> Source:
    """From `spectra` to the top `height` rows of each square; the count is of rows of squares."""
    kernel = KernelBuilder(target, [spectra, bias, *store.operands], counts=1)
    _, _, width, channels = store.destination.shape
    side, span = method.side, len(method.inputs)
    down = functools.partial(_from_points, method.outputs[:height])
    for row in kernel.loop(kernel.counts[0]):
        for first, count, columns in (0, width // side, side), (width // side, 1, width % side):
            across = functools.partial(_from_points, method.outputs[:columns])
            for column in (turn + first for turn in kernel.loop(count if columns else 0)):
                for channel, lanes in kernel.blocks(channels, target.lanes):
                    square = (
                        [kernel.read(spectra, (p, row, column, channel), lanes) for p in points]
                        for points in np.arange(span * span).reshape(span, span).tolist()
                    )
                    for y, x, value in _both_ways(down, across, square):
                        total = _without_gain(method, value) + kernel.read(bias, [channel], lanes)
                        index = 0, row * side + y, column * side + x, channel
                        emit_epilogue(kernel, store, index, lanes, total)
    return kernel.finish()


def _without_gain(method: Transforms, value: Register) -> Register:
    if method.gain == 1:
        return value
    # An odd factor has an inverse among the numbers that wrap around.
    inverse = pow(method.gain**2 >> method.lost_bits, -1, 2**32)
    return (value * inverse) >> method.lost_bits


def _both_ways(
    down: Callable[[Sequence[Register]], list[Register]],
    across: Callable[[Sequence[Register]], list[Register]],
    square: Iterable[Sequence[Register]],
) -> Iterator[tuple[int, int, Register]]:
    """Each row, then each column: the results, with their rows and columns."""
    for x, line in enumerate(zip(*map(across, square), strict=True)):
        for y, value in enumerate(down(line)):
            yield y, x, value


def _to_points(matrix: Array, line: Sequence[Register]) -> list[Register]:
    """The rows of opposite points differ in the sign of their odd terms, so they share two sums."""
    first, *middle, last = (list(zip(row, line, strict=True)) for row in matrix.tolist())
    values = [_sum(first)]
    for terms in middle[::2]:
        scale = terms[-3][0]
        even, odd = _sum(terms[::2]), _sum([(f / scale, value) for f, value in terms[1::2]])
        values += (_sum([(1, even), (sign * scale, odd)]) for sign in (1, -1))
    return [*values, _sum(last)]


def _from_points(matrix: Array, line: Sequence[Register]) -> list[Register]:
    """Even rows need only the sums of opposite points, and odd rows their differences."""
    opposites = list(zip(line[1:-1:2], line[2:-1:2], strict=True))
    values = []
    for number, (first, *middle, last) in enumerate(matrix.tolist()):
        joined = [a - b if number % 2 else a + b for a, b in opposites]
        terms = zip(middle[::2], joined, strict=True)
        values.append(_sum([(first, line[0]), *terms, (last, line[-1])]))
    return values


def _sum(terms: list[tuple[float, Register]]) -> Register:
    # Starting from a factor of 1 makes every other term one fused instruction.
    (factor, value), *others = sorted((t for t in terms if t[0]), key=lambda term: term[0] != 1)
    total = value * factor
    for factor, value in others:
        total = total - value if factor == -1 else total + value * factor
    return total
