"""Computes a step in other element types, between conversions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.types import OperandType
from nnapi_py.declare import signature
from nnapi_py.declare.dtypes import BOOL8, PER_CHANNEL, QUANT8, QUANT8_SIGNED, QUANT8_SYMM, QUANT8S
from nnapi_py.formats.tflite.call import REAL, unpacked
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.builder import constant, operand_list
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Div, Elementwise, Maximum, Minimum, Mul, Sub
from nnapi_py.ops.blocks import SpaceToBatchNd
from nnapi_py.ops.comparison import Comparison
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.ops.conversion import Cast, Conversion, Dequantize, Quantize
from nnapi_py.ops.convolution import Convolution, TransposeConv2D
from nnapi_py.ops.generation import Fill
from nnapi_py.ops.indexing import DynamicUpdateSlice, OneHot
from nnapi_py.ops.joining import Joining
from nnapi_py.ops.lookup import EmbeddingLookup, LshProjection
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected
from nnapi_py.ops.normalization import AxisNormalization
from nnapi_py.ops.padding import Pad
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reduction import Cumsum, ReduceProd, Reduction, Search
from nnapi_py.ops.softmax import Distribution
from nnapi_py.ops.unary import Unary
from nnapi_py.ops.window import ImageOp

Layer = Convolution | TransposeConv2D | FullyConnected
_COPYING = Rearrangement | Search | EmbeddingLookup | DynamicUpdateSlice | Fill | OneHot
# These are functions of the real numbers that their tensors stand for.
_OF_REALS = (
    Elementwise | ImageOp | FullyConnected | BatchMatmul | Reduction | Cumsum
    | Distribution | AxisNormalization | Joining
)  # fmt: skip
_UNBOUNDED = Unary | Div | ReduceProd


def without_float16(step: PendingStep) -> list[Operand] | None:
    """Compute in float32, and round the results to float16, as Android does."""
    if isinstance(step.op, Cast | LshProjection | ControlFlow):
        return None
    return _between_casts(step, lambda x: x.dtype == np.float16)


def as_stored_numbers(step: PendingStep) -> list[Operand] | None:
    """Copy or compare narrow integers and truth values in float32, which holds them exactly."""
    if isinstance(step.op, Comparison):
        return _between_casts(step, lambda x: x.code is BOOL8, outputs=False)
    is_requantizing = any(x and x.quantization != step.output.quantization for x in step.types)
    if not isinstance(step.op, _COPYING) or (isinstance(step.op, Joining) and is_requantizing):
        return None
    if any(x and x.channels for x in step.types):
        return None
    if isinstance(step.op, Pad | SpaceToBatchNd) and step.output.zero_point:
        return None  # a float has no zero point to pad with
    return _between_casts(step, lambda x: x.is_quantized or x.code is BOOL8)


def _between_casts(
    step: PendingStep, is_cast: Callable[[OperandType], bool], *, outputs: bool = True
) -> list[Operand] | None:
    def widened(x: Operand) -> Operand:
        return step.apply(Cast(), x, like=REAL) if x and is_cast(x.type) else x

    wide = [_real(y) if outputs and is_cast(y) else y for y in step.outputs]
    results = _retyped(step, [*map(widened, step.inputs)], wide)
    return results and [
        x if y is wanted else step.apply(Cast(), x, like=wanted)
        for x, y, wanted in zip(results, wide, step.outputs, strict=True)
    ]


def without_packing(step: PendingStep) -> list[Operand] | None:
    """Give constants of fewer than 8 bits a byte for each element, or a float."""
    inputs = [x if x is None or x.value is None else unpacked(x) for x in step.inputs]
    return _retyped(step, inputs, step.outputs)


def with_other_sign(step: PendingStep) -> list[Operand] | None:
    """Compute a layer in uint8 for int8, or the reverse, which gives the same integers.

    LiteRT has a zero point for weights only in uint8, and a scale for each channel only in int8.
    """
    if not isinstance(step.op, Layer) or step.output.dtype.itemsize != 1:
        return None
    x, weights, _ = step.types
    if weights.code not in (*QUANT8S, QUANT8_SYMM, PER_CHANNEL):
        return None
    has_offset = weights.dtype == np.uint8 or weights.zero_point
    if (x.code is QUANT8) == bool(has_offset):
        return None

    def converted(x: Operand, like: OperandType) -> Operand:
        return x if like.code is x.type.code else step.apply(Quantize(), x, like=like)

    inputs = [
        converted(each, _with_other_sign(each.type)) if each.type.dtype == x.dtype else each
        for each in step.inputs
    ]
    results = _retyped(step, inputs, [_with_other_sign(step.output)])
    return results and [converted(results[0], step.output)]


def _with_other_sign(x: OperandType) -> OperandType:
    if x.code is QUANT8:
        return replace(x, code=QUANT8_SIGNED, zero_point=x.zero_point - 128)
    if x.code in (QUANT8_SIGNED, QUANT8_SYMM):
        return replace(x, code=QUANT8, zero_point=x.zero_point + 128)
    return x


def in_float(step: PendingStep) -> list[Operand] | None:
    """Compute on the real numbers that quantised tensors stand for."""
    if not isinstance(step.op, _OF_REALS) or isinstance(step.op, Conversion):
        return None
    dequantized = spelled_out if isinstance(step.op, Comparison) else real_numbers
    inputs = [dequantized(step, x) if x and x.type.is_quantized else x for x in step.inputs]
    if isinstance(step.op, Layer) and step.types[0].is_quantized:
        steps = constant(bias_scales(*step.types[:2]), REAL)
        inputs[2] = step.apply(Mul(), step.apply(Cast(), inputs[2], like=REAL), steps)
    if isinstance(step.op, Convolution | FullyConnected | BatchMatmul):
        step = replace(step, op=replace(step.op, input_quantization=InputQuantization.NONE))
    results = _retyped(step, inputs, [_real(y) if y.is_quantized else y for y in step.outputs])
    return results and [
        _quantized(step, x, y) if y.is_quantized else x
        for x, y in zip(results, step.outputs, strict=True)
    ]


def real_numbers(step: PendingStep, x: Operand) -> Operand:
    """Return the numbers that a quantised tensor stands for."""
    return step.apply(Dequantize(), x, like=REAL)


def spelled_out(step: PendingStep, x: Operand) -> Operand:
    """Return the same by arithmetic. LiteRT's DEQUANTIZE rounds a number by its place in memory."""
    steps = step.apply(Sub(), step.apply(Cast(), x, like=REAL), constant(x.type.zero_point, REAL))
    return step.apply(Mul(), steps, constant(x.type.scale, REAL))


