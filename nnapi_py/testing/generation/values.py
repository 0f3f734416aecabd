"""Proposes the elements of tensors. One with no entry in the table goes by its type."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from nnapi_py.core.quantization import quantize
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.slots import ANY, B, Slot
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.window import ImageOp
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.site import Site
from nnapi_py.testing.generation.tensors import is_weights
from nnapi_py.testing.interpreter import slots_read

_Proposal: TypeAlias = Callable[[Dice, Site, Dims], Array]

_IMAGE_SIDE = 24
# Where activations bend, and where rounding has a tie.
_SPECIAL = (0, 0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 3, -3, 6)


def _boxes(dice: Dice, site: Site, dims: Dims) -> Array:
    reach = [_IMAGE_SIDE, _IMAGE_SIDE]
    if issubclass(site.kind, ImageOp):
        strides = site.parameters["width stride"], site.parameters["height stride"]
        reach = [site.image[2] * strides[0], site.image[1] * strides[1]]
    corners = np.sort(dice.arrays.random((-(-math.prod(dims) // 4), 2, 2)), 1) * reach
    return np.resize(np.floor(corners * 8) / 8, dims)


def _indexes(dice: Dice, site: Site, dims: Dims) -> Array:
    count = dice.pick(site.length, site.length, min(site.dims, default=1), dice.randint(1, 9))
    return dice.arrays.integers(0, count, dims)


def _keys(dice: Dice, site: Site, dims: Dims) -> Array:
    return np.reshape(dice.arrays.integers(1, 3, dims).cumsum() - 2, dims)


_BY_ROLE: dict[str, _Proposal] = {
    "boxes": _boxes,
    "anchors": _boxes,
    "image sizes": lambda dice, _, dims: dice.arrays.integers(8, 2 * _IMAGE_SIDE, dims),
    "batch indexes": lambda dice, _, dims: np.sort(
        dice.arrays.integers(0, dice.randint(1, 3), dims)
    ),
    "deltas": lambda dice, _, dims: dice.arrays.uniform(-0.7, 0.7, dims),
    "scores": lambda dice, _, dims: dice.arrays.random(dims),
    "indices": _indexes,
    "lookups": _indexes,
    "keys": _keys,
    # Seeds of 0 ask for other draws in each run.
    "seeds": lambda dice, _, dims: dice.arrays.uniform(1, 100, dims),
}


def has_free_values(slot: Slot) -> bool:
    """Return whether any tensor of the right type suits a slot, such as another's result."""
    return slot.parameter is None and slot.role not in _BY_ROLE


def free_operands(spec: ModelSpec) -> set[int]:
    """Return the operands that may take other values. One that steers a loop may not."""
    slots = slots_read(spec).items()
    return {number for number, slot in slots if has_free_values(slot) and slot.type != ANY}


def propose(dice: Dice, site: Site, slot: Slot, operand: OperandType) -> Array:
    """Return the elements of a tensor."""
    dims, dtype = operand.dims, operand.dtype
    if slot.role in _BY_ROLE:
        real = _BY_ROLE[slot.role](dice, site, dims)
        return np.asarray(quantize(real, operand) if operand.is_quantized else real, dtype)
    values: Array
    if operand.is_packed:
        values = dice.arrays.integers(-128, 128, operand.stored_dims)
    elif dtype.kind == "b":
        values = dice.arrays.random(dims) < dice.pick(0.5, 0.5, 0.5, 0.05, 0.95)
    elif dtype.kind == "c":
        values = _reals(dice, dims) + 1j * _reals(dice, dims)
    elif operand.is_quantized:
        values = _steps(dice, operand)
    elif dtype.kind in "iu":
        most = 5000 if slot.type == B else dice.pick(3, 9, 9, 100, 1000, 2**26)
        least = dice.pick(-most, -most, -most, 0) if dtype.kind == "i" else 0
        values = dice.arrays.integers(least, most, dims, endpoint=True)
    elif is_weights(slot):
        values = dice.arrays.uniform(-2, 2, dims) / math.sqrt(math.prod(dims[1:]))
    else:
        values = _reals(dice, dims)
    return np.asarray(values).astype(dtype)


def _reals(dice: Dice, dims: Dims) -> Array:
    reach = dice.pick(1, 1, 2, 2, 4, 8, 8, dice.pick(0.01, 30, 100))
    values = np.asarray(dice.arrays.uniform(-reach, reach, dims))
    style = dice.random()
    if style < 0.15:
        return np.abs(values) + reach / 16
    if style < 0.2:
        return -np.abs(values)
    if style < 0.35:
        return np.round(values * 2) / 2  # many are equal
    if style < 0.6:
        return np.where(dice.arrays.random(dims) < 0.2, dice.arrays.choice(_SPECIAL, dims), values)
    return values


def _steps(dice: Dice, operand: OperandType) -> Array:
    stored, dims = np.iinfo(operand.dtype), operand.dims
    # Symmetric weights leave out the least value, and kernels count on that.
    low = stored.min + (operand.code.name.startswith("TENSOR_QUANT8_SYMM"))
    values = dice.arrays.integers(low, stored.max, dims, endpoint=True)
    style = dice.random()
    if style < 0.15:
        return np.clip(values % 9 - 4 + operand.zero_point, low, stored.max)
    if style < 0.25:
        return np.maximum(values, min(operand.zero_point + 1, stored.max))
    if style < 0.45:
        ends = dice.arrays.choice([low, stored.max, operand.zero_point], dims)
        return np.where(dice.arrays.random(dims) < dice.pick(0.2, 0.9), ends, values)
    return values
