"""The cost model: which register tile, and whether Winograd's method pays. Costs are in cycles."""

import functools
from typing import NamedTuple

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import winograd
from nnapi_py.devices.jit.emitters.gemm import RegisterTile, most_pixels
from nnapi_py.devices.jit.emitters.kernel import even_tiles
from nnapi_py.devices.jit.emitters.products import WORD_BYTES, Product
from nnapi_py.devices.jit.expressions.views import View

CACHE_LINE = 64
_PRODUCTS_PER_CYCLE = 2
_PRODUCT_LATENCY = 4
# Loads do not fully hide behind products, and those of weights often miss the first cache.
_BROADCAST_COST, _WEIGHTS_COST, _LOOP_COST = 0.1, 0.15, 0.3
# Weights that fit no core's own cache arrive at about this rate.
_STREAMED_BYTES_PER_CYCLE = 8
# For each vector of each point, on the way in or out.
_TRANSFORM_COST = 3
_MAX_PANEL_VECTORS = 8
_MAX_LOOKAHEAD_PASSES = 64
_MANY_PIXELS = 840  # which tiles of most lengths divide


class TileChoice(NamedTuple):
    """A tile, and its cost for one word of depth over a row of pixels."""

    cost: float
    tile: RegisterTile


@functools.lru_cache(1024)
def choose_tile(
    target: Target, width: int, channels: int, reserved: int, extra: int = 0, panel: int = 0
) -> TileChoice:
    """The quickest tile for rows of `width` pixels, with `panel` channels if that is given.

    It leaves `reserved` registers alone, and sums `extra` vectors besides those of its panel.
    """
    needed = -(-channels // target.lanes)

    def pixels(vectors: int) -> int:
        return min(most_pixels(target, vectors + extra, reserved), width)

    def cost(vectors: int) -> float:
        tiles = even_tiles(width, pixels(vectors)) if vectors else ()
        return sum(count * _step_cost(length, vectors + extra) for length, count in tiles)

    sizes = range(1, min(needed, _MAX_PANEL_VECTORS) + 1)
    return min(
        TileChoice(
            needed // size * cost(size) + cost(needed % size),
            RegisterTile(pixels(size), size * target.lanes),
        )
        for size in ([panel // target.lanes] if panel else sizes)
        if pixels(size) > 0
    )


def usual_panel(target: Target, channels: int, reserved: int, extra: int) -> int:
    """The channels in a panel that serves any number of pixels well."""
    return choose_tile(target, _MANY_PIXELS, channels, reserved, extra).tile.channels


def _step_cost(pixels: int, vectors: int) -> float:
    busiest = max(pixels * vectors, pixels + 2 * vectors) / _PRODUCTS_PER_CYCLE
    overhead = pixels * _BROADCAST_COST + vectors * _WEIGHTS_COST + _LOOP_COST
    return max(busiest, _PRODUCT_LATENCY + 1) + overhead


def with_lookahead(tile: RegisterTile, weights: View, rows: int, width: int) -> RegisterTile:
    """Fetches the next panel while this one is in use, where few pixels share the wait for it."""
    passes = rows * -(-width // tile.pixels)
    if not (weights.is_constant and 1 < passes <= _MAX_LOOKAHEAD_PASSES):
        return tile
    word_bytes = weights[0, 0, 0, 0, 0].array.nbytes
    return tile._replace(lookahead=min(-(-word_bytes // passes), CACHE_LINE))


def choose_row_length(target: Target, pixels: int, channels: int, product: Product) -> int:
    """How to cut into rows some pixels that have no neighbours, as those of a matrix."""

    def cost(width: int) -> float:
        return choose_tile(target, width, channels, product.temporaries).cost / width

    short = [width for width in range(1, 2 * target.registers) if pixels % width == 0]
    best = min(short, key=cost)
    return best if cost(best) <= 1.1 * cost(pixels) else pixels


def rank_winograd(
    target: Target, product: Product, height: int, width: int, inputs: int, outputs: int
) -> list[int]:
    """The sides of the squares that beat a direct 3x3 convolution, the best first."""
    words = -(-inputs // product.depth)

    def cost(side: int) -> float:
        points = (side + winograd.TAPS - 1) ** 2
        squares = -(-height // side) * -(-width // side)
        steps = choose_tile(target, squares, outputs, product.temporaries).cost
        products = points * words * steps * product.cycles * _PRODUCTS_PER_CYCLE
        streaming = points * words * outputs * WORD_BYTES / _STREAMED_BYTES_PER_CYCLE
        vectors = -(-words // target.lanes) + -(-outputs // target.lanes)
        transforms = _TRANSFORM_COST * points * squares * vectors * (side > 1)
        return max(products, streaming) + streaming / 4 + transforms

    # Squares of one output cost what the direct method does.
    return sorted((side for side in winograd.SIDES if cost(side) < 0.85 * cost(1)), key=cost)
