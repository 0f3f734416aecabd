"""SOFTMAX and LOG_SOFTMAX. On quantised types, the reference's tables stand in for exp and log."""

import math

import numpy as np

from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.jit.expressions import fixed_point as fixed
from nnapi_py.devices.jit.expressions.ir import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Argument,
    Expression,
    look_up,
)
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.devices.jit.lowering.along import Along
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, from_real
from nnapi_py.kernels import softmax as reference
from nnapi_py.ops.softmax import Distribution, LogSoftmax, Softmax

# So few numbers from 0 to 1 add up accurately in float32, in the partial sums of a few vectors.
_SHORT_SUM = 1024


def softmax(op: Softmax, out: OperandType, x: TypedExpression, along: Along) -> Expression:
    """The numbers of SOFTMAX's output."""
    if not x.type.is_quantized:
        _, weights, total = _exponentials(op, x.numbers, along)
        return from_real(weights * (1 / total), out)
    if x.type.dtype.itemsize == 1:
        return _fixed_point_softmax(op, out, x, along)
    _, weights = _tabulated(reference.exp_table(op.beta, x.type), x, along)
    return from_real(weights.cast(FLOAT32) / along.sum(weights).cast(FLOAT32), out)


def log_softmax(op: LogSoftmax, out: OperandType, x: TypedExpression, along: Along) -> Expression:
    """The numbers of LOG_SOFTMAX's output."""
    if not x.type.is_quantized:
        exponents, _, total = _exponentials(op, x.numbers, along)
        return from_real(exponents - total.apply("log"), out)
    below, weights = _tabulated(reference.exp_table(op.beta, x.type), x, along)
    top = along.sum(weights).cast(FLOAT32).bitcast(INT32) >> 23 - reference.LOG_BITS
    exponent = (top >> reference.LOG_BITS) - (127 + reference.EXP_BITS)
    fraction = look_up(View.constant(reference.LOG_TABLE), top & 2**reference.LOG_BITS - 1)
    log = exponent.cast(FLOAT32) * math.log(2) + fraction
    return from_real(below.cast(FLOAT32) * Argument(-op.beta * x.type.scale, FLOAT32) - log, out)


def _exponentials(
    op: Distribution, x: Expression, along: Along
) -> tuple[Expression, Expression, Expression]:
    """The exponents, their exponentials, and the sum of those."""
    # A NaN need not spread through the maximum: it does through the sum.
    exponents = x - along.reduce("maximum", x)
    exponents = exponents if op.beta == 1 else exponents * op.beta
    weights = exponents.apply("decay" if op.beta > 0 else "exp")
    if along.count <= _SHORT_SUM:
        return exponents, weights, along.reduce("add", weights)
    return exponents, weights, along.sum(weights).cast(FLOAT32)


def _tabulated(table: Array, x: TypedExpression, along: Along) -> tuple[Expression, Expression]:
    """Each element's steps below the greatest, and the table's entry for that."""
    # Clamped, since another thread could change an input between the passes.
    below = (along.reduce("maximum", x.numbers) - x.numbers).at_least(0)
    return below, look_up(View.constant(table.astype(np.int32)), below)


def _fixed_point_softmax(
    op: Softmax, out: OperandType, x: TypedExpression, along: Along
) -> Expression:
    _, weights = _tabulated(reference.fixed_point_exp(op.beta, x.type, -np.arange(256)), x, along)
    weights, sum_bits = weights.cast(INT64), reference.SUM_BITS
    total = along.sum((weights + (1 << sum_bits - 1)) >> sum_bits)
    # The total is (1 + fraction) * 2 ** (bits - 1) in its own units.
    bits = fixed.bit_length(total)
    fraction = ((total << (32 - bits).at_least(0)) >> (bits - 32).at_least(0)) - 2**31
    shares = fixed.times(weights, fixed.one_over_one_plus(fraction)).cast(INT32)
    return from_real(shares.cast(FLOAT64) * fixed.power_of_two(1 - sum_bits - bits), out)
