"""The matrix product, which is also every dense convolution: taps are just more strides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import FLOAT, Index, Offset, Source, Type, Value
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import Call, Kernel
from nnapi_py.devices.jit.emitters.products import WORD_BYTES, Product
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import View
from nnapi_py.ops.window import Window


class Tile(NamedTuple):
    """The outputs that are summed together in registers: a run of pixels by a panel of channels."""

    pixels: int
    channels: int
    # How many bytes of the next panel's weights to ask for with each word of this one's.
    lookahead: int = 0


def most_pixels(target: Target, vectors: int, reserved: int) -> int:
    """How many fit a tile, beside the weights, one pixel's word and `reserved` registers."""
    return min((target.registers - reserved - 1) // vectors - 1, target.registers * 3 // 4)


class _Loop(NamedTuple):
    count_: int
    source_stride: int
    weights_stride: int


@dataclass
class Gemm:
    """Convolves images that need no padding.

    `weights` is [images, panels, tap rows, tap columns, words, a panel's channels, a word's depth].
    The sums begin at `start`, which has one for each channel.
    """

    target: Target
    product: Product
    tile: Tile
    window: Window
    weights: View
    start: View | None
    store: Store

    def __post_init__(self) -> None:
        self._kernels: dict[tuple[int, int], Source] = {}

    @property
    def sums_excess(self) -> bool:
        """Whether the weights' zero point is multiplied as one more vector, and taken off last."""
        encoding = self.weights.encoding
        return encoding.dtype == self.product.weights and encoding.zero_point != 0

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        """Fill `destination`, which lies at `origin` in the output and begins with a panel."""
        images, rows, width, channels = destination.shape
        image, row, _, first = origin
        panel = self.tile.channels
        whole, rest = divmod(channels, panel)
        for offset, panels, size in (0, whole, panel), (whole * panel, 1, rest):
            if panels and size:
                if (width, size) not in self._kernels:
                    store = self.store.into(destination)
                    self._kernels[width, size] = self._emit(source, store, size)
                channel = first + offset
                places = [source.place(), self.weights.place((image, channel // panel))]
                places += [self.start.place([channel])] if self.start else []
                places += self.store.places(destination[..., offset:], (image, row, 0, channel))
                counts = images, panels, rows
                yield Call(self._kernels[width, size], counts, places, source.row_offsets)

    def _emit(self, source: View, store: Store, channels: int) -> Source:
        views = [source, self.weights, *filter(None, [self.start]), *store.views]
        kernel = Kernel(self.target, views, counts=3)
        images, panels, rows = kernel.counts
        width, most = self.target.lanes, self.tile.pixels
        vectors = [(first, min(width, channels - first)) for first in range(0, channels, width)]
        if len(vectors) * width < self.tile.channels:  # which leaves registers for more pixels
            most = max(most, most_pixels(self.target, len(vectors) + self.sums_excess, 2))
        pitch = source.strides[2] * self.window.columns.stride
        for image in kernel.loop(images):
            for panel in kernel.loop(panels):
                channel = panel * self.tile.channels
                next_panel = kernel.address(self.weights, (image, panel + 1))
                ahead = [next_panel.value] if self.tile.lookahead else []
                for row in kernel.loop(rows, ahead):
                    for column, pixels in kernel.tiles(store.destination.shape[2], most, ahead):
                        first = [self._start(kernel, channel + at, lanes) for at, lanes in vectors]
                        sums = _Sums(self, kernel, first, pixels, pitch, ahead)
                        sums.add_window(source, (image, row, column), panel)
                        for pixel in range(pixels):
                            for (at, lanes), total in zip(vectors, sums.of(pixel), strict=True):
                                index = image, row, column + pixel, channel + at
                                store.finish(kernel, index, lanes, total)
        return kernel.finish()

    def _start(self, kernel: Kernel, channel: Index, lanes: int) -> Value:
        if self.start is None:
            return kernel.literal(Type(self.product.total, self.target.lanes), 0)
        return kernel.read(self.start, [channel], lanes)

    def loops(self, source: View) -> list[_Loop]:
        """Over one row of taps and their words, as one loop if they are adjacent."""
        *_, columns, words, panel, depth = self.weights.shape
        word_bytes = panel * depth * self.weights.array.itemsize
        tap_bytes = source.strides[2] * self.window.columns.dilation
        if columns == 1 or tap_bytes == words * WORD_BYTES:
            return [_Loop(columns * words, WORD_BYTES, word_bytes)]
        return [_Loop(columns, tap_bytes, words * word_bytes), _Loop(words, WORD_BYTES, word_bytes)]


class _Sums:
    """The accumulators of one tile."""

    def __init__(
        self,
        gemm: Gemm,
        kernel: Kernel,
        first: list[Value],
        pixels: int,
        pitch: int,
        ahead: list[Value],
    ) -> None:
        self._gemm, self._kernel, self._pitch, self._ahead = gemm, kernel, pitch, ahead
        self._vectors, self._type = len(first), first[0].type
        zero_bytes = bytes([gemm.weights.encoding.zero_point % 256] * WORD_BYTES)
        excess = int.from_bytes(zero_bytes, signed=True)
        self._excess = [kernel.literal(self._type, excess)] * gemm.sums_excess
        self._totals = [first + [first[0].like(0)] * gemm.sums_excess for _ in range(pixels)]

    def add_window(self, source: View, first_output: Sequence[Index], panel: Index) -> None:
        """Emit the loops over all the taps."""
        (image, row, column), down = first_output, self._gemm.window.rows
        for tap in self._loop(down.taps):
            line = self._kernel.address(source, (image, row * down.stride + tap * down.dilation))
            weights = self._kernel.address(self._gemm.weights, (image, panel, tap))
            self._add(self._gemm.loops(source), line + column * self._pitch, weights)

    def _loop(self, count: int) -> Iterator[Index]:
        return self._kernel.loop(count, *self._totals, self._ahead)

    def _add(self, loops: Sequence[_Loop], source: Offset, weights: Offset) -> None:
        (count, source_stride, weights_stride), *inner = loops
        is_short = self._kernel.target.registers < 32 and not self._gemm.product.temporaries
        unroll = 2 if is_short and not inner and count % 2 == 0 else 1
        for turn in self._loop(count // unroll):
            for step in (turn * unroll + extra for extra in range(unroll)):
                addresses = source + step * source_stride, weights + step * weights_stride
                if inner:
                    self._add(inner, *addresses)
                else:
                    self._add_word(*addresses)

    def _add_word(self, source: Offset, weights: Offset) -> None:
        element, width = self._type
        panel = [self._weights(weights, vector) for vector in range(self._vectors)] + self._excess
        for pixel, totals in enumerate(self._totals):
            x = memory.load(source + pixel * self._pitch, Type(element)).splat(width)
            for vector, factors in enumerate(panel):
                totals[vector] = self._gemm.product.add(totals[vector], x, factors)
        if self._ahead:
            memory.prefetch(Offset(self._ahead[0]))
            self._ahead[0] = Offset(self._ahead[0], self._gemm.tile.lookahead).value

    def _weights(self, start: Offset, vector: int) -> Value:
        (element, width), product = self._type, self._gemm.product
        dtype, zero_point, _ = self._gemm.weights.encoding
        count = width * product.depth
        address = start + vector * count * dtype.itemsize
        if dtype == product.weights:
            return memory.load(address, self._type)
        wide = memory.load(address, Type("i8", count)).cast("sext", f"i{32 // product.depth}")
        return (wide - zero_point).cast("sitofp" if element == FLOAT else "bitcast", element, width)

    def of(self, pixel: int) -> list[Value]:
        """A pixel's finished sums, a vector at a time."""
        totals = self._totals[pixel]
        return [total - totals[-1] for total in totals[:-1]] if self._excess else totals
