"""From a dtype, a shape and a quantisation, as users give them, to an operand type."""

import math
import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nnapi_py.api.arrays import numbers
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_RANK, MAX_TENSOR_BYTES
from nnapi_py.core.shapes import Shape
from nnapi_py.core.text import one_of
from nnapi_py.core.types import ELEMENTS, ChannelScales, OperandType
from nnapi_py.declare import dtypes

_QUANTIZED = (*dtypes.QUANT8S, dtypes.QUANT16, dtypes.QUANT16_SYMM)
_CODES = {
    ELEMENTS[code].dtype.name: code
    for code in (*dtypes.FLOATS, *_QUANTIZED, *dtypes.INTEGERS, dtypes.BOOL8, dtypes.COMPLEX64)
} | {"int8 symmetric": dtypes.QUANT8_SYMM}
_SYMMETRIC = (dtypes.QUANT8_SYMM, dtypes.QUANT16_SYMM)


def code_of(dtype: DTypeLike) -> OperandCode:
    """The operand code of a tensor of this dtype."""
    try:
        name = dtype if isinstance(dtype, str) and dtype in _CODES else np.dtype(dtype).name
        return _CODES[name]
    except (TypeError, KeyError):
        name = getattr(dtype, "__name__", str(dtype))
        raise BadDataError(f"the dtype is {name}; expected {one_of(_CODES)}") from None


def checked_shape(shape: Sequence[int | None] | None, code: OperandCode) -> Shape:
    """`shape` as a tuple, if a tensor can have it."""
    if shape is None:
        return None
    wrong = f"the shape is {shape!r}; expected"
    try:
        sizes = tuple(None if size is None else operator.index(size) for size in shape)
    except TypeError:
        raise BadDataError(f"{wrong} a sequence of integers") from None
    known = [size for size in sizes if size is not None]
    if min(known, default=0) < 0:
        raise BadDataError(f"{wrong} no negative size, and None for an unknown one")
    if len(sizes) > MAX_RANK or math.prod(known) * ELEMENTS[code].dtype.itemsize > MAX_TENSOR_BYTES:
        raise BadDataError(f"{wrong} {MAX_RANK} dimensions and {MAX_TENSOR_BYTES} bytes at most")
    return sizes


def declare(
    code: OperandCode, shape: Shape, scale: ArrayLike | None, zero_point: int = 0, axis: int = 0
) -> OperandType:
    """A checked type. A list of scales runs along `axis`; with none, integers count in ones."""
    dtype, is_quantized = ELEMENTS[code].dtype, ELEMENTS[code].is_quantized
    if scale is None and not zero_point:
        return OperandType(code, shape, float(is_quantized))
    if dtype.kind not in "iu":
        raise BadDataError(f"{dtype} has no scale or zero point; expected an integer dtype")
    with np.errstate(all="ignore"):
        scales = numbers(1 if scale is None else scale).real.astype(np.float32)
    if not np.all((scales > 0) & np.isfinite(scales)):
        raise BadDataError(f"the scale is {scales}; expected a finite number above 0")

    has_zero_point = is_quantized and code not in _SYMMETRIC and not scales.ndim
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if has_zero_point else (0, 0)
    if not (isinstance(zero_point, int | np.integer) and low <= zero_point <= high):
        allowed = f"an integer from {low} to {high}" if has_zero_point else "0"
        raise BadDataError(f"the zero point is {zero_point!r}; expected {allowed}")
    if not scales.ndim:
        return OperandType(code, shape, float(scales), int(zero_point))

    rank = len(shape or ())
    if not (shape and dtype == np.int8 and -rank <= axis < rank and scales.shape == (shape[axis],)):
        raise BadDataError(
            f"there are {scales.size} scales for {dtype}{list(shape or ())}; expected one, or"
            f" int8 with one for each index along axis {axis}"
        )
    channels = ChannelScales(axis % rank, tuple(scales.tolist()))
    return OperandType(dtypes.PER_CHANNEL, shape, channels=channels)
