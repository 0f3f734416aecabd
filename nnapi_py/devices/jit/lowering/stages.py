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
from nnapi_py.devices.jit.emitters.depthwise import Depthwise
from nnapi_py.devices.jit.emitters.gemm import Gemm
from nnapi_py.devices.jit.emitters.kernel import Call
from nnapi_py.devices.jit.emitters.loops import emit_loops
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import FLOATS, View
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

    def call_for_rows(self, destination: View, origin: Sequence[int]) -> Call:
        """Like `call` for a part of an image, with one kernel for any number of rows."""
        rows, shape = destination.shape[1], destination.shape[2:]
        if shape not in self._kernels:
            store = self.store.into(destination[:, :1])
            self._kernels[shape] = emit_loops(self._target, store, repeats_rows=True)
        return Call(self._kernels[shape], [rows], self.store.places(destination, origin))


class WindowStage(Stage, ABC):
    """Slides a window over `source`, an NHWC image, which it wants padded and in `dtype`."""

    dtype: np.dtype[Any] = FLOATS.dtype
    # What the padding consists of, if not of zeros.
    padding_byte: int | None = None
    # Whether it reads a little past the last pixel, or wants pixels with no gap between them.
    reads_runs = False
    scratch_per_row = 0
    # Its weights and its bias, which an earlier stage may compute.
    factors: Sequence[View | None] = ()

    def __init__(self, source: View, window: Window, store: Store, cycles: float) -> None:
        super().__init__(store, cycles + store.destination.array.size / 8)
        self.source, self.window = source, window

    @property
    def reads(self) -> list[View]:
        return [self.source, *super().reads, *filter(None, self.factors)]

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


class LateEpilogue(WindowStage):
    """An epilogue that is quicker in a loop of its own than in each register of a tile."""

    def __init__(self, target: Target, sums: View, store: Store) -> None:
        super().__init__(sums, POINTWISE, store, Loops(target, store).cycles)
        self.channel_multiple = target.lanes
        self._target = target
        self._kernels: dict[int, Source] = {}

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        _, rows, _, channels = destination.shape
        if channels not in self._kernels:
            store = Store(destination[:, :1], self.store.expression, source)
            self._kernels[channels] = emit_loops(self._target, store, repeats_rows=True)
        places = [*self.store.places(destination, origin), source.place()]
        yield Call(self._kernels[channels], [rows], places, source.row_offsets)


class DenseStage(WindowStage):
    """A convolution over all channels, or a matrix product."""

    is_channelwise = False

    def __init__(self, source: View, gemm: Gemm) -> None:
        _, _, rows, columns, words, _, depth = gemm.weights.shape
        vectors = gemm.store.destination.array.size / gemm.target.lanes
        cycles = vectors * rows * columns * words * gemm.product.cycles
        super().__init__(source, gemm.window, gemm.store, cycles)
        self.dtype, self.channel_multiple = gemm.product.activations, gemm.tile.channels
        self.reads_runs = source.shape[3] % depth > 0
        self.weight_bytes = gemm.weights[0].array.nbytes
        self.factors = gemm.weights, gemm.start
        self._gemm = gemm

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
        self.factors = depthwise.taps, depthwise.bias
        self._depthwise = depthwise

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        return self._depthwise.calls(source, destination, origin)
