"""From the fields of ANeuralNetworksOperandType to an OperandType, with Android's checks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.limits import MAX_RANK, MAX_TENSOR_BYTES
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.text import counted
from nnapi_py.core.types import ELEMENTS, ChannelScales, OperandType
from nnapi_py.runtime import extensions

_CODES = {
    code.value: code
    for code, element in ELEMENTS.items()
    if element.level < BEYOND_NNAPI and code is not OperandCode.EXTENSION
}
# These need a scale above 0, and a zero point within the bounds.
_ZERO_POINTS = {
    OperandCode.TENSOR_QUANT8_ASYMM: (0, 255),
    OperandCode.TENSOR_QUANT8_ASYMM_SIGNED: (-128, 127),
    OperandCode.TENSOR_QUANT16_ASYMM: (0, 65535),
    OperandCode.TENSOR_QUANT8_SYMM: (0, 0),
    OperandCode.TENSOR_QUANT16_SYMM: (0, 0),
}
_FREELY_SCALED = {OperandCode.TENSOR_INT32, OperandCode.OEM_SCALAR, OperandCode.TENSOR_OEM_BYTE}


def read_dimensions(dimensions: Sequence[int]) -> Dims:
    """A caller's array, which is not touched if it claims an absurd length."""
    if len(dimensions) > MAX_RANK:
        raise BadDataError(f"the rank is {len(dimensions)}; the limit is {MAX_RANK}")
    return tuple(dimensions)


def as_shape(dimensions: Dims) -> Shape:
    """In the C API a dimension of 0 is unknown, and so is the rank of a tensor with none."""
    return tuple([size or None for size in dimensions]) or None


def as_dimensions(shape: Shape) -> Dims:
    """The reverse of `as_shape`."""
    return tuple([size or 0 for size in shape or ()])


@lru_cache(4096)
def make_type(code: int, dimensions: Dims, scale: float, zero_point: int) -> OperandType:
    """The type that these fields describe, if `addOperand` accepts it."""
    if code in _CODES:
        made = OperandType(_CODES[code], (), scale, zero_point)
    else:
        extension = extensions.operand_type(code)
        made = OperandType(OperandCode.EXTENSION, (), scale, zero_point, extension=extension)
    if made.is_tensor:
        made = made.with_shape(as_shape(dimensions))
    elif dimensions:
        given = counted(len(dimensions), "dimension")
        raise BadDataError(f"the scalar type {made.code.name} was given {given}; expected none")
    check_size(made)
    _check_quantization(made)
    return made


def check_size(type: OperandType) -> None:
    """Refuse a type whose known dimensions alone make it too large."""
    size = math.prod(filter(None, type.shape or ())) * type.dtype.itemsize
    if size > MAX_TENSOR_BYTES:
        raise BadDataError(f"{type} takes {size} bytes; the limit is {MAX_TENSOR_BYTES}")


def _check_quantization(type: OperandType) -> None:
    if type.code in _FREELY_SCALED:
        return
    is_scaled = type.code in _ZERO_POINTS
    if not (type.scale > 0 if is_scaled else type.scale == 0):
        expected = "above 0" if is_scaled else "0"
        raise BadDataError(f"{type.code.name} has scale {type.scale:.7g}; expected {expected}")
    low, high = _ZERO_POINTS.get(type.code, (0, 0))
    if not low <= type.zero_point <= high:
        expected = f"{low} to {high}" if high else "0"
        found = f"{type.code.name} has zero point {type.zero_point}"
        raise BadDataError(f"{found}; expected {expected}")


def with_channel_scales(type: OperandType, axis: int, scales: Sequence[float]) -> OperandType:
    """A per-channel type, given its scales."""
    if type.code is not OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL:
        raise BadDataError(f"it is {type}; expected TENSOR_QUANT8_SYMM_PER_CHANNEL")
    dimensions = as_dimensions(type.shape)
    if axis >= len(dimensions):
        raise BadDataError(f"the channel dimension is {axis}; expected a dimension of {type}")
    if not scales or len(scales) != dimensions[axis]:
        expected = f"one for each index of dimension {axis} of {type}"
        raise BadDataError(f"it was given {counted(len(scales), 'scale')}; expected {expected}")
    values = tuple(scales)
    for position in np.flatnonzero(~np.greater(values, 0)):
        raise BadDataError(f"scale {position} is {values[position]:.7g}; expected above 0")
    return replace(type, channels=ChannelScales(axis, values))
