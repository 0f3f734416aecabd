"""Proposes the values of parameters. One with no entry in the table goes by its type."""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import EnumType
from typing import Any, TypeAlias

import numpy as np

from nnapi_py.core.codes import OperandCode, PaddingCode
from nnapi_py.core.shapes import from_nhwc
from nnapi_py.core.types import ELEMENTS, Array
from nnapi_py.declare.slots import Slot
from nnapi_py.ops.window import Edges, ImageOp
from nnapi_py.testing.generation import shapes
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.site import Site

_Proposal: TypeAlias = Callable[[Dice, Site], Any]


def _axis(dice: Dice, site: Site) -> int:
    rank = len(site.dims)
    return dice.pick(dice.randint(0, rank), dice.randint(0, rank), dice.randint(-rank - 1, -1))


def _axes(dice: Dice, site: Site) -> list[int]:
    rank = len(site.dims)
    order = dice.sample(range(rank), rank)
    ones = [axis for axis in order if site.dims[axis] == 1]
    some = order[: dice.randint(1, rank or 1)]
    inner = [*range(1, rank - 1)]
    axes = dice.pick(order, order, order[:1], some, sorted(some), dice.pick(ones, inner, some * 2))
    from_back = dice.pick(0, 0, 0, 0.5)
    return [axis - rank * dice.chance(from_back) for axis in axes]


def _shape(dice: Dice, site: Site) -> list[int]:
    same_size = list(shapes.factors(dice, math.prod(site.dims)))
    if dice.chance(0.3):
        same_size[dice.randrange(len(same_size))] = -1
    larger = [dice.randint(1, 4) if size == 1 else size for size in dice.pick((), (1,)) + site.dims]
    return dice.pick(same_size, larger, list(shapes.any_shape(dice, range(1, 5), site.most)))


def _margins(dice: Dice, site: Site) -> list[list[int]]:
    count = len(site.parameters.get("block shape", site.dims))
    most = dice.pick(1, 1, 2, 3, 6)
    pairs = [[dice.randint(0, most), dice.randint(0, most)] for _ in range(count)]
    # Models pad the height and width alone, and compilers fold that into the next operation.
    if count == 4 and dice.chance(0.5):
        pairs[0] = pairs[dice.pick(3, 3, 1)] = [0, 0]
    if 0 < count == len(site.dims) and dice.chance(
        0.5
    ):  # a mirror image is no larger than the input
        pairs = np.minimum(pairs, np.reshape(site.dims, (-1, 1)) - dice.pick(0, 1)).tolist()
    return [dice.pick(pair, pair, pair, [0, 0]) for pair in pairs]


def _begin(dice: Dice, site: Site) -> list[int]:
    lowest = dice.pick(0, 0, -1)
    return [dice.pick(0, dice.randrange(lowest * size, size)) for size in site.dims]


def _end(dice: Dice, site: Site) -> list[int]:
    ends = []
    for begin, size, stride in zip(
        site.parameters["begin"], site.dims, site.parameters["strides"], strict=True
    ):
        reach = dice.pick(1, size, dice.randint(1, size))
        end = begin % size + (reach if stride > 0 else -reach)
        ends.append(end - size if end < 0 or (end < size and dice.chance(0.2)) else end)
    return ends


def _size(dice: Dice, site: Site) -> list[int]:
    if "begin" not in site.parameters:
        return [dice.randint(1, 20), dice.randint(1, 20)]
    rests = [size - begin for size, begin in zip(site.dims, site.parameters["begin"], strict=True)]
    return [dice.pick(-1, rest, dice.randint(1, rest)) for rest in rests]


def _mask(dice: Dice, site: Site) -> int:
    rank = len(site.dims)
    return dice.pick(0, 0, 1 << dice.randrange(rank or 1), dice.getrandbits(rank))


def _sizes(dice: Dice, site: Site) -> list[int]:
    if "axis" not in site.parameters:
        return [dice.randint(1, size) for size in site.dims]
    cuts = sorted({0, site.length, *(dice.randint(0, site.length) for _ in range(3))})
    parts: list[int] = np.diff(cuts).tolist()
    if dice.chance(0.3):
        parts[dice.randrange(len(parts))] = -1
    return parts


def _output_shape(dice: Dice, site: Site) -> list[int]:
    if "stride" in site.parameters:  # of a volume, whose input the declaration then corrects
        return [*site.dims[:1], *(dice.randint(1, 9) for _ in site.taps_3d), site.units]
    batch, *area, _ = site.image
    strides = site.parameters["stride height"], site.parameters["stride width"]
    is_same = site.parameters["padding"] == PaddingCode.SAME
    height, width = (
        size * stride - dice.randrange(stride) if is_same else (size - 1) * stride + taps
        for size, stride, taps in zip(area, strides, site.taps, strict=True)
    )
    return list(from_nhwc((batch, height, width, site.units), site.layout))


def _side(member: str, axis: int) -> _Proposal:
    """A window's side, or an image's new one: as a number of pixels, or as a factor."""

    def propose(dice: Dice, site: Site) -> float:
        side = site.image[axis]
        pixels = dice.pick(1, 2, 2, 3, 3, side, 2 * side, dice.randint(1, 9), dice.randint(1, 30))
        return dice.pick(pixels, site.parameters.get(member, pixels))

    return propose


def _pair(role: str, *choices: int) -> dict[str, _Proposal]:
    """A width and a height, which are often the same."""
    return {
        f"{role} width": lambda dice, _: dice.choice(choices),
        f"{role} height": lambda dice, site: dice.pick(
            site.parameters[f"{role} width"], dice.choice(choices)
        ),
    }


def _groups(dice: Dice, site: Site) -> int:
    return dice.divisor(site.image[3] if issubclass(site.kind, ImageOp) else site.length)


