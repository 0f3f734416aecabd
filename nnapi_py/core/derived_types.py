"""Operand types that stand in for a declared one."""

from dataclasses import replace

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.types import ELEMENTS, Interface, OperandType


def android_type(declared: OperandType) -> OperandType:
    """Return the type as Android takes it: a tensor of rank 0 gets the shape [1]."""
    if declared.interface:
        sides = (tuple(map(android_type, side)) for side in declared.interface)
        return replace(declared, interface=Interface(*sides))
    return declared.with_shape((1,)) if declared.is_tensor and declared.shape == () else declared


def sample_type(declared: OperandType) -> OperandType:
    """Return the type with 1 in place of each unknown size."""
    shape = (None,) if declared.shape is None else declared.shape
    return declared.with_shape(tuple(1 if size is None else size for size in shape))


def spanning(code: OperandCode, low: int, high: int) -> OperandType:
    """Return the quantised type whose steps span the real numbers from `low` to `high`."""
    stored = np.iinfo(ELEMENTS[code].dtype)
    if code is OperandCode.TENSOR_QUANT16_SYMM:
        return OperandType(code, None, max(-low, high) / -stored.min)
    scale = (high - low) / 2**stored.bits
    return OperandType(code, None, scale, min(stored.min - round(low / scale), stored.max))
