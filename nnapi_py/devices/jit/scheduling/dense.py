"""Chooses how to do a dense convolution, and prepares its weights for that."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from nnapi_py.core.fixed_point import INT32_MAX
from nnapi_py.core.types import Array
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import products, winograd
from nnapi_py.devices.jit.emitters.gemm import Gemm
from nnapi_py.devices.jit.emitters.products import BYTE_PRODUCTS, PAIR_PRODUCT, WORD_BYTES, Product
from nnapi_py.devices.jit.expressions.ir import FLOAT32
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import DType, Encoding, View
from nnapi_py.devices.jit.scheduling import tiling, winograd_guard
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.devices.jit.scheduling.stages import POINTWISE, DenseStage
from nnapi_py.devices.jit.scheduling.weights import pack, pack_block_scales, pack_nibbles, shared
from nnapi_py.devices.jit.scheduling.winograd_stage import SpectralFilter, WinogradStage
from nnapi_py.ops.window import Window

# With fewer pixels, fetching the weights takes longer than widening them on the way.
_FEW_PIXELS = 64
# The rounding errors of more products than this are kept down by summing in float64.
_MAX_FLOAT32_DEPTH = 16384
# The part of the cache that one panel of spectra may take.
_SPECTRA_SHARE = 0.6
# While sums stay below this, a closer bound on them would change no choice.
_SMALL_SUM = 2**29


class Layer(NamedTuple):
    """`weights` is [*batch, output depth, rows, columns, input depth]; each image has its own.

    The sums begin at `start`, which has the type of the product's totals. A matrix may have
    `block_scales`, [output depth, blocks], by which the sums of each block are multiplied.
    """

    product: Product
    weights: View
    start: View | None = None
    block_scales: Array | None = None

    @property
    def total(self) -> DType:
        """The type of the finished sums."""
        return self.product.total if self.block_scales is None else FLOAT32

    @property
    def is_constant(self) -> bool:
        """Whether all of it is known when compiling."""
        return all(view.is_constant for view in (self.weights, self.start) if view)


def largest_sums(source: View, weights: View, enough: int = _SMALL_SUM) -> Array:
    """A bound on each channel's sum of quantised products: a close one if it is past `enough`."""
    depth = math.prod(weights.shape[-3:])
    bound = source.encoding.most_steps * weights.encoding.most_steps * depth
    if bound < enough or not weights.is_constant:
        return np.array(bound)
    steps = np.abs(weights.array.astype(np.int32) - weights.encoding.zero_point)
    by_channel = steps.sum((-3, -2, -1), np.int64).reshape(-1, weights.shape[-4]).max(0)
    return np.array(source.encoding.most_steps * by_channel)


def _is_4_bit(weights: View) -> bool:
    return len(weights.encoding.steps or range(256)) <= 16


def choose_product(target: Target, source: View, weights: View) -> Product:
    """The quickest that is exact on integers, and accurate on floats."""
    if source.encoding.dtype.kind == "f":
        is_long = math.prod(weights.shape[-3:]) > _MAX_FLOAT32_DEPTH
        return products.WIDE_PRODUCT if is_long else products.FLOAT_PRODUCT
    if source.encoding.steps is None:
        return products.INT_PRODUCT
    is_short = max(view.encoding.most_steps for view in (source, weights)) <= 2**15
    if not is_short or largest_sums(source, weights, INT32_MAX).max() > INT32_MAX:
        return products.WIDE_PRODUCT
    encoding, depth = weights.encoding, weights.shape[-1]
    is_bytes = source.array.itemsize == weights.array.itemsize == 1 and not _is_4_bit(weights)
    # The zero point of the weights is multiplied by whole words of the input.
    can_subtract = not encoding.stored_as(np.int8).zero_point or depth % WORD_BYTES == 0
    # That of the input goes into the start of the sums, of which all images have the same.
    is_shared = weights.is_constant and math.prod(weights.shape[:-4]) == 1
    is_possible = target.has_byte_dot and is_bytes and is_shared and can_subtract
    return BYTE_PRODUCTS[target.machine] if is_possible else PAIR_PRODUCT


def add_dense(
    builder: ScheduleBuilder, source: View, window: Window, layer: Layer, store: Store
) -> None:
    """Add the stages that convolve `source`, with `store` for their epilogue."""
    is_guarded = layer.product is products.FLOAT_PRODUCT and not builder.relaxed
    add_direct = partial(_add_direct, builder, source, window, layer)
    if spectral := _spectral(builder, source, window, layer, store, is_guarded=is_guarded):
        builder.add(WinogradStage(builder.target, source, window, spectral, store))
        if is_guarded:
            winograd_guard.add_corrections(builder, source, window, store, add_direct)
    else:
        add_direct(store)


