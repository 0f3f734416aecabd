"""A stage is a kernel with its operands, able to compute any part of its output."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.depthwise import Depthwise, emit_depthwise
from nnapi_py.devices.jit.emitters.gemm import Gemm, emit_gemm
from nnapi_py.devices.jit.emitters.kernel import KernelCall, KernelSpec
from nnapi_py.devices.jit.emitters.loops import emit_loops, emit_rows
from nnapi_py.devices.jit.expressions.ir import FLOAT32
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import DType, View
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

    def __init__(self, target: Target, store: Store, cycles: float = 0) -> None:
        self.store, self.shape = store, store.destination.shape
        self.channel_multiple = target.lanes
        vectors = store.destination.array.size / target.lanes
        self.cycles = cycles + vectors * (store.instructions + 2) / 3
        self._kernels: dict[Hashable, tuple[KernelSpec, Store]] = {}

    @property
    def reads(self) -> list[View]:
        """Every tensor that it needs."""
        return list(self.store.loads.values())

    def _kernel(
        self,
        key: Hashable,
        specify: Callable[[Store], KernelSpec],
        destination: View,
        sums: View | None = None,
    ) -> tuple[KernelSpec, Store]:
        """The kernel for all the destinations that share a key, and the store that it does."""
        if key not in self._kernels:
            store = self.store.into(destination, sums)
            self._kernels[key] = specify(store), store
        return self._kernels[key]


class Loops(Stage):
    """Evaluates an expression."""

    def call(self, destination: View, origin: Sequence[int]) -> KernelCall:
        """Fill `destination` with the part of the output that starts at `origin`."""
        kernel, store = self._kernel(destination.shape, _loops, destination)
        return KernelCall(kernel, (), store.addresses(destination, origin))

    def call_for_rows(self, destination: View, origin: Sequence[int]) -> KernelCall:
        """Like `call` for a part of an image, with one kernel for any number of rows."""
        kernel, store = self._kernel(destination.shape[3], _rows, destination[:, :1])
        return KernelCall(kernel, [destination.shape[1]], store.addresses(destination, origin))


def _loops(store: Store) -> KernelSpec:
    return KernelSpec(emit_loops, store=store)


def _rows(store: Store) -> KernelSpec:
    return KernelSpec(emit_rows, store=store)


class WindowStage(Stage, ABC):
    """Slides a window over `source`, an NHWC image, which it wants padded and in `dtype`."""

    dtype: DType = FLOAT32
    # The number that the padding consists of.
    padding: float = 0
    # Whether it reads a little past the last pixel, or wants pixels with no gap between them.
    reads_runs = False
    scratch_per_row = 0
    # Its weights and its bias, which an earlier stage may compute.
    factors: Sequence[View] = ()

    def __init__(
        self, target: Target, source: View, window: Window, store: Store, cycles: float = 0
    ) -> None:
        super().__init__(target, store, cycles)
        self.source, self.window = source, window

    @property
    def reads(self) -> list[View]:
        return [self.source, *super().reads, *self.factors]

    def needed(self, axis: Axis, outputs: range) -> range:
        """The input's rows or columns under some of the output's; they may lie in the padding."""
        count = -(-len(outputs) // self.row_multiple) * self.row_multiple
        first = outputs.start * axis.stride - axis.before
        return range(first, first + (count - 1) * axis.stride + axis.span)

    def reserve(self, rows: int) -> None:
        """Learn the most rows that a call will ask for."""

    @abstractmethod
    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[KernelCall]:
        """Fill `destination` with the part at `origin`, given just the padded input under it."""

    def _blocks(self, channels: int) -> Iterator[tuple[int, int, int]]:
        """The whole blocks of `channel_multiple`, then the rest: first channel, count and size."""
        whole, rest = divmod(channels, self.channel_multiple)
        blocks = (0, whole, self.channel_multiple), (channels - rest, 1, rest)
        return (block for block in blocks if block[1] and block[2])


class LateEpilogue(WindowStage):
    """An epilogue in a loop of its own: a long one, or one that reduces along the channels."""

    def __init__(self, target: Target, sums: View, store: Store) -> None:
        super().__init__(target, sums, POINTWISE, store)
        self.dtype = sums.encoding.dtype
        if store.reduced:
            self.is_channelwise, self.channel_multiple = False, self.shape[3]

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[KernelCall]:
        _, rows, _, channels = destination.shape
        kernel, store = self._kernel(channels, _rows, destination[:, :1], source)
        addresses = [*store.addresses(destination, origin), source.address()]
        yield KernelCall(kernel, [rows], addresses, source.row_offsets)


class DenseStage(WindowStage):
    """A convolution over all channels, or a matrix product."""

    is_channelwise = False

    def __init__(self, target: Target, source: View, gemm: Gemm, store: Store) -> None:
        _, _, rows, columns, words, _, depth = gemm.weights.shape
        vectors = store.destination.array.size / target.lanes
        cycles = vectors * rows * columns * words * gemm.product.cycles
        super().__init__(target, source, gemm.window, store, cycles)
        self.dtype, self.channel_multiple = gemm.product.activations, gemm.tile.channels
        self.reads_runs = source.shape[3] % depth > 0
        self.weight_bytes = gemm.weights[0].array.nbytes
        self.factors = gemm.factors
        self._gemm = gemm

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[KernelCall]:
        (images, rows, width, channels), (image, row, _, first) = destination.shape, origin
        gemm = self._gemm
        for offset, panels, size in self._blocks(channels):

            def specify(store: Store, size: int = size) -> KernelSpec:
                return KernelSpec(emit_gemm, gemm=gemm, source=source, channels=size, store=store)

            kernel, store = self._kernel((width, size), specify, destination)
            channel = first + offset
            panel = channel // self.channel_multiple
            addresses = [source.address(), gemm.weights.address((image, panel))]
            addresses += [gemm.start.address([channel])] if gemm.start else []
            addresses += [gemm.block_scales.address([panel])] if gemm.block_scales else []
            addresses += [gemm.wanted_rows.address((image, row))] if gemm.wanted_rows else []
            addresses += store.addresses(destination, (image, row, 0, channel), offset)
            yield KernelCall(kernel, (images, panels, rows), addresses, source.row_offsets)


class DepthwiseStage(WindowStage):
    """A depthwise convolution or a pool."""

    def __init__(self, target: Target, source: View, depthwise: Depthwise, store: Store) -> None:
        vectors = store.destination.array.size / target.lanes
        taps = math.prod(axis.taps for axis in depthwise.window)
        super().__init__(target, source, depthwise.window, store, vectors * taps / 2)
        self.padding, self.factors = depthwise.padding, depthwise.weights
        self._depthwise = depthwise

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[KernelCall]:
        _, rows, _, channels = destination.shape
        for offset, vectors, lanes in self._blocks(channels):

            def specify(store: Store, lanes: int = lanes) -> KernelSpec:
                return KernelSpec(
                    emit_depthwise,
                    depthwise=self._depthwise,
                    source=source,
                    lanes=lanes,
                    store=store,
                )

            kernel, store = self._kernel(lanes, specify, destination)
            channel = origin[3] + offset
            at = 0, 0, channel
            addresses = [view.address(at[-len(view.shape) :]) for view in self._depthwise.weights]
            addresses += [source.address((0, 0, 0, offset))]
            addresses += store.addresses(destination, (*origin[:3], channel), offset)
            yield KernelCall(kernel, (vectors, rows), addresses, source.row_offsets)
