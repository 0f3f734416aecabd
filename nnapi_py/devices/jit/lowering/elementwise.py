"""What the elementwise operations compute on real numbers, plain integers and truth values."""

import functools
from collections.abc import Callable

import numpy as np

from nnapi_py.core.types import OperandType
from nnapi_py.devices.jit.expressions.ir import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Argument,
    Expression,
    plus,
)
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, from_real
from nnapi_py.ops import Op, activation, arithmetic, bitwise, comparison, conversion, unary


def _primitive(name: str) -> Callable[..., Expression]:
    return lambda op, x, *others: x.apply(name, *others)


def _floor_division(a: Expression, b: Expression) -> tuple[Expression, Expression]:
    """The quotient and the remainder of integers, as Python's; both are 0 if b is."""
    is_plain = (b > 0) | (b < -1)  # the others could trap
    quotient = a / b.where(is_plain, 1)
    remainder = (a - quotient * b).where(is_plain, 0)
    is_short = remainder.differs(0) & ((remainder ^ b) < 0)
    floor = (quotient - is_short.cast(a.dtype)).where(is_plain, a * b)
    return floor, (remainder + b).where(is_short, remainder)


def _divide(op: Op, a: Expression, b: Expression) -> Expression:
    return a / b if a.dtype.kind == "f" else _floor_division(a, b)[0]


def _floor_divide(op: Op, a: Expression, b: Expression) -> Expression:
    return (
        (a.cast(FLOAT64) / b.cast(FLOAT64)).apply("floor")
        if a.dtype.kind == "f"
        else _floor_division(a, b)[0]
    )


def _floor_mod(op: Op, a: Expression, b: Expression) -> Expression:
    if a.dtype.kind != "f":
        return _floor_division(a, b)[1]
    remainder = a.apply("remainder", b)
    moved = (remainder + b).where((remainder < 0) ^ (b < 0), remainder)
    return moved.where(remainder.differs(0), a.like(0).apply("copysign", b))


def _power(op: Op, a: Expression, b: Expression) -> Expression:
    if isinstance(b, Argument) and b.number in (2, 3):  # as in a spelling of GELU
        return functools.reduce(Expression.__mul__, [a] * int(b.number))
    return a.apply("pow", b)


def _square(x: Expression) -> Expression:
    return x * x


def _elu(op: activation.Elu, x: Expression) -> Expression:
    below = (x.apply("exp") - 1) * op.alpha
    return x.at_least(0) + below.where(below < 0, 0)


def _sign(op: Op, x: Expression) -> Expression:
    return ((x > 0).cast(x.dtype) - (x < 0).cast(x.dtype)).where(x.equals(x), x)


# Each takes the operation and its inputs. A fused activation is applied afterwards.
ELEMENTWISE: dict[type[Op], Callable[..., Expression]] = {
    arithmetic.Add: lambda op, a, b: a + b,
    arithmetic.Sub: lambda op, a, b: a - b,
    arithmetic.Mul: lambda op, a, b: a * b,
    arithmetic.Div: _divide,
    arithmetic.FloorDiv: _floor_divide,
    arithmetic.FloorMod: _floor_mod,
    arithmetic.Maximum: _primitive("maximum"),
    arithmetic.Minimum: _primitive("minimum"),
    arithmetic.SquaredDifference: lambda op, a, b: _square(a - b),
    arithmetic.Pow: _power,
    arithmetic.Atan2: _primitive("atan2"),
    comparison.Equal: lambda op, a, b: a.equals(b),
    comparison.NotEqual: lambda op, a, b: a.differs(b),
    comparison.Greater: lambda op, a, b: a > b,
    comparison.GreaterEqual: lambda op, a, b: a >= b,
    comparison.Less: lambda op, a, b: a < b,
    comparison.LessEqual: lambda op, a, b: a <= b,
    comparison.LogicalAnd: lambda op, a, b: a.cast(BOOL) & b.cast(BOOL),
    comparison.LogicalOr: lambda op, a, b: a.cast(BOOL) | b.cast(BOOL),
    comparison.LogicalNot: lambda op, x: ~x.cast(BOOL),
    unary.Abs: lambda op, x: abs(x),
    unary.Neg: lambda op, x: -x,
    unary.Sign: _sign,
    unary.Square: lambda op, x: x * x,
    unary.Sqrt: _primitive("sqrt"),
    unary.Rsqrt: lambda op, x: 1 / x.apply("sqrt"),
    unary.Exp: _primitive("exp"),
    unary.Log: _primitive("log"),
    unary.Sin: _primitive("sin"),
    unary.Cos: _primitive("cos"),
    unary.Floor: _primitive("floor"),
    unary.Ceil: _primitive("ceil"),
    unary.Round: _primitive("rint"),
    activation.Clamp: lambda op, x: x,
    activation.Logistic: _primitive("logistic"),
    activation.Tanh: _primitive("tanh"),
    activation.HardSwish: _primitive("hard_swish"),
    activation.Elu: _elu,
    activation.LeakyRelu: lambda op, x: x.where(x >= 0, x * op.alpha),
    activation.Prelu: lambda op, x, alpha: x.where(x >= 0, x * alpha),
    activation.Gelu: lambda op, x: x.apply("gelu_by_tanh" if op.approximate else "gelu"),
    conversion.Quantize: lambda op, x: x,
    conversion.Dequantize: lambda op, x: x,
}


def cast(op: conversion.Cast, out: OperandType, x: TypedExpression) -> Expression:
    """CAST converts the stored elements, whatever they stand for."""
    stored = plus(x.numbers, x.type.zero_point)
    if out.dtype.kind not in "iu":
        return from_real(stored, out)
    bounds, dtype = np.iinfo(out.dtype), INT64 if out.dtype == INT64 else INT32
    if stored.dtype == FLOAT32:
        whole = stored.where(stored.equals(stored), 0).at_least(bounds.min).cast(dtype)
        stored = whole.like(bounds.max).where(stored >= bounds.max, whole)
    elif out.is_quantized and stored.dtype.kind == "i":
        stored = stored.at_least(bounds.min).at_most(bounds.max)
    return plus(stored.cast(dtype), -out.zero_point)


def wrapping_cast(op: Op, out: OperandType, x: TypedExpression) -> Expression:
    """Keep the low bits of the stored integers."""
    return _low_bits(plus(x.numbers, x.type.zero_point), out)


def _low_bits(integers: Expression, out: OperandType) -> Expression:
    stored = integers.cast(out.dtype)
    return plus(stored.cast(INT32), -out.zero_point) if out.is_quantized else stored


def _shift_left(a: Expression, b: Expression, bits: int) -> Expression:
    return (a << (b & bits - 1)).where((b >= 0) & (b < bits), 0)


_BITWISE: dict[type[Op], Callable[[Expression, Expression, int], Expression]] = {
    bitwise.BitwiseAnd: lambda a, b, bits: a & b,
    bitwise.BitwiseXor: lambda a, b, bits: a ^ b,
    bitwise.LeftShift: _shift_left,
    bitwise.RightShift: lambda a, b, bits: a >> b.at_least(0).at_most(bits - 1),
}


def on_bits(op: bitwise.Bitwise, out: OperandType, *inputs: TypedExpression) -> Expression:
    """Apply a bitwise operation to the stored integers."""
    a, b = (plus(x.numbers, x.type.zero_point) for x in inputs)
    return _low_bits(_BITWISE[type(op)](a, b, 8 * out.dtype.itemsize), out)
