"""Sums in a wide type: their terms, and how they become an output.

Floats are summed in float64. So are products of quantised integers, because numpy has a matrix
product worth the name only for floats, and float64 holds every integer up to 2 ** 53 exactly.
"""

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.dynamic_quantization import InputQuantization, quantize_rows
from nnapi_py.core.fixed_point import multiply_by_quantized_multiplier
from nnapi_py.core.quantization import layer_multiplier
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray
from nnapi_py.kernels.rescaling import centered, stored
from nnapi_py.kernels.wrappers import activate


def terms(x: TypedArray) -> Array:
    """Floats as float64, and integers as int64, less the zero point if they are quantised."""
    if x.type.is_quantized:
        return centered(x)
    return x.data.astype(np.float64 if x.data.dtype.kind == "f" else np.int64)


def sum_output(sums: Array, x: TypedArray, out: TypedArray, divisor: Array | int = 1) -> Array:
    """Sums of `terms(x)`, over `divisor`, as `out` stores them."""
    if x.type.is_quantized:
        return out.from_real((sums * x.type.scale / divisor).astype(np.float32))
    return sums / divisor if sums.dtype.kind == "f" else sums


def quantized_at_run(x: TypedArray, mode: InputQuantization, row_length: int) -> TypedArray:
    """A hybrid layer's input, with each row rounded to the numbers that int8 can stand for."""
    if mode is InputQuantization.NONE or not x.data.size:
        return x
    steps, scale, zero_point = quantize_rows(x.real.reshape(-1, row_length), mode)
    return TypedArray(
        ((steps - zero_point).astype(np.float64) * scale).reshape(x.data.shape), x.type
    )


def factors(x: TypedArray, weights: TypedArray) -> tuple[Array, Array]:
    """A layer's input and weights in float64: less their zero points, or as real numbers.

    Quantised weights beside a float input are dequantised.
    """
    if x.type.is_quantized:
        return centered(x).astype(np.float64), centered(weights).astype(np.float64)
    return x.data.astype(np.float64), weights.real.astype(np.float64)


def layer_output(
    sums: Array,
    x: TypedArray,
    weights: TypedArray,
    bias: TypedArray | None,
    out: TypedArray,
    activation: FuseCode = FuseCode.NONE,
    *,
    rounds_twice: bool = True,
) -> Array:
    """Add the bias to sums of products of `factors`, requantise, and apply the activation."""
    offsets = bias.data if bias else 0
    if not x.type.is_quantized:
        return activate((sums + offsets).astype(np.float32), activation)
    multiplier = layer_multiplier(x.type, weights.type, out.type)
    totals = sums.astype(np.int64) + offsets
    steps = multiply_by_quantized_multiplier(totals, multiplier, rounds_twice=rounds_twice)
    return stored(steps, out, activation)
