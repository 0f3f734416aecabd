"""Arithmetic on two tensors, element by element, with broadcasting."""

from nnapi_py.core.codes import FuseCode, OperationCode
from nnapi_py.core.shapes import Dims, broadcast
from nnapi_py.core.types import OperandType
from nnapi_py.ops.base import Limit, Op
from nnapi_py.ops.rules import output_scale_above_product
from nnapi_py.ops.slots import (
    ACTIVATION,
    FLOATS,
    INT32,
    QUANT8S,
    UP_TO_4D,
    Form,
    tensor,
    typings,
)


class Elementwise(Op):
    """Each element of the output comes from the elements at its place in the inputs."""

    def infer(self, *inputs: OperandType) -> Dims:
        dims: Dims = ()
        for operand in inputs:
            dims = broadcast(dims, operand.dims)
        return dims


class Arithmetic(Elementwise):
    """The four operations that end in a fused activation."""

    activation: FuseCode = FuseCode.NONE

    forms = (Form((tensor("a", ranks=UP_TO_4D), tensor("b", ranks=UP_TO_4D), ACTIVATION)),)
    types = (*typings(*FLOATS, *QUANT8S), *typings(INT32, level=4))
    accepts_empty = True


class Add(Arithmetic, code=OperationCode.ADD):
    """a + b."""


class Mul(Arithmetic, code=OperationCode.MUL):
    """a * b."""

    limits = (Limit(output_scale_above_product),)
