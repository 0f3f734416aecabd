"""What the elementwise and the reducing operations compute, on real numbers."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from nnapi_py.devices.jit.codegen import maths
from nnapi_py.devices.jit.codegen.builder import BOOL, Value
from nnapi_py.devices.jit.emitters.expressions import Apply, Expression, Number, Position, Reduce
from nnapi_py.ir.graph import Node
from nnapi_py.ops import (
    Op,
    activation,
    arithmetic,
    comparison,
    conversion,
    reduction,
    softmax,
    unary,
)
from nnapi_py.ops.normalization import LEAST_LENGTH, InstanceNormalization, L2Normalization
from nnapi_py.ops.reshaping import Reshaping

_Entry = TypeVar("_Entry")


def find(table: Mapping[type[Op], _Entry], kind: type[Op]) -> _Entry | None:
    """The entry for an operation, or for the nearest of its bases."""
    return next((table[base] for base in kind.__mro__ if base in table), None)


def _leaky(x: Value, slope: Value | float) -> Value:
    return (x * slope).where(x < 0, x)


def _is_true(x: Value) -> Value:
    """Any byte but 0 is."""
    return x.at_most(1)


def _truth(predicate: str) -> Callable[[Op, Value, Value], Value]:
    return lambda op, a, b: a.like(1).where(a.binary(f"fcmp {predicate}", b, BOOL), 0)


# Each takes the operation and a vector from each input. A fused activation is applied afterwards.
ELEMENTWISE: dict[type[Op], Callable[..., Value]] = {
    arithmetic.Add: lambda op, a, b: a + b,
    arithmetic.Sub: lambda op, a, b: a - b,
    arithmetic.Mul: lambda op, a, b: a * b,
    arithmetic.Div: lambda op, a, b: a / b,
    arithmetic.Maximum: lambda op, a, b: maths.maximum(a, b),
    arithmetic.Minimum: lambda op, a, b: maths.minimum(a, b),
    arithmetic.SquaredDifference: lambda op, a, b: (a - b) * (a - b),
    arithmetic.Pow: lambda op, a, b: a.intrinsic("pow", b),
    comparison.Equal: _truth("oeq"),
    comparison.NotEqual: _truth("une"),
    comparison.Greater: _truth("ogt"),
    comparison.GreaterEqual: _truth("oge"),
    comparison.Less: _truth("olt"),
    comparison.LessEqual: _truth("ole"),
    comparison.LogicalAnd: lambda op, a, b: _is_true(a * b),
    comparison.LogicalOr: lambda op, a, b: _is_true(a + b),
    comparison.LogicalNot: lambda op, x: 1 - _is_true(x),
    comparison.Select: lambda op, condition, a, b: a.where(condition > 0, b),
    unary.Abs: lambda op, x: abs(x),
    unary.Neg: lambda op, x: -x,
    unary.Square: lambda op, x: x * x,
    unary.Sqrt: lambda op, x: x.intrinsic("sqrt"),
    unary.Rsqrt: lambda op, x: 1 / x.intrinsic("sqrt"),
    unary.Exp: lambda op, x: maths.exp(x),
    unary.Log: lambda op, x: maths.log(x),
    unary.Sin: lambda op, x: x.intrinsic("sin"),
    unary.Cos: lambda op, x: x.intrinsic("cos"),
    unary.Floor: lambda op, x: x.intrinsic("floor"),
    unary.Ceil: lambda op, x: x.intrinsic("ceil"),
    activation.Clamp: lambda op, x: x,
    activation.Logistic: lambda op, x: maths.logistic(x),
    activation.Tanh: lambda op, x: maths.tanh(x),
    activation.HardSwish: lambda op, x: x * maths.clamp(x * (1 / 6) + 0.5, 0, 1),
    activation.Elu: lambda op, x: ((maths.exp(x) - 1) * op.alpha).where(x < 0, x),
    activation.LeakyRelu: lambda op, x: _leaky(x, op.alpha),
    activation.Prelu: lambda op, x, alpha: _leaky(x, alpha),
    activation.Gelu: lambda op, x: maths.gelu_by_tanh(x) if op.approximate else maths.gelu(x),
    conversion.Conversion: lambda op, x: x,
    Reshaping: lambda op, x: x,
}


def reduced_axes(node: Node) -> tuple[int, ...]:
    """The axes of its input along which one of `REDUCING` combines elements."""
    op: Any = node.op
    rank = node.reads[0].type.rank
    if isinstance(op, reduction.Reduction):
        return op.reduced(rank)
    return (1, 2) if isinstance(op, InstanceNormalization) else (op.axis % rank,)


class Along:
    """The reductions along some axes of a space."""

    def __init__(self, axes: Sequence[int], shape: Sequence[int]) -> None:
        self.axes, self.count = axes, math.prod(shape[axis] for axis in axes)

    def sum(self, x: Expression) -> Expression:
        return Reduce(operator.add, 0, x, self.axes)

    def mean(self, x: Expression) -> Expression:
        return Apply(lambda total: total / self.count, self.sum(x))

    def max(self, x: Expression) -> Expression:
        return Reduce(maths.maximum, -math.inf, x, self.axes)

    def min(self, x: Expression) -> Expression:
        return Reduce(maths.minimum, math.inf, x, self.axes)

    def first(self, x: Expression, extreme: Expression) -> Expression:
        """The first position at which x is the extreme, or NaN."""

        def candidate(x: Value, extreme: Value, position: Value) -> Value:
            return position.where(maths.is_same(x, extreme), self.count - 1)

        positions = Apply(candidate, x, extreme, Position(*self.axes))
        return Reduce(Value.at_most, math.inf, positions, self.axes)


def _product(a: Value, b: Value) -> Value:
    """On Android a zero wins, even over a product that has overflowed."""
    return (a * b).where(a.binary("fcmp une", 0, BOOL), 0).where(b.binary("fcmp une", 0, BOOL), 0)


def _square(x: Expression) -> Expression:
    return Apply(lambda x: x * x, x)


def _exponents(op: softmax.Distribution, x: Expression, along: Along) -> Expression:
    # A NaN need not spread through the maximum: it does through the sum.
    scaled = Apply(lambda x: x * op.beta, x)
    return Apply(operator.sub, scaled, Reduce(Value.at_least, -math.inf, scaled, along.axes))


def _softmax(op: softmax.Softmax, x: Expression, along: Along) -> Expression:
    weights = Apply(maths.decay, _exponents(op, x, along))
    return Apply(operator.mul, weights, Apply(lambda total: 1 / total, along.sum(weights)))


def _log_softmax(op: softmax.LogSoftmax, x: Expression, along: Along) -> Expression:
    exponents = _exponents(op, x, along)
    return Apply(
        operator.sub, exponents, Apply(maths.log, along.sum(Apply(maths.decay, exponents)))
    )


def _l2_normalization(op: L2Normalization, x: Expression, along: Along) -> Expression:
    squares = along.sum(_square(x))
    inverse = Apply(lambda total: 1 / total.intrinsic("sqrt").at_least(LEAST_LENGTH), squares)
    return Apply(operator.mul, x, inverse)


def _instance_normalization(op: InstanceNormalization, x: Expression, along: Along) -> Expression:
    deviation = Apply(operator.sub, x, along.mean(x))
    variance = along.mean(_square(deviation))
    gain = Apply(lambda variance: op.gamma / (variance + op.epsilon).intrinsic("sqrt"), variance)
    return Apply(lambda deviation, gain: deviation * gain + op.beta, deviation, gain)


REDUCING: dict[type[Op], Callable[[Any, Expression, Along], Expression]] = {
    reduction.Mean: lambda op, x, along: along.mean(x),
    reduction.ReduceSum: lambda op, x, along: along.sum(x),
    reduction.ReduceMax: lambda op, x, along: along.max(x),
    reduction.ReduceMin: lambda op, x, along: along.min(x),
    reduction.ReduceProd: lambda op, x, along: Reduce(_product, 1, x, along.axes),
    reduction.ReduceAll: lambda op, x, along: Apply(_is_true, along.min(x)),
    reduction.ReduceAny: lambda op, x, along: Apply(_is_true, along.max(x)),
    reduction.Argmax: lambda op, x, along: along.first(x, along.max(x)),
    reduction.Argmin: lambda op, x, along: along.first(x, along.min(x)),
    softmax.Softmax: _softmax,
    softmax.LogSoftmax: _log_softmax,
    L2Normalization: _l2_normalization,
    InstanceNormalization: _instance_normalization,
}


def formula(node: Node, inputs: Sequence[Expression]) -> Expression:
    """The real result of a node that one of the tables has, from its real inputs."""
    if reducing := find(REDUCING, node.kind):
        return reducing(node.op, inputs[0], Along(reduced_axes(node), node.reads[0].type.dims))
    exponent = inputs[-1].number if isinstance(inputs[-1], Number) else 0
    if isinstance(node.op, arithmetic.Pow) and exponent in (2, 3):  # as in a spelling of GELU
        return Apply(lambda x: x * x if exponent == 2 else x * x * x, inputs[0])
    elementwise = find(ELEMENTWISE, node.kind)
    assert elementwise is not None
    return Apply(partial(elementwise, node.op), *inputs)
