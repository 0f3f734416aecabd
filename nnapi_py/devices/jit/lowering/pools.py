"""The pools, which the depthwise kernel computes."""

import math
from collections.abc import Callable
from typing import Any

from nnapi_py.core.types import OperandType
from nnapi_py.devices.jit.emitters.depthwise import Depthwise
from nnapi_py.devices.jit.expressions.ir import (
    FLOAT32,
    FLOAT64,
    INT32,
    Accumulator,
    Argument,
    Expression,
    parameter,
    plus,
)
from nnapi_py.devices.jit.expressions.views import DType
from nnapi_py.devices.jit.lowering.layers import MAX_FLOAT32_TAPS, Epilogue
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, clamped, from_real
from nnapi_py.devices.jit.lowering.reductions import sum_output
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.lowering.weighted_sum import MAX_EXACT_FLOAT32
from nnapi_py.devices.jit.scheduling.stages import DepthwiseStage
from nnapi_py.ir.graph import Node
from nnapi_py.ops import Op
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D, Pool

# How a pool combines elements, the type of its totals, and its output's numbers.
_Formula = tuple[str, DType, Expression]


def _maximum(op: MaxPool2D, x: OperandType, out: OperandType) -> _Formula:
    if not x.is_quantized:
        greatest = Accumulator(FLOAT32) + 0  # never -0.0
        return "maximum_or_nan", FLOAT32, from_real(greatest, out, op.activation)
    found = TypedExpression(Accumulator(FLOAT32).cast(INT32), x)
    if found.is_quantized_like(out):
        return "maximum", FLOAT32, clamped(found.numbers, out, op.activation)
    return "maximum", FLOAT32, from_real(found.real, out, op.activation)


def _average(op: AveragePool2D, x: OperandType, out: OperandType) -> _Formula:
    taps = math.prod(op.size)
    # Integers get a bit to spare, so that their quotient is truncated as it should be.
    most = MAX_EXACT_FLOAT32 >> 8 * x.dtype.itemsize + 1 if x.is_quantized else MAX_FLOAT32_TAPS
    sums = Accumulator(FLOAT32 if taps <= most else FLOAT64)
    count = parameter(taps if op.count_padding else op.window(x).pixels_inside(), sums.dtype)
    if not x.is_quantized or x.quantization != out.quantization:
        return "add", sums.dtype, from_real(sum_output(sums, x, out, count), out, op.activation)
    # Android averages the stored integers, and rounds ties away from zero.
    total = sums + count * Argument(x.zero_point, sums.dtype)
    mean = (total + (count * 0.5).apply("copysign", total)) / count
    return "add", sums.dtype, clamped(plus(mean.cast(INT32), -x.zero_point), out, op.activation)


def _root_mean_square(op: L2Pool2D, x: OperandType, out: OperandType) -> _Formula:
    mean = Accumulator(FLOAT64) / parameter(op.window(x).pixels_inside(), FLOAT64)
    return "add_squares", FLOAT64, from_real(mean.apply("sqrt"), out, op.activation)


def _pool(formula: Callable[..., _Formula]) -> Callable[[Scope, Pool, Node, Epilogue], None]:
    def lower(scope: Scope, op: Pool, node: Node, epilogue: Epilogue) -> None:
        builder, (x,) = scope.builder, node.reads
        combine, total, numbers = formula(op, x.type, node.outputs[0].type)
        pool = Depthwise(op.window(x.type), combine, total)
        with builder.epilogue(epilogue(numbers), total) as near:
            builder.add(DepthwiseStage(builder.target, scope.view(x), pool, near))

    return lower


POOLS: dict[type[Op], Callable[[Scope, Any, Node, Epilogue], None]] = {
    MaxPool2D: _pool(_maximum),
    AveragePool2D: _pool(_average),
    L2Pool2D: _pool(_root_mean_square),
}
