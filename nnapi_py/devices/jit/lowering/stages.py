"""A stage is a kernel with its operands, able to compute any part of its output."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import winograd
from nnapi_py.devices.jit.emitters.depthwise import Depthwise
from nnapi_py.devices.jit.emitters.expressions import Head
from nnapi_py.devices.jit.emitters.gemm import Gemm, Tile
from nnapi_py.devices.jit.emitters.kernel import Call
from nnapi_py.devices.jit.emitters.loops import emit_loops
from nnapi_py.devices.jit.emitters.products import FLOAT_PRODUCT, WORD_BYTES
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import FLOATS, Home, View
from nnapi_py.devices.jit.lowering.tiling import CACHE_LINE
from nnapi_py.ops.window import Axis, Window

_ONE_TAP = Axis(size=1, taps=1, stride=1, dilation=1, before=0, after=0)
POINTWISE = Window(_ONE_TAP, _ONE_TAP)


class Stage:
    """What every stage tells the scheduler."""

    # Whether a channel of the output needs only that channel of the input.
    is_channelwise = True
    # A part starts at a multiple of these.
    row_multiple = channel_multiple = 1
    weight_bytes = 0
    # The numbers in the model of the operations that it does.
    operations: Sequence[int] = ()

    def __init__(self, store: Store, cycles: float) -> None:
        self.store, self.shape, self.cycles = store, store.destination.shape, cycles

    @property
    def reads(self) -> list[View]:
        """Every tensor that it needs."""
        return self.store.sources


class Loops(Stage):
    """Evaluates an expression."""

    def __init__(self, target: Target, store: Store) -> None:
        super().__init__(store, store.destination.array.size * (len(store.terms) + 2) / 16)
        self.channel_multiple = target.lanes
        self._target = target
        self._kernels: dict[Dims, Source] = {}

    def call(self, destination: View, origin: Sequence[int]) -> Call:
        """Fills `destination` with the part of the output that starts at `origin`."""
        if destination.shape not in self._kernels:
            store = self.store.into(destination)
            self._kernels[destination.shape] = emit_loops(self._target, store)
        return Call(self._kernels[destination.shape], (), self.store.places(destination, origin))


class WindowStage(Stage, ABC):
    """Slides a window over `source`, an NHWC image, which it wants padded and in `dtype`."""

    dtype: np.dtype[Any] = FLOATS.dtype
    # What the padding consists of, if not of zeros.
    padding_byte: int | None = None
    # Whether it reads a little past the last pixel, or wants pixels with no gap between them.
    reads_runs = False
    scratch_per_row = 0

    def __init__(self, source: View, window: Window, store: Store, cycles: float) -> None:
        super().__init__(store, cycles + store.destination.array.size / 8)
        self.source, self.window = source, window

    @property
    def reads(self) -> list[View]:
        return [self.source, *super().reads]

    def needed(self, axis: Axis, outputs: range) -> range:
        """The input's rows or columns under some of the output's; they may lie in the padding."""
        count = -(-len(outputs) // self.row_multiple) * self.row_multiple
        first = outputs.start * axis.stride - axis.before
        return range(first, first + (count - 1) * axis.stride + axis.span)

    def reserve(self, rows: int) -> None:
        """Learn the most rows that a call will ask for."""

    @abstractmethod
    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        """Fill `destination` with the part at `origin`, given just the padded input under it."""


class DenseStage(WindowStage):
    """A convolution over all channels, or a matrix product."""

    is_channelwise = False

    def __init__(self, source: View, gemm: Gemm) -> None:
        _, _, rows, columns, words, _, depth = gemm.weights.shape
        vectors = gemm.store.destination.array.size / gemm.target.lanes
        super().__init__(source, gemm.window, gemm.store, vectors * rows * columns * words / 2)
        self.dtype, self.channel_multiple = gemm.product.activations, gemm.tile.channels
        self.reads_runs = source.shape[3] % depth > 0
        self.weight_bytes = gemm.weights[0].array.nbytes
        self._gemm = gemm

    @property
    def reads(self) -> list[View]:
        return [*super().reads, *filter(None, (self._gemm.weights, self._gemm.start))]

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        return self._gemm.calls(source, destination, origin)


class DepthwiseStage(WindowStage):
    """A depthwise convolution or a pool."""

    def __init__(self, source: View, depthwise: Depthwise) -> None:
        vectors = depthwise.store.destination.array.size / depthwise.target.lanes
        taps = math.prod(axis.taps for axis in depthwise.window)
        super().__init__(source, depthwise.window, depthwise.store, vectors * taps / 2)
        self.channel_multiple = depthwise.target.lanes
        self.padding_byte = 0xFF if depthwise.takes_maximum else None  # which makes a NaN
        self._depthwise = depthwise

    @property
    def reads(self) -> list[View]:
        return [*super().reads, *filter(None, (self._depthwise.taps, self._depthwise.bias))]

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        return self._depthwise.calls(source, destination, origin)


class WinogradStage(WindowStage):
    """A 3x3 convolution in three passes: into spectra, a product for each point, and back."""

    is_channelwise = False

    def __init__(
        self, target: Target, source: View, window: Window, weights: View, tile: Tile, store: Store
    ) -> None:
        points, channels = weights.shape[0], source.shape[3] + store.destination.shape[3]
        side = math.isqrt(points) - winograd.TAPS + 1
        products = store.destination.array.size * source.shape[3] * points / side**2
        super().__init__(source, window, store, products / target.lanes / 2)
        self.row_multiple, self.channel_multiple = side, tile.channels
        self.weight_bytes = weights.array.nbytes
        self.scratch_per_row = points * self.shape[2] * channels * WORD_BYTES // side**2
        self._target, self._weights, self._tile = target, weights, tile
        self._kernels: dict[tuple[int, int] | None, Source] = {}

    def reserve(self, rows: int) -> None:
        self._inputs = self._spectra(rows, self.source.shape[3])
        self._outputs = self._spectra(rows, self.shape[3])
        store = Store(self._outputs, Head())
        self._gemm = Gemm(
            self._target, FLOAT_PRODUCT, self._tile, POINTWISE, self._weights, None, store
        )

    def _spectra(self, rows: int, channels: int) -> View:
        side, lanes = self.row_multiple, self._target.lanes
        plane = -(-rows // side), -(-self.shape[2] // side), -(-channels // lanes) * lanes
        # An odd number of cache lines from point to point spreads a square over the cache's sets.
        line = CACHE_LINE // WORD_BYTES
        pitch = (-(-math.prod(plane) // line) | 1) * line
        spectra = View.new((self._weights.shape[0], pitch), FLOATS, Home.SCRATCH)
        return spectra[:, : math.prod(plane)].reshape(-1, *plane)[..., :channels]

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        side, (_, rows, _, channels) = self.row_multiple, destination.shape
        whole, rest = divmod(rows, side)
        squares = whole + bool(rest)
        if None not in self._kernels:
            self._kernels[None] = winograd.emit_inputs(self._target, side, source, self._inputs)
        yield Call(self._kernels[None], [squares], [source.place(), self._inputs.place()])
        outputs = self._outputs[:, :squares, :, :channels]
        yield from self._gemm.calls(self._inputs, outputs, (0, 0, 0, origin[3]))
        for first, count, height in (0, whole, side), (whole, 1, rest):
            if count and height:
                if (height, channels) not in self._kernels:
                    self._kernels[height, channels] = winograd.emit_outputs(
                        self._target, side, height, outputs, self.store.into(destination)
                    )
                part = destination[:, first * side :]
                places = self.store.places(part, (origin[0], origin[1] + first * side, *origin[2:]))
                kernel = self._kernels[height, channels]
                yield Call(kernel, [count], [outputs.place((0, first)), *places])
