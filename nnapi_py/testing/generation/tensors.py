"""Proposes an operation's tensors: which are omitted, and the shapes and types of the others."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import ELEMENTS, Array, BlockScales, ChannelScales, OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.dtypes import QUANT8_SYMM, QUANT16, QUANT16_SYMM
from nnapi_py.declare.slots import B, Slot, T, W
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.testing.generation import shapes
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.site import Site

# Optional operands whose roles match one of these are omitted together.
_OPTIONAL_GROUPS = tuple(
    map(
        re.compile,
        (
            "to input |input gate|input layer",
            "cell to",
            "projection",
            "projection bias",
            "layer norm",
            "auxiliary",
            "auxiliary.*weights",
        ),
    )
)
_COORDINATES = ("boxes", "anchors", "image sizes")


def omitted(dice: Dice, slots: Sequence[Slot]) -> list[bool]:
    """Return, for each slot, whether to omit its operand."""
    dropped = {group: dice.chance(0.4) for group in _OPTIONAL_GROUPS}

    def is_omitted(role: str) -> bool:
        verdicts = [is_dropped for group, is_dropped in dropped.items() if group.search(role)]
        return any(verdicts) if verdicts else dice.chance(0.2)

    return [slot.optional and is_omitted(slot.role) for slot in slots]


def is_weights(slot: Slot) -> bool:
    """Return whether a slot's elements multiply an input's in long sums."""
    return slot.type == W or slot.role.endswith(("weights", "filter"))


def dims_for(dice: Dice, site: Site, slot: Slot) -> Dims:
    """Return a shape for a tensor beside the main one. The declaration may yet correct it."""
    main = site.dims
    role = slot.role.removeprefix("forward ").removeprefix("backward ")
    if axes := getattr(site.kind, "dimensions", {}).get(role):
        outputs = dice.pick(site.units, shapes.size(dice))
        usual = {"input size": site.length, "output size": outputs}
        return tuple(site.sizes.setdefault(axis, usual.get(axis, site.units)) for axis in axes)
    if role == "filter" and len(main) > 4:
        return *site.taps_3d, *dice.sample([main[-1], site.units], 2)
    if role == "filter":
        groups = site.parameters.get("groups", 1)
        return max(site.units // groups, 1) * groups, *site.taps, site.image[3] // groups
    if role == "seeds":  # each hashes the whole input
        return dice.pick((2,), (dice.randint(1, 4), dice.pick(1, 3, 8, 32)))
    if issubclass(site.kind, Elementwise):
        return dice.pick(main, shapes.broadcastable(dice, main))
    matrix = dice.sample([site.units, dice.choice(main[-2:] or [1])], 2)
    return dice.pick(
        main,
        shapes.any_shape(dice, (1, 2, 2, 3), min(site.most, 200)),
        (site.units, dice.pick(*main[-1:], math.prod(main[1:]))),
        (*dice.pick(main[:-2], main[:-2], shapes.broadcastable(dice, main[:-2])), *matrix),
        (*main[: dice.randint(0, 2)], dice.randint(1, 3)),
        dice.pick((1,), main[:1]),
    )


def type_for(
    dice: Dice, slot: Slot, code: OperandCode, dims: Dims, earlier: Sequence[OperandType]
) -> OperandType:
    """Return a tensor's type with its quantisation. `earlier` are the tensors before it."""
    if slot.type == B and earlier[0].is_quantized:
        return OperandType(code, dims, _rounded(earlier[0].scale * earlier[1].scale))
    if not ELEMENTS[code].is_quantized:
        return OperandType(code, dims)
    if slot.role in _COORDINATES:
        return OperandType(code, dims, 0.125)
    if slot.role.endswith("cell state"):
        return OperandType(code, dims, 2.0 ** -dice.pick(11, dice.randint(9, 15)))
    stored = np.iinfo(ELEMENTS[code].dtype)
    reach = dice.pick(0.5, 1, 1, 2, 4, 8, 8, 16, 128)
    if is_weights(slot):
        reach = 2 / math.sqrt(math.prod(dims[1:]))
    scale = reach / 2 ** (stored.bits - 1)
    if code in WEIGHT_FORMATS:
        return _in_weight_format(dice, slot, code, dims, reach)
    if dice.chance(0.25):
        unit = 2.0 ** (1 - stored.bits)
        return OperandType(code, dims, _rounded(dice.pick(scale, unit)), _middle(code))
    scale *= dice.pick(1, dice.uniform(0.6, 1.4), dice.uniform(0.6, 1.4))
    return OperandType(code, dims, _rounded(scale), zero_point(dice, code))


def _in_weight_format(
    dice: Dice, slot: Slot, code: OperandCode, dims: Dims, reach: float
) -> OperandType:
    """A scale for each channel. Packed integers may also have one in all, or one a block."""
    row = WEIGHT_FORMATS[code]
    require(dims, "a scalar has no channels")

    def scales(*shape: int) -> Array:
        usual = reach / 2 ** (row.bits - 1)
        return dice.arrays.uniform(0.2 * usual, 1.5 * usual, shape).astype(np.float32)

    if row.bits < 8 and dice.chance(0.2):
        return OperandType(code, dims, scales(1).item())
    if row.bits < 8 and len(dims) == 2 and dice.chance(0.5):
        size = dice.pick(dims[1], dice.divisor(dims[1]))
        by_block = scales(dims[0], dims[1] // size).astype(dice.pick(np.float16, np.float32))
        return OperandType(code, dims, blocks=BlockScales(size, by_block))
    axis = dice.pick(0, len(dims) - 1, *[dice.randrange(len(dims))] * (slot.type == T))
    zeros = tuple(zero_point(dice, code) for _ in range(dims[axis] * row.has_zero_points))
    return OperandType(
        code, dims, channels=ChannelScales(axis, tuple(scales(dims[axis]).tolist()), zeros)
    )


def zero_point(dice: Dice, code: OperandCode) -> int:
    """Return a zero point in the middle of a type's range, at an end, or anywhere."""
    if code in (QUANT8_SYMM, QUANT16_SYMM, QUANT16):
        return 0
    stored = np.iinfo(ELEMENTS[code].dtype)
    near = _middle(code) + dice.randint(-30, 30)
    anywhere = dice.randint(stored.min, stored.max)
    return dice.pick(
        _middle(code), near, near, near, anywhere, stored.min, dice.pick(0, stored.max)
    )


def _middle(code: OperandCode) -> int:
    stored = np.iinfo(ELEMENTS[code].dtype)
    return (stored.min + stored.max + 1) // 2


def _rounded(scale: float) -> float:
    return float(np.float32(scale))
