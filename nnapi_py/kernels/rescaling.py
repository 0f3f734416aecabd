"""Moves quantised integers from one scale and zero point to another, in fixed point."""

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.fixed_point import multiply_by_quantized_multiplier, quantize_multiplier
from nnapi_py.core.quantization import activation_range, unpack, zero_points
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray


def centered(x: TypedArray) -> Array:
    """The elements less the zero point, as int64."""
    steps: Array = np.subtract(unpack(x.data, x.type), zero_points(x.type), dtype=np.int64)
    return steps


def rescaled(steps: Array, factor: float) -> Array:
    """`steps * factor`, with Android's fixed-point rounding."""
    return multiply_by_quantized_multiplier(steps, quantize_multiplier(factor))


def stored(steps: Array, out: TypedArray, activation: FuseCode = FuseCode.NONE) -> Array:
    """`steps` plus the zero point of `out`, clamped to its type's range and the activation's."""
    held: Array = np.clip(steps + out.type.zero_point, *activation_range(activation, out.type))
    return held


def requantized(x: TypedArray, out: TypedArray, activation: FuseCode = FuseCode.NONE) -> Array:
    """The elements of `x` with the scale and the zero point of `out`."""
    return stored(rescaled(centered(x), x.type.scale / out.type.scale), out, activation)
