"""Normalisations."""

import math
from typing import Any

import numpy as np

from nnapi_py.core.fixed_point import inverse_square_root, multiply_by_quantized_multiplier
from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import terms
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.window import reduce_ranges
from nnapi_py.kernels.wrappers import channels_last, through_float
from nnapi_py.ops import normalization
from nnapi_py.ops.normalization import LEAST_LENGTH, UNIT_STEPS, L2Normalization


@kernel(L2Normalization)
def l2_normalization(op: L2Normalization, x: TypedArray, out: TypedArray) -> Array:
    values = terms(x)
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


@kernel(normalization.LocalResponseNormalization)
@through_float
def local_response_normalization(op: normalization.LocalResponseNormalization, x: Array) -> Any:
    size = x.shape[op.axis]
    places = np.arange(size)
    starts, stops = np.maximum(places - op.radius, 0), np.minimum(places + op.radius + 1, size)
    squares = reduce_ranges(np.add, np.square(x, dtype=np.float64), op.axis, starts, stops)
    return x * (op.bias + op.alpha * squares) ** -op.beta


@kernel(normalization.InstanceNormalization)
@channels_last
@through_float
def instance_normalization(op: normalization.InstanceNormalization, x: Array) -> Any:
    deviation = x - x.mean((1, 2), np.float64, keepdims=True)
    variance = np.square(deviation).mean((1, 2), keepdims=True)
    return deviation * op.gamma / np.sqrt(variance + op.epsilon) + op.beta
