"""Writers of the operations that compute element by element, or along axes."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.shapes import extend_rank
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import BOOL8, FLOAT16, FLOAT32, INTEGERS, QUANT16_SYMM
from nnapi_py.formats.tflite.call import INDEX, REAL
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.writer.elements import element_number
from nnapi_py.formats.tflite.writer.retyping import clamped, real_numbers, real_range, spelled_out
from nnapi_py.formats.tflite.writer.rows import by_row
from nnapi_py.formats.tflite.writer.step import PendingStep, rank_of
from nnapi_py.ir.builder import constant, value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Add, Div, FloorDiv, Maximum, Sub
from nnapi_py.ops.comparison import Comparison, Equal, Select
from nnapi_py.ops.conversion import Cast, Quantize
from nnapi_py.ops.generation import Shape
from nnapi_py.ops.indexing import Gather
from nnapi_py.ops.rearrangement import Reverse
from nnapi_py.ops.reshaping import Reshape

_TRUTH = OperandType(BOOL8, None)


def add(step: PendingStep) -> list[Operand]:
    """Write ADD or SUB. By default LiteRT expects the scales of int16 to be powers of two."""
    _require_no_wrapping(step, sum)
    return by_row(step, potScaleInt16=step.output.code is not QUANT16_SYMM)


def multiply(step: PendingStep) -> list[Operand]:
    """Write MUL."""
    _require_no_wrapping(step, math.prod)
    return by_row(step)


def _require_no_wrapping(step: PendingStep, combine: Callable[[Iterable[float]], float]) -> None:
    """LiteRT narrows a quantised result to twice its bits before it clamps it."""
    if step.output.is_quantized:
        greatest = combine(max(map(abs, real_range(x))) for x in step.types)
        bits = np.iinfo(step.output.dtype).bits
        if greatest / step.output.scale >= 2 ** (2 * bits - 1) - 2**bits:
            raise BadDataError(f"its result may reach {greatest:g}, far beyond {step.output}")


def divide(step: PendingStep) -> list[Operand]:
    """Write DIV. NNAPI rounds integers down, and gives 0 where LiteRT fails on a divisor of 0."""
    if step.output.code not in INTEGERS:
        return by_row(step)
    step.require_constant()
    a, b = step.inputs
    zero, one = constant(0, b.type), constant(1, b.type)
    if (divisors := value_of(b)) is not None and divisors.all():
        quotient = step.apply(FloorDiv(), a, b)
    else:
        is_zero = step.apply(Equal(), b, zero)
        quotient = step.apply(FloorDiv(), a, step.apply(Select(), is_zero, one, b))
        quotient = step.apply(Select(), is_zero, zero, quotient)
    activation = step.op.activation
    return [step.apply(Add(activation=activation), quotient, zero) if activation else quotient]


def hard_swish(step: PendingStep) -> list[Operand]:
    """Write HARD_SWISH, whose quantised form in LiteRT works in 128ths of the input's step."""
    if step.types[0].scale >= 127 * step.output.scale > 0:
        raise BadDataError(f"its output is {step.output}, too fine for LiteRT beside its input")
    return by_row(step)


def rsqrt(step: PendingStep) -> list[Operand]:
    """Write RSQRT. In 8 bits Android gives the greatest value for a negative input too."""
    x = step.inputs[0]
    if not x.type.is_quantized or x.type.dtype.itemsize > 1:
        return by_row(step)
    greatest = real_range(step.output)[1] + step.output.scale
    positive = step.apply(Maximum(), real_numbers(step, x), constant(greatest**-2, REAL))
    return [step.apply(Quantize(), step.apply(step.op, positive), like=step.output)]