_EDGES = [f"padding {edge}" for edge in Edges._fields]
_BY_ROLE: dict[str, _Proposal] = {
    "axis": _axis,
    "axes": _axes,
    "shape": _shape,
    "paddings": _margins,
    "crops": _margins,
    "begin": _begin,
    "end": _end,
    "size": _size,
    "sizes": _sizes,
    "strides": lambda dice, site: [dice.pick(1, 1, 1, 1, 2, 2, 3, -1, -2) for _ in site.dims],
    **dict.fromkeys(
        ("stride", "dilation"), lambda dice, site: [dice.pick(1, 1, 2, 3) for _ in site.dims[2:]]
    ),
    "multiples": lambda dice, site: [dice.pick(1, 1, 2, 3) for _ in site.dims],
    "seeds": lambda dice, _: [dice.randint(1, 99), dice.randint(1, 99)],
    **dict.fromkeys(("value", "hidden zero point"), lambda dice, _: dice.randint(-128, 255)),
    "item size": lambda dice, _: dice.pick(1, 2, 4, 8, 16),
    # Slices of rows, as models have them.
    **dict.fromkeys(("collapsed axes", "indexed axes"), lambda dice, _: [0]),
    "window axes": lambda _, site: [*range(1, len(site.dims))],
    "vector axis": lambda dice, _: 1,
    "block shape": lambda dice, _: [dice.pick(1, 2, 2, 3) for _ in range(dice.pick(2, 2, 2, 1))],
    "block size": lambda dice, _: dice.pick(1, 2, 2, 2, 2, 3, 3, 4),
    "fft length": lambda dice, _: [2 ** dice.randint(0, 4), 2 ** dice.randint(1, 5)],
    "output shape": _output_shape,
    "groups": _groups,
    "count": lambda dice, site: dice.pick(site.tensor_count, *[dice.divisor(site.length, 8)] * 3),
    "k": lambda dice, site: dice.pick(1, site.length, *[dice.randint(1, site.length)] * 3),
    "multiplier": lambda dice, _: dice.pick(1, 1, 1, 2, 3, 4),
    "batch dims": lambda dice, _: dice.pick(0, 1, 1, 2, -1),
    "size width": _side("", 2),
    "size height": _side("size width", 1),
    **_pair("stride", 1, 1, 1, 2, 2, 3, 4),
    **_pair("dilation", 1, 1, 2, 2, 3),
    **dict.fromkeys(_EDGES, lambda dice, _: dice.pick(0, 0, 1, 1, 1, 2, 3)),
    **dict.fromkeys(
        (f"{mask} mask" for mask in ("begin", "end", "shrink axis", "ellipsis", "new axis")), _mask
    ),
}
_USUAL_BY_ROLE: dict[str, _Proposal] = {
    "axis": lambda dice, site: dice.pick(-1, len(site.dims) - 1),
    "axes": lambda dice, site: dice.pick([1, 2], [-1], [0, 3, 1, 2], [0, 2, 3, 1]),
    "paddings": lambda dice, _: [[0, 0], *[dice.pick([1, 1], [0, 1], [2, 2])] * 2, [0, 0]],
    "padding": lambda dice, _: dice.pick(*[PaddingCode.SAME] * 3, PaddingCode.VALID),
    "multiplier": lambda dice, _: 1,
    "stride width": lambda dice, _: dice.pick(1, 1, 2),
    "stride height": lambda _, site: site.parameters["stride width"],
    "size height": lambda _, site: site.parameters["size width"],
    **dict.fromkeys(("dilation width", "dilation height"), lambda dice, _: 1),
    **dict.fromkeys(_EDGES, lambda _, site: site.taps[0] // 2),
}
# The parameters that the proposals of others read.
FIRST = ("layout", "axis", "padding", "stride width", "stride height", "stride", "strides")


def propose(dice: Dice, site: Site, slot: Slot, code: OperandCode) -> Array:
    """Return a value for the parameter in `slot`, and note it in `site`."""
    assert slot.parameter is not None
    dtype = ELEMENTS[code].dtype
    default = getattr(site.kind, slot.parameter.field, None)
    if slot.parameter.only is not None:
        value = slot.parameter.only
    elif site.is_usual and slot.role in _USUAL_BY_ROLE and dice.chance(0.9):
        value = _USUAL_BY_ROLE[slot.role](dice, site)
    elif isinstance(slot.parameter.parse, EnumType):
        members: list[int] = list(slot.parameter.parse)
        value = dice.choice(members + members[:1] * (len(members) > 2) * 2)
    elif dtype.kind == "b" or isinstance(default, bool):
        value = dice.chance(0.5)
    elif dtype.kind == "f":
        value = _real(dice, default)
    elif slot.role in _BY_ROLE:
        value = _BY_ROLE[slot.role](dice, site)
    elif ELEMENTS[code].is_tensor and dice.chance(0.7):
        value = [dice.pick(1, 1, 1, 2, 2, 3, dice.randint(-1, 0)) for _ in site.dims]
    else:
        value = dice.pick(0, 1, 2, 3, 4, dice.randint(-9, 12))
    site.parameters[slot.role] = value
    return np.array(value, ndmin=ELEMENTS[code].is_tensor).astype(dtype)


def _real(dice: Dice, default: object) -> float:
    """The default tells the usual magnitude, and 0 that the sign may be either."""
    if not isinstance(default, int | float):
        return dice.pick(0.5, 1, 1.5, 2, dice.uniform(0.3, 3))
    if default == 0:
        return dice.pick(0, 0.25, dice.random(), dice.random(), dice.uniform(-2, 2))
    return default * dice.pick(1, 0.5, 2, dice.uniform(0.2, 2), dice.uniform(0.2, 8))