def _add_direct(
    builder: ScheduleBuilder,
    source: View,
    window: Window,
    layer: Layer,
    store: Store,
    wanted_rows: View | None = None,
) -> None:
    target, (product, weights, start, block_scales) = builder.target, layer
    _, height, width, channels = store.destination.shape
    if all(axis.taps == 1 and not axis.before and not axis.after for axis in window):
        source, window = source[:, :: window.rows.stride, :: window.columns.stride], POINTWISE
    *outer, columns, depth = weights.shape
    if depth % product.depth and window.columns.dilation == 1:
        # A row of taps is one run of the input, so only its end needs filling up to a word.
        weights = builder.reshaped(weights, *outer, 1, columns * depth)
    if in_bytes := product.activations.itemsize == 1:
        start = _less_zero_point(layer, source.encoding.stored_as(product.activations).zero_point)
    encoding = _choose_encoding(builder, weights, product, height * width)
    extra = in_bytes and bool(encoding.zero_point)
    reserved = product.temporaries + bool(encoding.zero_point and not extra)
    in_nibbles = _is_4_bit(weights) and encoding.dtype == np.int8
    if in_nibbles:
        panel = 2 * target.lanes * (1 + (target.registers > 16))
    elif weights.is_constant and weights.array.nbytes > target.cache_bytes:
        # Packed alike for any number of rows, so that plans can share it.
        panel = tiling.usual_panel(target, channels, reserved, extra)
    else:
        panel = 0
    tile = tiling.choose_tile(target, width, channels, reserved, extra, panel).tile
    packed = (pack_nibbles if in_nibbles else pack)(
        builder, weights, product, tile.channels, encoding
    )
    packed = packed.broadcast_to((source.shape[0], *packed.shape[1:]))
    tile = tiling.with_lookahead(tile, packed, height, width)
    scales = (
        None if block_scales is None else pack_block_scales(weights, block_scales, tile.channels)
    )
    gemm = Gemm(product, tile, window, packed, start, encoding.zero_point, scales, wanted_rows)
    with builder.epilogue(store, layer.total) as near:
        builder.add(DenseStage(target, source, gemm, near))


def _choose_encoding(
    builder: ScheduleBuilder, weights: View, product: Product, pixels: int
) -> Encoding:
    """As the product takes them, or as bytes that the kernel widens."""
    wide = weights.encoding.stored_as(product.weights)
    growth = weights.array.size * (wide.dtype.itemsize - 1)
    can_stay = growth > 0 and weights.is_constant and weights.array.itemsize == 1
    if can_stay and (pixels < _FEW_PIXELS or _is_4_bit(weights) or not builder.spend(growth)):
        return weights.encoding.stored_as(np.int8)
    return wide


def _less_zero_point(layer: Layer, zero_point: int) -> View:
    """The start of the sums, less what the input's zero point adds to each. It may wrap."""
    weights = layer.weights.array.reshape(*layer.weights.shape[-4:])
    sums = weights.sum((1, 2, 3), np.int64) - layer.weights.encoding.zero_point * weights[0].size
    start = (layer.start.array if layer.start else 0) - sums * zero_point
    return View.constant(start.astype(np.int32))


def _spectral(
    builder: ScheduleBuilder,
    source: View,
    window: Window,
    layer: Layer,
    store: Store,
    *,
    is_guarded: bool,
) -> SpectralFilter | None:
    """The layer for Winograd's method, if that is allowed and pays.

    With the byte product it would not pay, since spectra are wider than bytes.
    """
    product, is_whole = layer.product, layer.product is PAIR_PRODUCT
    is_exact = is_whole and source.encoding.most_steps < 256 and layer.weights.array.itemsize == 1
    is_allowed = is_exact or product is products.FLOAT_PRODUCT
    is_plain = all(axis[1:4] == (winograd.TAPS, 1, 1) for axis in window)
    if not (is_allowed and is_plain and layer.is_constant and layer.start):
        return None
    target, (_, height, width, outputs) = builder.target, store.destination.shape
    sides = tiling.rank_winograd(target, product, height, width, source.shape[3], outputs)
    weights = layer.weights
    if is_guarded:
        sides = winograd_guard.sides_for(weights, sides)
    for side in sides:
        method = winograd.transforms(side, whole=is_whole)
        limit = 2 ** (31 - method.lost_bits)
        if is_whole and largest_sums(source, weights, limit).max() >= limit:
            continue
        squares = math.prod(-(-size // side) for size in (height, width))
        choose_tile = partial(tiling.choose_tile, target, squares, outputs, product.temporaries)
        tile = choose_tile().tile
        channel_bytes = method.points * source.shape[3] * product.weights.itemsize
        growth = outputs * channel_bytes - (0 if is_guarded else weights.array.nbytes)
        # Smaller squares gain more for each byte, so larger ones must leave enough for others.
        if builder.spend(growth, leaving=2 * growth * (side > sides[-1])):
            packed = _pack_spectra(builder, layer, method, tile.channels)
            return SpectralFilter(method, product, tile, packed, layer.start)
        # With no room for its spectra, an integer filter is transformed at the run, in the cache.
        vectors = int(_SPECTRA_SHARE * target.cache_bytes) // (channel_bytes * target.lanes)
        if is_whole and vectors:
            tile = choose_tile(panel=min(tile.channels, vectors * target.lanes)).tile
            packed = pack(
                builder, weights, product, tile.channels, weights.encoding.stored_as(np.int8)
            )
            return SpectralFilter(method, product, tile, packed, layer.start)
    return None


def _pack_spectra(
    builder: ScheduleBuilder, layer: Layer, method: winograd.Transforms, panel: int
) -> View:
    product, weights = layer.product, layer.weights

    def make() -> View:
        steps = weights.array.astype(np.float32) - weights.encoding.zero_point
        spectra = View.constant(method.of_filter(steps)[:, :, np.newaxis, np.newaxis])
        return pack(builder, spectra, product, panel, Encoding(product.weights))

    return shared(weights, (repr(method), product, panel), make)
