"""Slides a window over each channel apart: depthwise convolutions and pools.

Quantised images come as floats too. Their sums are exact, since they stay below 2**24.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nnapi_py.devices.jit.codegen.builder import FLOAT, Index, Source, Type, Value
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import Call, Kernel
from nnapi_py.devices.jit.emitters.products import multiply_add
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import View
from nnapi_py.ops.window import Window

_MAX_UNROLLED_TAPS = 7
_MAX_PIXELS = 14


@dataclass
class Depthwise:
    """Works on images that need no padding.

    `taps` is [rows, columns, channels], and `bias` has a number for each channel. Without them it
    takes the sum under the window, or the maximum, for which NaN counts as nothing.
    """

    target: Target
    window: Window
    store: Store
    taps: View | None = None
    bias: View | None = None
    takes_maximum: bool = False

    def __post_init__(self) -> None:
        self._kernels: dict[int, Source] = {}
        self._weights = [view for view in (self.taps, self.bias) if view]

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        """Fill `destination`, which is a part of one image and lies at `origin` in the output."""
        _, rows, _, channels = destination.shape
        width = self.target.lanes
        whole, rest = divmod(channels, width)
        for offset, vectors, lanes in (0, whole, width), (whole * width, 1, rest):
            if vectors and lanes:
                if lanes not in self._kernels:
                    self._kernels[lanes] = self._emit(source, self.store.into(destination), lanes)
                channel = origin[3] + offset
                places = [view[..., channel:].place() for view in self._weights]
                places += [source.place((0, 0, 0, offset))]
                places += self.store.places(destination[..., offset:], (*origin[:3], channel))
                yield Call(self._kernels[lanes], (vectors, rows), places, source.row_offsets)

    def _emit(self, source: View, store: Store, lanes: int) -> Source:
        kernel = Kernel(self.target, [*self._weights, source, *store.views], counts=2)
        vectors, rows = kernel.counts
        spare = self.target.registers - min(self.window.columns.taps, _MAX_UNROLLED_TAPS) - 2
        for row in kernel.loop(rows):
            for column, pixels in kernel.tiles(store.destination.shape[2], min(spare, _MAX_PIXELS)):
                for vector in kernel.loop(vectors):
                    channel = vector * self.target.lanes
                    totals = [self._start(kernel, channel, lanes)] * pixels
                    self._slide(kernel, source, (row, column, channel), lanes, totals)
                    for pixel, total in enumerate(totals):
                        store.finish(kernel, (0, row, column + pixel, channel), lanes, total)
        return kernel.finish()

    def _start(self, kernel: Kernel, channel: Index, lanes: int) -> Value:
        if self.bias:
            return kernel.read(self.bias, [channel], lanes)
        nothing = -math.inf if self.takes_maximum else 0
        return kernel.literal(Type(FLOAT, self.target.lanes), nothing)

    def _slide(
        self, kernel: Kernel, source: View, first: Sequence[Index], lanes: int, totals: list[Value]
    ) -> None:
        row, column, channel = first
        down, across = self.window
        unrolled = across.taps if across.taps <= _MAX_UNROLLED_TAPS else 1
        # In the order of the input, so that each vector is loaded once and soon done with.
        uses = sorted(
            (pixel * across.stride + tap * across.dilation, pixel, tap)
            for pixel in range(len(totals))
            for tap in range(unrolled)
        )
        for tap_row in kernel.loop(down.taps, totals):
            y = row * down.stride + tap_row * down.dilation
            for tap_column in kernel.loop(across.taps // unrolled, totals):
                left = column * across.stride + tap_column * across.dilation
                for distance, pixel, tap in uses:
                    x = kernel.read(source, (0, y, left + distance, channel), lanes)
                    total = totals[pixel]
                    if self.taps:
                        weights = kernel.read(
                            self.taps, (tap_row, tap_column + tap, channel), lanes
                        )
                        totals[pixel] = multiply_add(total, x, weights)
                    else:
                        totals[pixel] = total.at_least(x) if self.takes_maximum else total + x
