"""What the operations that reduce along axes compute: sums, searches, softmax and the norms."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from nnapi_py.core.quantization import mean_multiplier
from nnapi_py.core.types import OperandType
from nnapi_py.devices.jit.expressions import fixed_point as fixed
from nnapi_py.devices.jit.expressions.ir import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Argument,
    Expression,
    Load,
    Reduce,
    plus,
)
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.devices.jit.lowering.along import Along, widened
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, clamped, from_real
from nnapi_py.devices.jit.lowering.softmax import log_softmax, softmax
from nnapi_py.ops import Op, normalization, reduction
from nnapi_py.ops.normalization import LEAST_LENGTH, UNIT_STEPS
from nnapi_py.ops.softmax import LogSoftmax, Softmax


def sum_output(
    total: Expression, x: OperandType, out: OperandType, divisor: Expression | None = None
) -> Expression:
    """A sum of the numbers of `x`, over a float64 `divisor`, as the real numbers of `out`."""
    if x.is_quantized:
        total = total.cast(FLOAT64) * Argument(x.scale, FLOAT64)
    total = total / divisor.cast(total.dtype) if divisor else total
    return total.cast(FLOAT32) if out.is_quantized else total


def _sum(op: reduction.ReduceSum, out: OperandType, x: TypedExpression, along: Along) -> Expression:
    if op.adds_in_order(x.type):
        return Reduce("add", x.numbers, along.axes, in_order=True)
    return from_real(sum_output(along.total(x), x.type, out), out)


def _mean(op: Op, out: OperandType, x: TypedExpression, along: Along) -> Expression:
    total = along.total(x)
    if total.dtype.kind == "f":
        return from_real(total / along.count, out)
    if x.is_quantized_like(out):
        # Android divides the sum of the stored integers, as C does.
        mean = plus(total.cast(INT64), along.count * out.zero_point) / along.count
        return plus(mean.cast(x.numbers.dtype), -out.zero_point)
    multiplier = mean_multiplier(x.type, out, along.count)
    return clamped(fixed.rescale(total, multiplier, along.bound), out).cast(INT32)


def _product(op: Op, out: OperandType, x: TypedExpression, along: Along) -> Expression:
    real = x.real  # on Android a zero wins, even over infinity
    product = along.reduce("multiply", widened(real)).where(along.reduce("and", real.differs(0)), 0)
    return from_real(product.cast(real.dtype), out)


def _extreme(combine: str) -> Callable[..., Expression]:
    def extreme(op: Op, out: OperandType, x: TypedExpression, along: Along) -> Expression:
        found = x._replace(numbers=along.reduce(combine, x.numbers))
        if not x.is_quantized_like(out):
            return from_real(found.real, out)
        return found.numbers + 0 if found.numbers.dtype == FLOAT32 else found.numbers  # never -0.0

    return extreme


def _index_of(combine: str) -> Callable[..., Expression]:
    def index(op: Op, out: OperandType, x: TypedExpression, along: Along) -> Expression:
        (axis,), numbers = along.axes, x.numbers if x.type.is_quantized else x.real
        indexes = np.arange(along.count, dtype=np.int32).reshape(-1, *[1] * (-1 - axis))
        position = Load(View.constant(indexes))
        # Every comparison with a NaN is false, so one wins only at the start.
        wins = numbers.equals(along.reduce(combine, numbers))
        wins |= position.equals(0) & numbers.differs(numbers)
        return along.reduce("minimum", position.where(wins, along.count - 1)).cast(out.dtype)

    return index


def _l2_normalization(op: Op, out: OperandType, x: TypedExpression, along: Along) -> Expression:
    values = widened(x.numbers)
    squares = along.sum(values * values)
    if not x.type.is_quantized:
        return from_real(values * (1 / squares.apply("sqrt").at_least(LEAST_LENGTH)), out)
    mantissa, shift = fixed.inverse_square_root(squares)
    if x.type.dtype == np.int8 and along.axes == [-1]:
        # Here Android scales up after the product and not before it, which rounds otherwise.
        shift += int(math.log2(UNIT_STEPS))
    else:
        values *= UNIT_STEPS
    steps = fixed.rescale_wide(values, mantissa, shift)
    return steps.at_least(-UNIT_STEPS).at_most(UNIT_STEPS - 1).cast(INT32)


def _instance_normalization(
    op: normalization.InstanceNormalization, out: OperandType, x: TypedExpression, along: Along
) -> Expression:
    values = widened(x.numbers)
    deviation = values - along.sum(values) / along.count
    variance = along.sum(deviation * deviation) / along.count
    gain = Argument(op.gamma, FLOAT64) / (variance + op.epsilon).apply("sqrt")
    return from_real(deviation * gain + Argument(op.beta, FLOAT64), out)


# Each takes the operation, the output's type, the input and its `Along`.
REDUCTIONS: dict[type[Op], Callable[[Any, OperandType, TypedExpression, Along], Expression]] = {
    reduction.Mean: _mean,
    reduction.ReduceSum: _sum,
    reduction.ReduceProd: _product,
    reduction.ReduceMax: _extreme("maximum"),
    reduction.ReduceMin: _extreme("minimum"),
    reduction.ReduceAll: lambda op, out, x, along: along.reduce("and", x.numbers),
    reduction.ReduceAny: lambda op, out, x, along: along.reduce("or", x.numbers),
    reduction.Argmax: _index_of("maximum"),
    reduction.Argmin: _index_of("minimum"),
    Softmax: softmax,
    LogSoftmax: log_softmax,
    normalization.L2Normalization: _l2_normalization,
    normalization.InstanceNormalization: _instance_normalization,
}
