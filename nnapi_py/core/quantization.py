"""What quantised integers mean. The reference and the JIT share these rules."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from nnapi_py.core.codes import FuseCode, OperandCode
from nnapi_py.core.fixed_point import Multiplier, quantize_multiplier
from nnapi_py.core.types import Array, OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS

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
    if operand.blocks:
        return operand.blocks.scales.astype(np.float32).repeat(operand.blocks.size, -1)
    if operand.channels:
        return _along_channels(np.array(operand.channels.scales, np.float32), operand)
    return np.array(operand.scale, np.float32)


def zero_points(operand: OperandType) -> Array | int:
    """The zero point of each element, in a shape that broadcasts against the operand."""
    if operand.channels and operand.channels.zero_points:
        return _along_channels(np.array(operand.channels.zero_points, np.int16), operand)
    return operand.zero_point


def _along_channels(values: Array, operand: OperandType) -> Array:
    axis = operand.channels.axis if operand.channels else 0
    return values.reshape(-1, *[1] * (operand.rank - axis - 1))


def unpack(data: Array, operand: OperandType) -> Array:
    """The stored integers, one in each element of an array of the operand's shape."""
    return WEIGHT_FORMATS[operand.code].unpack(data, operand.dims) if operand.is_packed else data


def unpacked_type(operand: OperandType) -> OperandType:
    """The int8 type of what `unpack` gives, for a packed type that has no scales by block."""
    if operand.channels:
        return replace(operand, code=OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL)
    return replace(operand, code=OperandCode.TENSOR_QUANT8_ASYMM_SIGNED)


def dequantize(data: Array, operand: OperandType) -> Array:
    """The float32 numbers that `data` stands for."""
    real: Array = (unpack(data, operand).astype(np.float32) - zero_points(operand)) * scales(
        operand
    )
    return real


def dequantize_rows(data: Array, operand: OperandType, rows: Array) -> Array:
    """`dequantize(data, operand)[rows]` for weights in a format, without reading the other rows."""
    dims = operand.dims
    length = math.prod(dims[1:])
    places = rows.astype(np.int64)[:, np.newaxis] * length + np.arange(length)
    integers = WEIGHT_FORMATS[operand.code].take(data, places).reshape(len(rows), *dims[1:])
    if blocks := operand.blocks:
        row_scales = blocks.scales[rows].repeat(blocks.size, -1)
    else:
        row_scales = np.broadcast_to(scales(operand), dims)[rows]
    zeros = np.broadcast_to(zero_points(operand), dims)[rows]
    real: Array = (integers - zeros).astype(np.float32) * row_scales
    return real


def quantize(real: Array, operand: OperandType) -> Array:
    """The nearest integers that `operand` can hold. NaN gives the zero point."""
    bounds = np.iinfo(operand.dtype)
    steps = np.clip(real / scales(operand), -(2.0**20), 2.0**20)  # so that infinity rounds
    nearest = round_half_away(np.nan_to_num(steps)) + zero_points(operand)
    return np.asarray(np.clip(nearest, bounds.min, bounds.max)).astype(operand.dtype)


@lru_cache(1024)
def activation_range(activation: FuseCode, operand: OperandType) -> tuple[float, float]:
    """The least and the greatest stored value that a fused activation lets through."""
    if not operand.is_quantized:
        return ACTIVATION_RANGES[activation]
    if operand.channels:  # only QUANTIZE gives such a result, and it has no activation
        return np.iinfo(operand.dtype).min, np.iinfo(operand.dtype).max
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