def real_range(x: OperandType) -> tuple[float, float]:
    """Return the least and the greatest number that a quantised tensor can stand for."""
    bounds = np.iinfo(x.dtype)
    return (bounds.min - x.zero_point) * x.scale, (bounds.max - x.zero_point) * x.scale


def clamped(step: PendingStep, x: Operand, low: float, high: float) -> Operand:
    """Return a float32 tensor held between two numbers."""
    return step.apply(
        Minimum(), step.apply(Maximum(), x, constant(low, REAL)), constant(high, REAL)
    )


def bias_scales(x: OperandType, weights: OperandType) -> list[float]:
    """Return the step of a layer's bias, for each channel if the weights have one for each."""
    return [x.scale * s for s in (weights.channels.scales if weights.channels else [weights.scale])]


def _quantized(step: PendingStep, x: Operand, like: OperandType) -> Operand:
    if isinstance(step.op, _UNBOUNDED):
        # LiteRT's QUANTIZE wraps round where the number of steps passes int32.
        x = clamped(step, x, *real_range(like))
    return step.apply(Quantize(), x, like=like)


def _real(x: OperandType) -> OperandType:
    return REAL.with_shape(x.shape)


def _retyped(
    step: PendingStep, inputs: Sequence[Operand], outputs: Sequence[OperandType]
) -> list[Operand] | None:
    """Write the step on other tensors. It raises if the operation does not take their types."""
    other = replace(step, inputs=tuple(inputs), outputs=tuple(outputs))
    if other == step:
        return None
    if not step.computed:
        kind, operands = operand_list(step.op, inputs, outputs)
        signature.match(kind, [x.type for x in operands], outputs)
    return step.scope.write(other)
