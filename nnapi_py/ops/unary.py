"""Mathematical functions of one number."""

import math

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, in_float32, never
from nnapi_py.declare.dtypes import FLOAT64, FLOATS, INT32, QUANT8S, QUANT16_SYMM, beyond, typings
from nnapi_py.declare.op import arguments
from nnapi_py.declare.rules import up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form
from nnapi_py.ops.arithmetic import NUMBERS, Elementwise


class Unary(Elementwise):
    """A function of one number."""

    forms = (Form((INPUT,)),)
    types = (*typings(*FLOATS), *beyond(*QUANT8S, QUANT16_SYMM))


class Rescaling(Unary):
    """A function whose quantised result needs a scale from the caller."""

    method = arguments(quantization=None)


class Abs(Unary, code=OperationCode.ABS, level=3):
    """|x|."""

    types = (*typings(*FLOATS), *typings(INT32, level=4), *beyond(*NUMBERS))
    method = arguments(quantization="same")

    @decomposition()
    @in_float32
    def as_two_relus(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.add(b.relu(x), b.relu(b.mul(x, -1)))


class Neg(Rescaling, code=OperationCode.NEG, level=3):
    """-x."""

    types = (*typings(*FLOATS, INT32), *beyond(*NUMBERS))

    @decomposition()
    def as_product(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.mul(x, -1)


class Sign(Unary, name="SIGN"):
    """-1, 0 or 1."""

    types = typings(*NUMBERS, FLOAT64)

    @decomposition()
    @in_float32
    def as_selects(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.select(b.greater(x, 0), 1, b.select(b.less(x, 0), -1, b.abs(x)))


class Square(Rescaling, name="SQUARE"):
    """x * x."""

    types = typings(*NUMBERS)

    @decomposition()
    def as_product(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.mul(x, x, out=out)


class Sqrt(Rescaling, code=OperationCode.SQRT, level=3):
    """The square root."""


class Rsqrt(Rescaling, code=OperationCode.RSQRT, level=3):
    """1 / sqrt(x)."""

    types = (*typings(*FLOATS), *typings(*QUANT8S, level=7), *beyond(QUANT16_SYMM))


class Exp(Rescaling, code=OperationCode.EXP, level=3):
    """e ** x."""


class Log(Rescaling, code=OperationCode.LOG, level=3):
    """The natural logarithm."""


class Sin(Rescaling, code=OperationCode.SIN, level=3):
    """The sine of an angle in radians."""


class Cos(Rescaling, name="COS"):
    """The cosine of an angle in radians."""

    @decomposition(exact=never)
    @in_float32
    def as_sine(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.sin(b.add(x, math.pi / 2))


class Floor(Unary, code=OperationCode.FLOOR):
    """The greatest whole number that is not above x."""

    forms = (Form((INPUT_UP_TO_4D,)),)
    android_checks = (up_to_4d,)


class Ceil(Unary, name="CEIL"):
    """The least whole number that is not below x."""

    @decomposition()
    @in_float32
    def as_floor(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.neg(b.floor(b.neg(x)))


class Round(Unary, name="ROUND"):
    """The nearest whole number, or the even one of two."""