def cast(step: PendingStep) -> list[Operand]:
    """Write CAST. LiteRT's wraps round where NNAPI's stops at a narrow type's limits."""
    x, output = step.inputs[0], step.output
    if x.type == output:
        return [x]
    dtypes = {x.type.dtype.name, output.dtype.name}
    if "float16" in dtypes and "float32" not in dtypes:
        return [step.apply(Cast(), step.apply(Cast(), x, like=REAL), like=output)]
    if x.type.code is FLOAT16 and x.value is not None:
        return step.emit("DEQUANTIZE", [x])  # the form in which delegates know float16 weights
    if output.is_quantized and not np.can_cast(x.type.dtype, output.dtype):
        bounds = np.iinfo(output.dtype)
        x = clamped(step, step.apply(Cast(), x, like=REAL), bounds.min, bounds.max)
    return step.emit("CAST", [x])


def quantize(step: PendingStep) -> list[Operand]:
    """Write QUANTIZE. Between quantised types, LiteRT has only some pairs."""
    x, output = step.inputs[0], step.output
    pair = x.type.dtype.name, output.dtype.name
    if output.dtype == np.uint16 and not x.type.is_quantized:
        steps = step.apply(Div(), step.apply(Cast(), x, like=REAL), constant(output.scale, REAL))
        rounded = step.apply(Add(), steps, constant(output.zero_point + 0.5, REAL))
        return [step.apply(Cast(), rounded, like=output)]
    if pair == ("int16", "uint8") or output.dtype == np.uint16:
        raise BadDataError(f"LiteRT does not quantise {x.type.code.name} to {output.code.name}")
    return by_row(step)


def dequantize(step: PendingStep) -> list[Operand]:
    """Write DEQUANTIZE, which in LiteRT gives float32."""
    x = step.inputs[0]
    if step.output.code is not FLOAT32:
        raise BadDataError(f"LiteRT does not dequantise to {step.output.code.name}")
    if x.type.blocks or (x.type.channels and x.type.dtype.itemsize > 1):
        raise BadDataError(f"LiteRT does not dequantise {x.type} with these scales")
    return [spelled_out(step, x)] if x.type.dtype == np.uint16 else by_row(step)


def select(step: PendingStep) -> list[Operand]:
    """Write SELECT, as the first such operator unless it broadcasts."""
    if step.output.is_static and all(x.shape == step.output.shape for x in step.types):
        return step.emit("SELECT", step.inputs)
    return by_row(step)


def arg_extremum(step: PendingStep) -> list[Operand]:
    """Write ARGMAX or ARGMIN."""
    return by_row(step, outputType=element_number(step.output))


def top_k(step: PendingStep) -> list[Operand]:
    """Of equal elements LiteRT takes the first and NNAPI the last, so search backwards."""
    x, (kept, indexes) = step.inputs[0], step.outputs
    axis = rank_of(x.type) - 1
    backwards = step.apply(Reverse(axes=(axis,)), x)
    outputs = kept, INDEX.with_shape(indexes.shape)
    values, from_end = by_row(replace(step, inputs=(backwards,), outputs=outputs))
    length = step.apply(Gather(), step.apply(Shape(), x, like=INDEX), constant([axis]))
    places = step.apply(Sub(), step.apply(Sub(), length, constant([1])), from_end)
    return [values, step.apply(Cast(), places, like=indexes)]


def local_response_normalization(step: PendingStep) -> list[Operand]:
    """Write LOCAL_RESPONSE_NORMALIZATION, which in LiteRT takes only rank 4."""
    x = step.inputs[0]
    if rank_of(x.type) == 4:
        return by_row(step)
    step.require_constant()
    if step.op.axis != -1 or x.type.rank > 4:
        raise BadDataError(f"its input is {x.type}; LiteRT's takes the last axis of rank 4")
    image = step.apply(Reshape(shape=extend_rank(x.type.dims, 4)), x)
    return [step.apply(Reshape(shape=x.type.dims), step.apply(step.op, image))]


def untyped(step: PendingStep) -> list[Operand]:
    """Write one of nnfw's operations, in which any type may hold truth values."""
    inputs = step.inputs
    if not isinstance(step.op, Comparison):
        inputs = tuple(step.apply(Cast(), x, like=_TRUTH) for x in inputs)
    standard = OPERATORS[step.op.name.removesuffix("_EX")].kind
    assert standard is not None
    return [step.apply(Cast(), step.apply(standard(), *inputs), like=step.output)]
