"""The cost model: which register tile, and whether Winograd's method pays. Costs are in cycles."""

import functools
from typing import NamedTuple

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import winograd
from nnapi_py.devices.jit.emitters.gemm import Tile
from nnapi_py.devices.jit.emitters.kernel import even_tiles
from nnapi_py.devices.jit.emitters.products import FLOAT_PRODUCT, WORD_BYTES, Product

CACHE_LINE = 64
_PRODUCTS_PER_CYCLE = 2
_PRODUCT_LATENCY = 4
# Loads do not fully hide behind products, and those of weights often miss the first cache.
_BROADCAST_COST, _WEIGHTS_COST, _LOOP_COST = 0.05, 0.15, 0.3
# Weights that fit no core's own cache arrive at about this rate.
_STREAMED_BYTES_PER_CYCLE = 16
_MAX_PANEL_VECTORS = 8
_MAX_LOOKAHEAD_PASSES = 64


class Choice(NamedTuple):
    """A tile, and its cost for one word of depth over a row of pixels."""

    cost: float
    tile: Tile


@functools.lru_cache(1024)
def choose_tile(target: Target, width: int, channels: int, reserved: int, extra: int = 0) -> Choice:
    """The quickest tile for rows of `width` pixels.

    It leaves `reserved` registers alone, and sums `extra` vectors besides those of its panel.
    """
    needed = -(-channels // target.lanes)
    choices = []
    for vectors in range(1, min(needed, _MAX_PANEL_VECTORS) + 1):
        free = target.registers - reserved - 1 - (vectors + extra)
        if (pixels := min(free // (vectors + extra), width)) < 1:
            break
        panels = (vectors, needed // vectors), (needed % vectors, 1)
        cost = sum(
            count * repeats * _step_cost(length, size + extra)
            for length, count in even_tiles(width, pixels)
            for size, repeats in panels
            if size
        )
        choices.append(Choice(cost, Tile(pixels, vectors * target.lanes)))
    return min(choices)


def _step_cost(pixels: int, vectors: int) -> float:
    busiest = max(pixels * vectors, pixels + 2 * vectors) / _PRODUCTS_PER_CYCLE
    overhead = pixels * _BROADCAST_COST + vectors * _WEIGHTS_COST + _LOOP_COST
    return max(busiest, _PRODUCT_LATENCY + 1) + overhead


def with_lookahead(tile: Tile, rows: int, width: int) -> Tile:
    """Fetches the next panel while this one is in use, where few pixels share the wait for it."""
    passes = rows * -(-width // tile.pixels)
    if not 1 < passes <= _MAX_LOOKAHEAD_PASSES:
        return tile
    return tile._replace(lookahead=min(-(-tile.channels * WORD_BYTES // passes), CACHE_LINE))


def choose_row_length(target: Target, pixels: int, channels: int, product: Product) -> int:
    """How to cut into rows some pixels that have no neighbours, as those of a matrix."""

    def cost(width: int) -> float:
        return choose_tile(target, width, channels, product.temporaries).cost / width

    short = [width for width in range(1, 2 * target.registers) if pixels % width == 0]
    best = min(short, key=cost)
    return best if cost(best) <= 1.1 * cost(pixels) else pixels


def choose_winograd(target: Target, height: int, width: int, inputs: int, outputs: int) -> int:
    """The side of the squares for a 3x3 convolution, or 0 if the direct method is as quick."""

    def cost(side: int) -> float:
        points = (side + winograd.TAPS - 1) ** 2
        rows, columns = -(-height // side), -(-width // side)
        row_cost = choose_tile(target, columns, outputs, FLOAT_PRODUCT.temporaries).cost
        streaming = points * inputs * outputs * WORD_BYTES / _STREAMED_BYTES_PER_CYCLE
        products = max(points * rows * inputs * row_cost, streaming) + streaming / 2
        if side == 1:
            return products
        vectors = -(-inputs // target.lanes) + -(-outputs // target.lanes)
        return products + 5 * points * rows * columns * vectors

    # Squares of one output cost what the direct method does.
    side = min((1, *winograd.POINTS), key=cost)
    return side if cost(side) < 0.85 * cost(1) else 0
