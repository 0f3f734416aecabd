"""Normalisations."""

import math

import numpy as np

from nnapi_py.core.fixed_point import inverse_square_root, multiply_by_quantized_multiplier
from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import centered
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.tape import NO_RECORDING
from nnapi_py.kernels.window import reduce_along
from nnapi_py.kernels.wrappers import channels_last, through_float
from nnapi_py.ops.normalization import (
    LEAST_LENGTH,
    UNIT_STEPS,
    InstanceNormalization,
    L2Normalization,
    LocalResponseNormalization,
)
from nnapi_py.ops.window import Axis


@kernel(L2Normalization)
def l2_normalization(op: L2Normalization, x: TypedArray, out: TypedArray) -> Array:
    values = centered(x.data, x.type.zero_point, np.int64 if x.type.is_quantized else np.float32)
    squares = np.square(values).sum(op.axis, keepdims=True)
    if not x.type.is_quantized:
        unit: Array = values / np.maximum(np.sqrt(squares), LEAST_LENGTH)
        return unit
    inverse = inverse_square_root(squares)
    if x.data.dtype == np.int8 and op.axis in (-1, x.data.ndim - 1):
        # Here Android scales up after the product and not before it, which rounds otherwise.
        inverse = inverse._replace(shift=inverse.shift + int(math.log2(UNIT_STEPS)))
    else:
        values *= UNIT_STEPS
    steps = multiply_by_quantized_multiplier(values, inverse)
    stored: Array = steps.clip(-UNIT_STEPS, UNIT_STEPS - 1) + out.type.zero_point
    return stored


@kernel(LocalResponseNormalization)
@through_float
def local_response_normalization(
    op: LocalResponseNormalization, x: TypedArray, out: TypedArray
) -> Array:
    dimension = op.axis % x.data.ndim
    size = x.data.shape[dimension]
    path = Axis(size, 2 * op.radius + 1, stride=1, dilation=1, before=op.radius, after=op.radius)
    squares = reduce_along(NO_RECORDING, np.add, np.square(x.data), dimension, path, start=0)
    scaled: Array = x.data * (op.bias + op.alpha * squares) ** -op.beta
    return scaled


@kernel(InstanceNormalization)
@through_float
@channels_last
def instance_normalization(op: InstanceNormalization, x: TypedArray, out: TypedArray) -> Array:
    def mean(image: Array) -> Array:
        precise: Array = image.mean((1, 2), np.float64, keepdims=True)
        return precise.astype(np.float32)

    deviation = x.data - mean(x.data)
    scaled: Array = deviation * op.gamma / np.sqrt(mean(np.square(deviation)) + op.epsilon)
    return scaled + op.beta
