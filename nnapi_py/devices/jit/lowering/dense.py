"""Chooses how to do a dense convolution, and prepares its weights for that."""

from typing import NamedTuple

import numpy as np

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import winograd
from nnapi_py.devices.jit.emitters.gemm import Gemm
from nnapi_py.devices.jit.emitters.products import (
    BYTE_PRODUCT,
    FLOAT_PRODUCT,
    PAIR_PRODUCT,
    Product,
)
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import View
from nnapi_py.devices.jit.lowering import tiling
from nnapi_py.devices.jit.lowering.assembly import Assembly
from nnapi_py.devices.jit.lowering.packing import pack
from nnapi_py.devices.jit.lowering.stages import DenseStage, WinogradStage
from nnapi_py.ops.window import Window


class Layer(NamedTuple):
    """`weights` is [*batch, output depth, rows, columns, input depth]; each image has its own."""

    weights: View
    bias: View | None = None

    @property
    def is_constant(self) -> bool:
        """Whether all of it is known when compiling."""
        return all(view.is_constant for view in self if view)


def choose_product(target: Target, layer: Layer) -> Product:
    """The quickest that is exact."""
    encoding, depth = layer.weights.encoding, layer.weights.shape[-1]
    if encoding.steps is None:
        return FLOAT_PRODUCT
    # The zero point of the weights is multiplied by whole words of the input.
    can_subtract = not encoding.stored_as(np.int8).zero_point or depth % BYTE_PRODUCT.depth == 0
    is_possible = target.has_byte_dot and layer.is_constant and can_subtract
    return BYTE_PRODUCT if is_possible else PAIR_PRODUCT


def add_dense(assembly: Assembly, source: View, window: Window, layer: Layer, store: Store) -> None:
    """Add the stage that convolves `source`, with `store` for its epilogue."""
    target, (weights, start) = assembly.target, layer
    _, height, width, channels = store.destination.shape
    product = choose_product(target, layer)
    *outer, columns, depth = weights.shape
    if depth % product.depth and window.columns.dilation == 1:
        # A row of taps is one run of the input, so only its end needs filling up to a word.
        weights = assembly.converted(weights) if columns > 1 else weights
        weights = weights.reshape(*outer, 1, columns * depth)
    if product is BYTE_PRODUCT:
        start = _less_zero_point(layer, source.encoding.stored_as(np.uint8).zero_point)
    extra = bool(weights.encoding.stored_as(product.weights).zero_point)
    tile = tiling.choose_tile(target, width, channels, product.temporaries, extra).tile
    if weights.is_constant:
        tile = tiling.with_lookahead(tile, height, width)
    packed = pack(assembly, weights, product, tile.channels)
    packed = packed.broadcast_to((source.shape[0], *packed.shape[1:]))
    assembly.add(DenseStage(source, Gemm(target, product, tile, window, packed, start, store)))


def _less_zero_point(layer: Layer, zero_point: int) -> View:
    """The bias, less what the input's zero point adds to each sum."""
    weights = layer.weights.array.reshape(*layer.weights.shape[-4:])
    sums = weights.sum((1, 2, 3), np.int32) - layer.weights.encoding.zero_point * weights[0].size
    return View.constant((layer.bias.array if layer.bias else 0) - sums * np.int32(zero_point))


def winograd_side(target: Target, window: Window, layer: Layer) -> int:
    """The side of the squares in which to convolve, or 0 for the direct method."""
    is_plain = all(axis[1:4] == (winograd.TAPS, 1, 1) for axis in window)
    if not (is_plain and layer.is_constant and layer.weights.encoding.steps is None):
        return 0
    outputs, _, _, inputs = layer.weights.shape
    return tiling.choose_winograd(target, window.rows.steps, window.columns.steps, inputs, outputs)


def add_winograd(
    assembly: Assembly, source: View, window: Window, weights: View, side: int, store: Store
) -> None:
    """Like `add_dense`, but the bias is left to the epilogue."""
    rows, columns = (-(-size // side) for size in store.destination.shape[1:3])
    tile = tiling.choose_tile(assembly.target, columns, weights.shape[0], 0).tile
    spectra = winograd.transform_filter(weights.array, side)[:, :, np.newaxis, np.newaxis]
    packed = pack(assembly, View.constant(spectra), FLOAT_PRODUCT, tile.channels)
    tile = tiling.with_lookahead(tile, rows, columns)
    assembly.add(WinogradStage(assembly.target, source, window, packed, tile, store))
