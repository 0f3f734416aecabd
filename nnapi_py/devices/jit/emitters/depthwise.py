"""Slides a window over each channel apart: depthwise convolutions and pools.

Quantised images come as floats too. Their sums are exact: in float32 if they stay below 2**24,
and otherwise in float64.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import BOOL, FLOAT, INT32, Index, Register, Source, Type
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.expressions import emit_epilogue
from nnapi_py.devices.jit.emitters.kernel import KernelBuilder
from nnapi_py.devices.jit.emitters.products import multiply_add
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import DType, View
from nnapi_py.ops.window import Window

_MAX_UNROLLED_TAPS = 7
_MAX_PIXELS = 14


class Depthwise(NamedTuple):
    """Combines the elements under a window into a total, by one of `_COMBINE`.

    `taps` is [rows, columns, channels], and the totals begin at `start`, one for each channel.
    """

    window: Window
    combine: str
    total: DType
    taps: View | None = None
    start: View | None = None

    @property
    def weights(self) -> list[View]:
        """The views that it has."""
        return [view for view in (self.taps, self.start) if view]

    @property
    def padding(self) -> float:
        """The value that changes no total."""
        return -math.inf if self.combine.startswith("maximum") else 0


def _maximum_or_nan(total: Register, x: Register) -> Register:
    # All bits set make a NaN, which `at_least` then keeps.
    is_nan = x.binary("fcmp uno", x, BOOL).cast("sext", INT32)
    return (total.at_least(x).cast("bitcast", INT32) | is_nan).cast("bitcast", FLOAT)


_COMBINE = {
    "add": lambda total, x: total + x.cast("fpext", total.type.element),
    "add_squares": lambda total, x: multiply_add(total, x, x),
    "maximum": Register.at_least,
    "maximum_or_nan": _maximum_or_nan,
}


def emit_depthwise(
    target: Target, depthwise: Depthwise, source: View, store: Store, lanes: int
) -> Source:
    """For an image that needs no padding. The counts are of vectors of channels, and of rows."""
    kernel = KernelBuilder(target, [*depthwise.weights, source, *store.operands], counts=2)
    vectors, rows = kernel.counts
    total = Type(memory.element_of(depthwise.total), target.lanes)
    spare = target.registers - min(depthwise.window.columns.taps, _MAX_UNROLLED_TAPS) - 2
    most = min(spare * 4 // depthwise.total.itemsize, _MAX_PIXELS)
    for row in kernel.loop(rows):
        for column, pixels in kernel.tiles(store.destination.shape[2], most):
            for vector in kernel.loop(vectors):
                channel = vector * target.lanes
                first = kernel.literal(total, depthwise.padding)
                if depthwise.start:
                    first = kernel.read(depthwise.start, [channel], lanes)
                totals = [first] * pixels
                _slide(kernel, depthwise, source, (row, column, channel), lanes, totals)
                for pixel, sums in enumerate(totals):
                    emit_epilogue(kernel, store, (0, row, column + pixel, channel), lanes, sums)
    return kernel.finish()


def _slide(
    kernel: KernelBuilder,
    depthwise: Depthwise,
    source: View,
    first: Sequence[Index],
    lanes: int,
    totals: list[Register],
) -> None:
    (row, column, channel), (down, across) = first, depthwise.window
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
                if taps := depthwise.taps:
                    weights = kernel.read(taps, (tap_row, tap_column + tap, channel), lanes)
                    totals[pixel] = multiply_add(totals[pixel], x, weights)
                else:
                    totals[pixel] = _COMBINE[depthwise.combine](totals[pixel], x)
