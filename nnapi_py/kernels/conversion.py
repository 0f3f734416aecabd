"""Changes of element type."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import requantized, rescaled
from nnapi_py.kernels.wrappers import for_8_bits
from nnapi_py.ops.conversion import (
    AsScalar,
    Bitcast,
    Cast,
    Dequantize,
    Quantize,
    Requantize,
    RoundToBfloat16,
    WrappingCast,
)


def _saturated(x: Array, dtype: np.dtype[np.integer]) -> Array:
    """`x` truncated to integers and clamped to the range of `dtype`. NaN gives 0."""
    bounds = np.iinfo(dtype)
    real = np.nan_to_num(x.astype(np.float64))
    # Float64 rounds the greatest int64 up, so clipping to it would overflow.
    return np.where(real >= bounds.max, bounds.max, np.maximum(real, bounds.min).astype(dtype))


@kernel(Cast)
def cast(op: Cast, x: TypedArray, out: TypedArray) -> Array:
    values = x.data if out.data.dtype.kind in "cb" else x.data.real
    is_float_to_integer = values.dtype.kind == "f" and out.data.dtype.kind in "iu"
    if is_float_to_integer or out.type.is_quantized:
        return _saturated(values, out.data.dtype)
    return values


@kernel(WrappingCast, AsScalar)
def same_numbers(op: WrappingCast | AsScalar, x: TypedArray, out: TypedArray) -> Array:
    return x.data


@kernel(Bitcast)
def bitcast(op: Bitcast, x: TypedArray, out: TypedArray) -> Array:
    return x.data.ravel().view(out.data.dtype)


@kernel(Requantize)
def requantize(op: Requantize, x: TypedArray, out: TypedArray) -> Array:
    steps = rescaled(
        x.data.astype(np.int64) - op.input_zero_point, op.input_scale / op.output_scale
    )
    return _saturated(steps + op.output_zero_point, out.data.dtype)


@kernel(Quantize)
@for_8_bits(lambda op, x, out: requantized(x, out))
def quantize(op: Quantize, x: TypedArray, out: TypedArray) -> Array:
    return out.from_real(x.real)


@kernel(Dequantize)
def dequantize(op: Dequantize, x: TypedArray, out: TypedArray) -> Array:
    return x.real


@kernel(RoundToBfloat16)
def round_to_bfloat16(op: RoundToBfloat16, x: TypedArray, out: TypedArray) -> Array:
    bits = x.data.ravel().view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return np.where(np.isnan(x.data.ravel()), np.nan, rounded.view(np.float32))
