"""Proposes shapes, with the sizes at which vector loops, tiles and borders go wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence

from nnapi_py.core.codes import Layout
from nnapi_py.core.shapes import Dims, from_nhwc
from nnapi_py.declare.vectors import with_axis
from nnapi_py.testing.generation.dice import Dice

_LEAST_FEATURE_MAP = 2000


def size(dice: Dice) -> int:
    """Return a small size, one at or beside a power of two, or any other."""
    power = 2 ** dice.pick(2, 3, 3, 4, 4, 5, 5, 6, dice.randint(6, 10))
    beside = power + dice.pick(-1, 1)
    return dice.pick(
        1, 2, 3, dice.randint(2, 7), dice.randint(2, 20), dice.randint(9, 70), power, beside
    )


def within(dice: Dice, dims: Sequence[int], most: int) -> Dims:
    """Return `dims`, with some sizes cut so that there are `most` elements at most."""
    cut = list(dims)
    while math.prod(cut) > most:
        axis = dice.choice([axis for axis, length in enumerate(cut) if length > 1])
        cut[axis] = dice.randint((cut[axis] + 2) // 3, (cut[axis] + 1) // 2)
    return tuple(cut)


def stretched(dice: Dice, dims: Dims, most: int) -> Dims:
    """Return `dims` with one axis, most often the last, so long that there are near `most`."""
    if not dims:
        return dims
    axis = dice.pick(len(dims) - 1, dice.randrange(len(dims)))
    longest = most * dims[axis] // math.prod(dims)
    return with_axis(dims, axis, dice.randint(-(-longest // 2), longest or 1) or 1)


def any_shape(dice: Dice, ranks: Sequence[int], most: int) -> Dims:
    """Return a shape of one of these ranks."""
    rank = dice.choice(ranks)
    outer = [dice.pick(1, 2, 3, *[size(dice)] * 3) for _ in range(rank - 1)]
    return within(dice, [*outer, size(dice)][:rank], most)


def image(dice: Dice, layout: Layout, most: int) -> Dims:
    """Return the shape of a batch of images."""
    height, width = (dice.randint(1, dice.pick(4, 9, 12, 20, 36)) for _ in range(2))
    batch = dice.pick(1, 1, 1, 1, 2, 2, 3, dice.pick(4, 4, 6, 8, 9))
    dims = batch, height, dice.pick(height, width, width), size(dice)
    return from_nhwc(within(dice, dims, most), layout)


def feature_map(dice: Dice, most: int) -> Dims:
    """Return the shape of an image inside a usual network."""
    side = dice.randint(5, 20)
    dims = 1, side, dice.pick(side, dice.randint(5, 20)), usual_depth(dice)
    return within(dice, dims, max(most, _LEAST_FEATURE_MAP))


def usual_depth(dice: Dice) -> int:
    """Return a number of channels as networks have them."""
    return dice.pick(3, 4, 8, 16, 16, 24, 32, 32, 48, 64, dice.randint(8, 70))


def broadcastable(dice: Dice, dims: Dims) -> Dims:
    """Return a shape that broadcasts with `dims`, either way."""
    mixed = [dice.pick(1, 2, 3) if length == 1 else dice.pick(length, 1) for length in dims]
    shorter = tuple(mixed[dice.randrange(len(dims) or 1) :])
    return dice.pick(tuple(mixed), shorter, dims[-1:], (1,), (dice.randint(1, 3), *mixed))


def factors(dice: Dice, count: int) -> Dims:
    """Return a shape with `count` elements."""
    dims = []
    for _ in range(dice.randint(0, 3)):
        dims.append(dice.divisor(count, 64))
        count //= dims[-1]
    dims.insert(dice.randint(0, len(dims)), count)
    return tuple(dims)
