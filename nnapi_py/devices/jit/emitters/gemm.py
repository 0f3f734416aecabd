"""The matrix product, which is also every dense convolution: taps are just more strides."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nnapi_py.devices.jit.codegen import halves, memory
from nnapi_py.devices.jit.codegen.builder import FLOAT, INT32, Index, Offset, Register, Source, Type
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.expressions import emit_epilogue
from nnapi_py.devices.jit.emitters.kernel import KernelBuilder
from nnapi_py.devices.jit.emitters.primitives import cast
from nnapi_py.devices.jit.emitters.products import WORD_BYTES, Product, multiply_add
from nnapi_py.devices.jit.expressions.ir import FLOAT32
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.ops.window import Window


class RegisterTile(NamedTuple):
    """The outputs that are summed together in registers: a run of pixels by a panel of channels."""

    pixels: int
    channels: int
    # How many bytes of the next panel's weights to ask for with each word of this one's.
    lookahead: int = 0


def most_pixels(target: Target, vectors: int, reserved: int) -> int:
    """How many fit a tile, beside the weights, one pixel's word and `reserved` registers."""
    return min((target.registers - reserved - 1) // vectors - 1, target.registers * 3 // 4)


class Gemm(NamedTuple):
    """Convolves images that need no padding.

    `weights` is [images, panels, tap rows, tap columns, words, a panel's channels, a word's depth].
    The sums begin at `start`, which has one for each channel. A matrix may have `block_scales`,
    [panels, blocks, a panel's channels]; its finished sums are then floats. If `wanted_rows` has
    flags, [images, rows], the other rows of the output are left as they are.
    """

    product: Product
    tile: RegisterTile
    window: Window
    weights: View
    start: View | None = None
    weights_zero_point: int = 0
    block_scales: View | None = None
    wanted_rows: View | None = None

    @property
    def factors(self) -> list[View]:
        """The views that it has."""
        return list(filter(None, (self.weights, self.start, self.block_scales, self.wanted_rows)))

    @property
    def in_nibbles(self) -> bool:
        """Whether each byte of the weights serves two vectors of a panel."""
        return self.weights.shape[-2] < self.tile.channels

    @property
    def sums_excess(self) -> bool:
        """Whether the weights' zero point is multiplied as one more vector, and taken off last."""
        return self.weights.encoding.dtype == self.product.weights and self.weights_zero_point != 0


def emit_gemm(target: Target, gemm: Gemm, source: View, store: Store, channels: int) -> Source:
    """For panels of so many channels. The counts are of images, panels and rows."""
    kernel = KernelBuilder(target, [source, *gemm.factors, *store.operands], counts=3)
    images, panels, rows = kernel.counts
    width, most = target.lanes, gemm.tile.pixels
    vectors = [(first, min(width, channels - first)) for first in range(0, channels, width)]
    if len(vectors) * width < gemm.tile.channels:  # which leaves registers for more pixels
        reserved = max(gemm.product.temporaries, 2)
        most = max(most, most_pixels(target, len(vectors) + gemm.sums_excess, reserved))

    def emit_row(image: Index, panel: Index, row: Index, ahead: list[Register]) -> None:
        channel = panel * gemm.tile.channels
        for column, pixels in kernel.tiles(store.destination.shape[2], most, ahead):
            first = [_start(kernel, gemm, channel + at, lanes) for at, lanes in vectors]
            sums = _Sums(gemm, kernel, source, first, pixels, ahead)
            add = sums.add_blocks if gemm.block_scales else sums.add_window
            add((image, row, column), panel)
            # A vector at a time, so that the epilogue's constants are soon done with.
            for vector, (at, lanes) in enumerate(vectors):
                for pixel in range(pixels):
                    index = image, row, column + pixel, channel + at
                    emit_epilogue(kernel, store, index, lanes, sums.total(pixel, vector))

    for image in kernel.loop(images):
        for panel in kernel.loop(panels):
            next_panel = kernel.address(gemm.weights, (image, panel + 1))
            ahead = [next_panel.value] if gemm.tile.lookahead and not gemm.wanted_rows else []
            for row in kernel.loop(rows, ahead):
                with kernel.when(_is_wanted(kernel, gemm.wanted_rows, (image, row))):
                    emit_row(image, panel, row, ahead)
    return kernel.finish()


def _is_wanted(kernel: KernelBuilder, flags: View | None, row: Sequence[Index]) -> Register | None:
    return memory.load(kernel.address(flags, row), Type("i8")) > 0 if flags else None


def _start(kernel: KernelBuilder, gemm: Gemm, channel: Index, lanes: int) -> Register:
    if gemm.start is None:
        return kernel.literal(Type(memory.element_of(gemm.product.total), kernel.target.lanes), 0)
    return kernel.read(gemm.start, [channel], lanes)


class _DepthLoop(NamedTuple):
    turns: int
    source_stride: int
    weights_stride: int


def _depth_loops(gemm: Gemm, source: View) -> list[_DepthLoop]:
    """Over one row of taps and their words, as one loop if they are adjacent."""
    *_, columns, words, panel, depth = gemm.weights.shape
    word_bytes = panel * depth * gemm.weights.array.itemsize
    tap_bytes = source.strides[2] * gemm.window.columns.dilation
    if columns == 1 or tap_bytes == words * WORD_BYTES:
        return [_DepthLoop(columns * words, WORD_BYTES, word_bytes)]
    over_words = _DepthLoop(words, WORD_BYTES, word_bytes)
    return [_DepthLoop(columns, tap_bytes, words * word_bytes), over_words]


class _Sums:
    """The accumulators of one tile."""

    def __init__(
        self,
        gemm: Gemm,
        kernel: KernelBuilder,
        source: View,
        first: list[Register],
        pixels: int,
        ahead: list[Register],
    ) -> None:
        self._gemm, self._kernel, self._source, self._ahead = gemm, kernel, source, ahead
        self._pitch = source.strides[2] * gemm.window.columns.stride
        self._vectors = len(first)
        element = FLOAT if gemm.product.activations.kind == "f" else INT32
        self._words = Type(element, kernel.target.lanes)
        zero_bytes = bytes([gemm.weights_zero_point % 256] * WORD_BYTES)
        excess = int.from_bytes(zero_bytes, signed=True)
        self._excess = [kernel.literal(self._words, excess)] * gemm.sums_excess
        self._totals = [first + [first[0].like(0)] * gemm.sums_excess for _ in range(pixels)]

    def add_window(self, first_output: Sequence[Index], panel: Index) -> None:
        """Emit the loops over all the taps."""
        (image, row, column), down = first_output, self._gemm.window.rows
        loops = _depth_loops(self._gemm, self._source)
        for tap in self._loop(down.taps):
            y = row * down.stride + tap * down.dilation
            line = self._kernel.address(self._source, (image, y))
            weights = self._kernel.address(self._gemm.weights, (image, panel, tap))
            self._add(loops, line + column * self._pitch, weights)

    def add_blocks(self, first_output: Sequence[Index], panel: Index) -> None:
        """Emit the loop over a matrix's blocks, each of which is summed apart and then scaled."""
        kernel, scales, (image, row, column) = self._kernel, self._gemm.block_scales, first_output
        assert scales
        (whole,), blocks = _depth_loops(self._gemm, self._source), scales.shape[1]
        loop, zeros, width = (
            whole._replace(turns=whole.turns // blocks),
            self._totals,
            self._words.lanes,
        )
        scaled = [[kernel.literal(Type(FLOAT, width), 0)] * self._vectors for _ in zeros]
        for block in kernel.loop(blocks, *scaled, self._ahead):
            source = kernel.address(self._source, (image, row)) + column * self._pitch
            weights = kernel.address(self._gemm.weights, (image, panel))
            self._totals, first = [list(each) for each in zeros], block * loop.turns
            self._add([loop], source + first * WORD_BYTES, weights + first * loop.weights_stride)
            for vector in range(self._vectors):
                stored = kernel.read(scales, (panel, block, vector * width), width)
                scale = stored if stored.type.is_float else halves.to_float(stored)
                for sums, totals in zip(scaled, self._totals, strict=True):
                    real = cast(totals[vector], self._gemm.product.total, FLOAT32)
                    sums[vector] = multiply_add(sums[vector], real, scale)
        self._totals = scaled

    def _loop(self, count: int, *, is_tight: bool = False) -> Iterator[Index]:
        return self._kernel.loop(count, *self._totals, self._ahead, is_tight=is_tight)

    def _add(self, loops: Sequence[_DepthLoop], source: Offset, weights: Offset) -> None:
        (count, source_stride, weights_stride), *inner = loops
        # Where a product takes two instructions, the CPU has no slot left for addresses.
        is_tight = not inner and bool(self._gemm.product.temporaries)
        is_short = self._kernel.target.registers < 32 and not is_tight
        unroll = 2 if is_short and not inner and count % 2 == 0 else 1
        for turn in self._loop(count // unroll, is_tight=is_tight):
            for step in (turn * unroll + extra for extra in range(unroll)):
                addresses = source + step * source_stride, weights + step * weights_stride
                if inner:
                    self._add(inner, *addresses)
                else:
                    self._add_word(*addresses)

    def _add_word(self, source: Offset, weights: Offset) -> None:
        element, width = self._words
        panel = [self._weights(weights, vector) for vector in range(self._vectors)] + self._excess
        for pixel, totals in enumerate(self._totals):
            x = memory.load(source + pixel * self._pitch, Type(element)).splat(width)
            for vector, factors in enumerate(panel):
                totals[vector] = self._gemm.product.add(totals[vector], x, factors)
        if self._ahead:
            memory.prefetch(Offset(self._ahead[0]))
            self._ahead[0] = Offset(self._ahead[0], self._gemm.tile.lookahead).value

    def _weights(self, start: Offset, vector: int) -> Register:
        (element, width), product = self._words, self._gemm.product
        dtype, count = self._gemm.weights.encoding.dtype, width * product.depth
        pair, is_high = divmod(vector, 1 + self._gemm.in_nibbles)
        address = start + pair * count * dtype.itemsize
        if dtype == product.weights:
            return memory.load(address, self._words)
        bits = 32 // product.depth
        wide = memory.load(address, Type("i8", count)).cast("sext", f"i{bits}")
        if self._gemm.in_nibbles:
            wide = wide >> 4 if is_high else wide << bits - 4 >> bits - 4
        steps = wide - self._gemm.weights_zero_point
        return steps.cast("sitofp" if element == FLOAT else "bitcast", element, width)

    def total(self, pixel: int, vector: int) -> Register:
        """One vector of a pixel's finished sums."""
        totals = self._totals[pixel]
        return totals[vector] - totals[-1] if self._excess else totals[vector]
