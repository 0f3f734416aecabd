"""What quantised integers mean. The reference and the JIT share these rules."""

import math
from functools import lru_cache

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.fixed_point import Multiplier, quantize_multiplier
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
    """The nearest integers that `operand` can hold. NaN gives the zero point."""
    bounds = np.iinfo(operand.dtype)
    steps = np.clip(real / scales(operand), -(2.0**20), 2.0**20)  # so that infinity rounds
    nearest = round_half_away(np.nan_to_num(steps)) + operand.zero_point
    return np.asarray(np.clip(nearest, bounds.min, bounds.max)).astype(operand.dtype)


@lru_cache(1024)
def activation_range(activation: FuseCode, operand: OperandType) -> tuple[float, float]:
    """The least and the greatest stored value that a fused activation lets through."""
    if not operand.is_quantized:
        return ACTIVATION_RANGES[activation]
    low, high = quantize(np.array(ACTIVATION_RANGES[activation], np.float32), operand)
    return int(low), int(high)


def layer_multiplier(x: OperandType, weights: OperandType, out: OperandType) -> Multiplier:
    """The factor from a sum of products of `x` and `weights` to steps of `out`, by channel."""
    # Android rounds this product to float32 and TensorFlow Lite does not, which moves about one
    # result in a million by a step. Scales by channel follow the latter, whose models use them.
    precision = np.float32 if weights.channels is None else np.float64
    product = np.multiply(scales(weights).ravel(), x.scale, dtype=precision)
    return quantize_multiplier(product.astype(np.float64) / out.scale)


def mean_multiplier(x: OperandType, out: OperandType, count: int) -> Multiplier:
    """The factor from a sum of `count` steps of `x` to their mean in steps of `out`, as TFLite."""
    mantissa, shift = quantize_multiplier(x.scale / out.scale)
    gain = min(count.bit_length() - 1, 31 + int(shift))
    return Multiplier((mantissa << gain) // count, shift - gain)
