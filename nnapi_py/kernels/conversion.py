"""Changes of element type."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.elementwise import elementwise, requantized
from nnapi_py.ops.conversion import Cast, Dequantize, Quantize


@kernel(Cast)
def cast(op: Cast, x: TypedArray, out: TypedArray) -> Array:
    if not out.type.is_quantized:
        return x.data
    bounds = np.iinfo(out.type.dtype)
    return np.asarray(np.clip(x.data.astype(np.float64), bounds.min, bounds.max))


@kernel(Quantize)
@elementwise(lambda op, x, out: requantized(x, out))
def quantize(op: Quantize, x: TypedArray, out: TypedArray) -> Array:
    return x.data  # the wrapper quantises every result


@kernel(Dequantize)
def dequantize(op: Dequantize, x: TypedArray, out: TypedArray) -> Array:
    return x.real
