"""Arithmetic on two tensors, element by element, with broadcasting."""

from collections.abc import Sequence
from typing import ClassVar

from nnapi_py.core.codes import FuseCode, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, broadcast
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare import dtypes
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, in_float32, never
from nnapi_py.declare.dtypes import (
    COMPLEX64,
    FLOAT64,
    FLOATS,
    INT32,
    INT64,
    QUANT8S,
    QUANT16_SYMM,
    UNSIGNED,
    beyond,
    typings,
)
from nnapi_py.declare.op import Limit, Op, Rule, arguments
from nnapi_py.declare.rules import output_scale_above_product, up_to_4d
from nnapi_py.declare.slots import ACTIVATION, Form, tensor

OPERANDS = (tensor("a"), tensor("b"))
# Every kind of number that TFLite computes with.
NUMBERS = (*FLOATS, *dtypes.INTEGERS, *QUANT8S, QUANT16_SYMM)
# Those that only a few of its operators take.
RARE_NUMBERS = (FLOAT64, *UNSIGNED)


class Elementwise(Op):
    """Each element of the output comes from the elements at its place in the inputs."""

    def infer(self, *inputs: OperandType) -> Dims:
        dims: Dims = ()
        for operand in inputs:
            dims = broadcast(dims, operand.dims)
        return dims


class Binary(Elementwise):
    """A function of two numbers."""

    forms = (Form(OPERANDS),)
    types = typings(*NUMBERS)


def _up_to_4d_if_both_known(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    return up_to_4d(inputs, outputs) if inputs[0].shape and inputs[1].shape else None


class Arithmetic(Binary):
    """The four operations that end in a fused activation."""

    activation: FuseCode = FuseCode.NONE

    forms = (Form((*OPERANDS, ACTIVATION)),)
    types = (
        *typings(*FLOATS, *QUANT8S),
        *typings(INT32, level=4),
        *beyond(INT64, QUANT16_SYMM, *RARE_NUMBERS, COMPLEX64),
    )
    limits: ClassVar[Sequence[Limit]] = (Limit(_up_to_4d_if_both_known),)
    android_checks: ClassVar[Sequence[Rule]] = (up_to_4d,)
    accepts_empty = True
    method = arguments(quantization=None)

    def check_as_android(self, inputs: OperandTypes) -> None:
        require(
            inputs[0].code is not INT32 or self.activation is FuseCode.NONE,
            f"the activation is {self.activation.name}; expected NONE with TENSOR_INT32",
        )


class Add(Arithmetic, code=OperationCode.ADD):
    """a + b."""


class Sub(Arithmetic, code=OperationCode.SUB, level=2):
    """a - b."""

    types = (
        *typings(*FLOATS),
        *typings(*QUANT8S, level=3),
        *typings(INT32, level=4),
        *beyond(INT64, QUANT16_SYMM, *RARE_NUMBERS),
    )

    @decomposition()
    def as_sum(self, b: Builder, x: Symbol, y: Symbol, out: OperandType) -> Symbol:
        return b.add(x, b.mul(y, -1), activation=self.activation)


class Mul(Arithmetic, code=OperationCode.MUL):
    """a * b."""

    limits = (*Arithmetic.limits, Limit(output_scale_above_product))


def _not_quantized(inputs: OperandTypes, _: OperandTypes) -> str | None:
    if inputs[0].is_quantized:
        return f"input 0 is {inputs[0]}; Android accepts that type, but cannot divide it"
    return None


class Div(Arithmetic, code=OperationCode.DIV, level=2):
    """a / b. Integers are rounded down, and give 0 where b is 0."""

    types = (*typings(*FLOATS, dtypes.QUANT8_SIGNED), *typings(INT32, level=4), *beyond(*NUMBERS))
    android_checks = (up_to_4d, _not_quantized)


class Extremum(Binary):
    """One of two numbers."""

    types = (*typings(*FLOATS, INT32, *QUANT8S), *beyond(INT64, QUANT16_SYMM, *RARE_NUMBERS))
    method = arguments(quantization="same")


class Maximum(Extremum, code=OperationCode.MAXIMUM, level=3):
    """The greater of a and b."""


class Minimum(Extremum, code=OperationCode.MINIMUM, level=3):
    """The lesser of a and b."""


class Pow(Binary, code=OperationCode.POW, level=3):
    """a ** b."""

    types = (*typings(*FLOATS), *beyond(INT32))


class SquaredDifference(Binary, name="SQUARED_DIFFERENCE"):
    """(a - b) ** 2."""

    method = arguments(quantization=None)

    @decomposition()
    @in_float32
    def as_square(self, b: Builder, x: Symbol, y: Symbol, out: OperandType) -> Symbol:
        return b.square(b.sub(x, y))


class FloorDiv(Binary, name="FLOOR_DIV"):
    """a / b, rounded down."""

    @decomposition(exact=never)  # the quotient may round up to a whole number
    @in_float32
    def as_floor(self, b: Builder, x: Symbol, y: Symbol, out: OperandType) -> Symbol | None:
        return b.floor(b.div(x, y)) if out.code in FLOATS else None


class FloorMod(Binary, name="FLOOR_MOD"):
    """What FLOOR_DIV leaves over, which has the sign of b."""

    @decomposition(exact=never)
    @in_float32
    def as_difference(self, b: Builder, x: Symbol, y: Symbol, out: OperandType) -> Symbol:
        return b.sub(x, b.mul(b.floor_div(x, y), y))


class Atan2(Binary, name="ATAN2"):
    """The angle of the point (b, a)."""

    types = typings(*FLOATS, FLOAT64)
