"""Decorators that let one kernel serve every layout and type, and the fused activation.

They go under `@kernel`, on kernels with one output.
"""

from __future__ import annotations

from functools import wraps
from typing import Any

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, OperandCode
from nnapi_py.core.quantization import activation_range
from nnapi_py.core.shapes import AXES_INTO, as_nhwc
from nnapi_py.core.types import Array, OperandType
from nnapi_py.kernels.base import Kernel, TypedArray


def activate(out: TypedArray, activation: FuseCode) -> Array:
    """Clamp what `out` holds to what a fused activation lets through."""
    if activation:
        bounds = activation_range(activation, out.type)
        if out.data.dtype.kind != "f":
            limits = np.iinfo(out.data.dtype)
            bounds = np.clip(bounds, limits.min, limits.max).astype(int).tolist()
        out.tape.clip(out.data, *bounds)
    return out.data


def channels_last(core: Kernel) -> Kernel:
    """Show `core` its first input and its output as NHWC images, whatever `op.layout` is."""

    @wraps(core)
    def in_any_layout(op: Any, x: TypedArray, *others: TypedArray | None, out: TypedArray) -> Any:
        if op.layout is Layout.NHWC:
            return core(op, x, *others, out=out)
        data = np.ascontiguousarray(x.data.transpose(AXES_INTO[Layout.NHWC]))
        image = TypedArray(data, x.type.with_shape(data.shape))
        result = TypedArray.empty(out.type.with_shape(as_nhwc(out.type.dims, op.layout)))
        values = core(op.in_layout(Layout.NHWC), image, *others, out=result)
        return values.reshape(result.data.shape).transpose(AXES_INTO[Layout.NCHW])

    return in_any_layout


def _holds_reals_otherwise(operand: OperandType) -> bool:
    return operand.is_quantized or operand.code is OperandCode.TENSOR_FLOAT16


def _widened(tensor: TypedArray) -> TypedArray:
    return TypedArray(tensor.real, OperandType(OperandCode.TENSOR_FLOAT32, tensor.data.shape))


def as_float32(tensor: TypedArray) -> TypedArray:
    """A float16 or quantised tensor as the float32 one that it stands for; others as they are."""
    return tensor.derived(_widened) if _holds_reals_otherwise(tensor.type) else tensor


def through_float(core: Kernel) -> Kernel:
    """Show `core` float32 tensors in place of float16 and quantised ones."""

    @wraps(core)
    def in_any_type(op: Any, *inputs: TypedArray | None, out: TypedArray) -> Any:
        reals = [tensor and as_float32(tensor) for tensor in inputs]
        if not _holds_reals_otherwise(out.type):
            return core(op, *reals, out=out)
        result = TypedArray.empty(OperandType(OperandCode.TENSOR_FLOAT32, out.type.shape))
        return out.from_real(core(op, *reals, out=result))

    return in_any_type


def as_stored(core: Kernel) -> Kernel:
    """Show `core` the integers of an input that is quantised like the output, or else float32."""
    in_float = through_float(core)

    @wraps(core)
    def in_any_type(op: Any, x: TypedArray, out: TypedArray) -> Any:
        alike = x.type.is_quantized and x.type.quantization == out.type.quantization
        return (core if alike else in_float)(op, x, out=out)

    return in_any_type
