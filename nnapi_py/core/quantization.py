"""What quantised integers mean. The reference and the JIT share these rules."""

import math
from functools import lru_cache

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.types import Array, OperandType

ACTIVATION_RANGES = {
    FuseCode.NONE: (-math.inf, math.inf),
    FuseCode.RELU: (0.0, math.inf),
    FuseCode.RELU1: (-1.0, 1.0),
    FuseCode.RELU6: (0.0, 6.0),
}


def round_half_away(real: Array) -> Array:
    """C's round(); numpy's takes ties to the even side."""
    whole: Array = np.trunc(real)
    rounded: Array = whole + np.trunc(2 * (real - whole))
    return rounded


def scales(operand: OperandType) -> Array:
    """The scale of each element, in a shape that broadcasts against the operand."""
    if operand.channels is None:
        return np.array(operand.scale, np.float32)
    axis, values = operand.channels
    return np.array(values, np.float32).reshape(-1, *[1] * (operand.rank - axis - 1))


def dequantize(data: Array, operand: OperandType) -> Array:
    """The float32 numbers that `data` stands for."""
    real: Array = (data.astype(np.float32) - operand.zero_point) * scales(operand)
    return real


def quantize(real: Array, operand: OperandType) -> Array:
    """The nearest integers that `operand` can hold."""
    bounds = np.iinfo(operand.dtype)
    steps = np.clip(real / scales(operand), -(2.0**20), 2.0**20)  # so that infinity rounds
    nearest = round_half_away(steps) + operand.zero_point
    return np.asarray(np.clip(nearest, bounds.min, bounds.max)).astype(operand.dtype)


@lru_cache(1024)
def activation_range(activation: FuseCode, operand: OperandType) -> tuple[float, float]:
    """The least and the greatest stored value that a fused activation lets through."""
    if not operand.is_quantized:
        return ACTIVATION_RANGES[activation]
    low, high = quantize(np.array(ACTIVATION_RANGES[activation], np.float32), operand)
    return int(low), int(high)
