"""Chooses how to do a dense convolution, and prepares its weights for that."""

import math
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
from nnapi_py.devices.jit.emitters.views import Encoding, View
from nnapi_py.devices.jit.lowering import tiling
from nnapi_py.devices.jit.lowering.assembly import Assembly
from nnapi_py.devices.jit.lowering.packing import pack
from nnapi_py.devices.jit.lowering.stages import POINTWISE, DenseStage
from nnapi_py.devices.jit.lowering.winograd_stage import SpectralFilter, WinogradStage
from nnapi_py.ops.window import Window

# With fewer pixels, fetching the weights takes longer than widening them on the way.
_FEW_PIXELS = 64


class Layer(NamedTuple):
    """`weights` is [*batch, output depth, rows, columns, input depth]; each image has its own."""

    weights: View
    bias: View | None = None

    @property
    def is_constant(self) -> bool:
        """Whether all of it is known when compiling."""
        return all(view.is_constant for view in self if view)


def choose_product(target: Target, source: View, layer: Layer) -> Product:
    """The quickest that is exact."""
    if source.encoding.steps is None:
        return FLOAT_PRODUCT
    encoding, depth = layer.weights.encoding, layer.weights.shape[-1]
    # The zero point of the weights is multiplied by whole words of the input.
    can_subtract = not encoding.stored_as(np.int8).zero_point or depth % BYTE_PRODUCT.depth == 0
    # That of the input goes into the bias, of which all images have the same.
    is_shared = layer.is_constant and math.prod(layer.weights.shape[:-4]) == 1
    is_possible = target.has_byte_dot and is_shared and can_subtract
    return BYTE_PRODUCT if is_possible else PAIR_PRODUCT


def add_dense(assembly: Assembly, source: View, window: Window, layer: Layer, store: Store) -> None:
    """Add the stage that convolves `source`, with `store` for its epilogue."""
    target, product = assembly.target, choose_product(assembly.target, source, layer)
    if spectral := _spectral(assembly, source, window, layer, product, store):
        assembly.add(WinogradStage(target, source, window, spectral, store))
        return
    (weights, start), (_, height, width, channels) = layer, store.destination.shape
    if all(axis.taps == 1 and not axis.before and not axis.after for axis in window):
        source, window = source[:, :: window.rows.stride, :: window.columns.stride], POINTWISE
    *outer, columns, depth = weights.shape
    if depth % product.depth and window.columns.dilation == 1:
        # A row of taps is one run of the input, so only its end needs filling up to a word.
        weights = assembly.converted(weights) if columns > 1 else weights
        weights = weights.reshape(*outer, 1, columns * depth)
    if product is BYTE_PRODUCT:
        start = _less_zero_point(layer, source.encoding.stored_as(np.uint8).zero_point)
    encoding = _choose_encoding(assembly, weights, product, height * width)
    extra = product is BYTE_PRODUCT and bool(encoding.zero_point)
    reserved = product.temporaries + bool(encoding.zero_point and not extra)
    tile = tiling.choose_tile(target, width, channels, reserved, extra).tile
    packed = pack(assembly, weights, product, tile.channels, encoding)
    packed = packed.broadcast_to((source.shape[0], *packed.shape[1:]))
    tile = tiling.with_lookahead(tile, packed, height, width)
    with assembly.epilogue(store) as near:
        assembly.add(DenseStage(source, Gemm(target, product, tile, window, packed, start, near)))


def _choose_encoding(assembly: Assembly, weights: View, product: Product, pixels: int) -> Encoding:
    """As the product takes them, or as bytes that the kernel widens."""
    wide = weights.encoding.stored_as(product.weights)
    growth = weights.array.size * (wide.dtype.itemsize - weights.array.itemsize)
    if growth > 0 and weights.is_constant and (pixels < _FEW_PIXELS or not assembly.spend(growth)):
        return weights.encoding.stored_as(np.int8)
    return wide


def _less_zero_point(layer: Layer, zero_point: int) -> View:
    """The bias, less what the input's zero point adds to each sum."""
    weights = layer.weights.array.reshape(*layer.weights.shape[-4:])
    sums = weights.sum((1, 2, 3), np.int32) - layer.weights.encoding.zero_point * weights[0].size
    return View.constant((layer.bias.array if layer.bias else 0) - sums * np.int32(zero_point))


def _spectral(
    assembly: Assembly, source: View, window: Window, layer: Layer, product: Product, store: Store
) -> SpectralFilter | None:
    """The layer for Winograd's method, if that pays. On bytes it would not: spectra are wider."""
    is_plain = all(axis[1:4] == (winograd.TAPS, 1, 1) for axis in window)
    if not (is_plain and layer.is_constant and layer.bias) or product is BYTE_PRODUCT:
        return None
    target, (_, height, width, outputs) = assembly.target, store.destination.shape
    steps = source.encoding.steps
    sides = tiling.rank_winograd(target, product, height, width, source.shape[3], outputs)
    if not sides:
        return None
    weights = layer.weights.array.astype(np.float32) - layer.weights.encoding.zero_point
    largest_sum = (
        float(abs(weights).sum((1, 2, 3)).max()) * max(-steps[0], steps[-1]) if steps else 0
    )
    for side in sides:
        method = winograd.transforms(side, whole=steps is not None)
        if largest_sum >= 2 ** (31 - method.lost_bits):
            continue
        count = len(method.inputs) ** 2 * weights.size // winograd.TAPS**2
        growth = count * product.weights.itemsize - layer.weights.array.nbytes
        # Smaller squares gain more for each byte, so larger ones must leave enough for others.
        if assembly.spend(growth, leaving=2 * growth * (side > sides[-1])):
            squares = math.prod(-(-size // side) for size in (height, width))
            tile = tiling.choose_tile(target, squares, outputs, product.temporaries).tile
            spectra = View.constant(method.of_filter(weights)[:, :, np.newaxis, np.newaxis])
            packed = pack(assembly, spectra, product, tile.channels, Encoding(product.weights))
            return SpectralFilter(method, product, tile, packed, layer.bias)
    return None
