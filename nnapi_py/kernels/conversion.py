"""Changes of element type."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import requantized
from nnapi_py.kernels.wrappers import for_8_bits
from nnapi_py.ops.conversion import Cast, Dequantize, Quantize


def _saturated(x: Array, dtype: np.dtype[np.integer]) -> Array:
    """`x` truncated to integers and clamped to the range of `dtype`. NaN gives 0."""
    bounds = np.iinfo(dtype)
    real = np.nan_to_num(x.astype(np.float64))
    # Float64 rounds the greatest int64 up, so clipping to it would overflow.
    return np.where(real >= bounds.max, bounds.max, np.maximum(real, bounds.min).astype(dtype))


@kernel(Cast)
def cast(op: Cast, x: TypedArray, out: TypedArray) -> Array:
    is_float_to_integer = x.data.dtype.kind == "f" and out.data.dtype.kind == "i"
    if is_float_to_integer or out.type.is_quantized:
        return _saturated(x.data, out.data.dtype)
    return x.data


@kernel(Quantize)
@for_8_bits(lambda op, x, out: requantized(x, out))
def quantize(op: Quantize, x: TypedArray, out: TypedArray) -> Array:
    return out.from_real(x.real)


@kernel(Dequantize)
def dequantize(op: Dequantize, x: TypedArray, out: TypedArray) -> Array:
    return x.real
