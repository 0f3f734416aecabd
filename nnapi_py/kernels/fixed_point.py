"""Fixed-point operations on int32."""

from nnapi_py.core.fixed_point import (
    Multiplier,
    inverse_square_root,
    multiply_by_quantized_multiplier,
)
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.fixed_point import Rescale, RsqrtRescale


@kernel(Rescale)
def rescale(
    op: Rescale, x: TypedArray, mantissa: TypedArray, shift: TypedArray, out: TypedArray
) -> Array:
    return multiply_by_quantized_multiplier(x.data, Multiplier(mantissa.data, shift.data))


@kernel(RsqrtRescale)
def rsqrt_rescale(op: RsqrtRescale, x: TypedArray, square: TypedArray, out: TypedArray) -> Array:
    return multiply_by_quantized_multiplier(x.data, inverse_square_root(square.data))
