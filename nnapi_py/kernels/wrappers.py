"""Decorators that let one kernel serve every layout and type, and the fused activation.

They go under `@kernel`, on kernels with one output.
"""

import math
from collections.abc import Callable, Container
from functools import partial, wraps
from typing import Any

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, OperandCode
from nnapi_py.core.quantization import ACTIVATION_RANGES
from nnapi_py.core.shapes import AXES_INTO, as_nhwc
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.op import Op
from nnapi_py.kernels.base import Kernel, TypedArray


def activate(x: Array, activation: FuseCode) -> Array:
    """Clamp floats or plain integers to an activation's range. NaN and -0.0 pass through."""
    low, high = ACTIVATION_RANGES[activation]
    if low > -math.inf:
        x = np.where(x < low, int(low), x)  # a float bound would turn int64 into float64
    if high < math.inf:
        x = np.where(x > high, int(high), x)
    return x


def channels_last(core: Kernel) -> Kernel:
    """Give `core` its first input and its output as NHWC images, whatever `op.layout` is."""

    @wraps(core)
    def in_any_layout(op: Any, x: TypedArray, *others: TypedArray | None, out: TypedArray) -> Any:
        if op.layout is Layout.NHWC:
            return core(op, x, *others, out=out)
        data = x.data.transpose(AXES_INTO[Layout.NHWC])
        image = TypedArray(data, x.type.with_shape(data.shape))
        result = TypedArray.empty(out.type.with_shape(as_nhwc(out.type.dims, op.layout)))
        values = core(op.in_layout(Layout.NHWC), image, *others, out=result)
        return values.reshape(result.data.shape).transpose(AXES_INTO[Layout.NCHW])

    return in_any_layout


def _numbers(x: TypedArray) -> Array:
    return x.real if x.type.is_quantized or x.data.dtype == np.float16 else x.data


def through_float(core: Callable[..., Array]) -> Kernel:
    """Make a kernel of `core(op, *arrays)`, which takes and returns plain arrays.

    Float16 and quantised inputs reach it as float32, and its result is rounded to float32 before
    it takes the output's type. All other types stay as they are.
    """

    @wraps(core)
    def in_any_type(op: Op, *inputs: TypedArray, out: TypedArray) -> Array:
        result = core(op, *map(_numbers, inputs))
        is_rounded = result.dtype.kind == "f" and out.data.dtype != np.float64
        return out.from_real(result.astype(np.float32)) if is_rounded else result

    return in_any_type


def applying(ufunc: np.ufunc) -> Kernel:
    """The kernel that is one call of `ufunc`, through float32."""
    return through_float(lambda op, *inputs: ufunc(*inputs))


def for_quantized(special: Kernel, bits: Container[int] = (8, 16)) -> Callable[[Kernel], Kernel]:
    """Call `special` in place of the decorated kernel if the first input is quantised to `bits`."""

    def decorate(general: Kernel) -> Kernel:
        @wraps(general)
        def in_any_type(op: Op, x: TypedArray, *others: TypedArray, out: TypedArray) -> Any:
            is_special = x.type.is_quantized and 8 * x.data.itemsize in bits
            has_channel_scales = x.type.channels or out.type.channels
            chosen = special if is_special and not has_channel_scales else general
            return chosen(op, x, *others, out=out)

        return in_any_type

    return decorate


for_8_bits = partial(for_quantized, bits=(8,))


def as_stored(core: Kernel) -> Kernel:
    """Give `core` its input as stored, or in float32 if the output is quantised differently."""

    @wraps(core)
    def in_any_type(op: Op, x: TypedArray, out: TypedArray) -> Any:
        if quantized_alike(x, out):
            return core(op, x, out=out)
        real = TypedArray(x.real, OperandType(OperandCode.TENSOR_FLOAT32, x.type.shape))
        result = TypedArray.empty(OperandType(OperandCode.TENSOR_FLOAT32, out.type.shape))
        return out.from_real(core(op, real, out=result))

    return in_any_type


def quantized_alike(x: TypedArray, out: TypedArray) -> bool:
    """Whether `x` and `out` have one scale and zero point, or are not quantised at all."""
    return not x.type.is_quantized or x.type.quantization == out.type.quantization
