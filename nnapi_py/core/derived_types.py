"""Operand types that stand in for a declared one."""

from dataclasses import replace

from nnapi_py.core.types import Interface, OperandType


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
