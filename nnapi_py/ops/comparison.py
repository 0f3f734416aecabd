"""Operations that give or take truth values: comparisons, logic and SELECT."""

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare import dtypes
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import BOOL8, FLOATS, INT32, INT64, QUANT8S, QUANT16_SYMM, typings
from nnapi_py.declare.op import arguments
from nnapi_py.declare.slots import Form, tensor
from nnapi_py.ops.arithmetic import OPERANDS, RARE_NUMBERS, Binary, Elementwise
from nnapi_py.ops.unary import Unary


class Comparison(Binary):
    """Compares the real numbers that two tensors stand for."""

    forms = (Form(OPERANDS, (tensor("output", BOOL8),)),)
    types = (*typings(*FLOATS, INT32, *QUANT8S, BOOL8), *dtypes.beyond(INT64, QUANT16_SYMM))


class Equal(Comparison, code=OperationCode.EQUAL, level=3):
    """a == b."""


class NotEqual(Comparison, code=OperationCode.NOT_EQUAL, level=3):
    """a != b."""


class Greater(Comparison, code=OperationCode.GREATER, level=3):
    """a > b."""


class GreaterEqual(Comparison, code=OperationCode.GREATER_EQUAL, level=3):
    """a >= b."""


class Less(Comparison, code=OperationCode.LESS, level=3):
    """a < b."""


class LessEqual(Comparison, code=OperationCode.LESS_EQUAL, level=3):
    """a <= b."""


class LogicalAnd(Binary, code=OperationCode.LOGICAL_AND, level=3):
    """a and b."""

    types = typings(BOOL8)


class LogicalOr(Binary, code=OperationCode.LOGICAL_OR, level=3):
    """a or b."""

    types = typings(BOOL8)


class LogicalNot(Unary, code=OperationCode.LOGICAL_NOT, level=3):
    """not x."""

    types = typings(BOOL8)


def _same_shapes(inputs: OperandTypes, _: OperandTypes) -> str | None:
    for position, operand in enumerate(inputs):
        if operand.shape != inputs[0].shape:
            return f"input {position} is {operand}; expected the shape of the condition {inputs[0]}"
    return None


class Select(Elementwise, code=OperationCode.SELECT, level=3):
    """a where the condition holds, else b. Only beyond NNAPI do the three broadcast."""

    forms = (Form((tensor("condition", BOOL8), *OPERANDS)),)
    types = (
        *typings(*FLOATS, INT32, *QUANT8S),
        *dtypes.beyond(INT64, BOOL8, QUANT16_SYMM, *RARE_NUMBERS, dtypes.COMPLEX64),
    )
    android_checks = (_same_shapes,)
    method = arguments(quantization="same")

    @decomposition(exact=always)
    def with_equal_shapes(self, b: Builder, *inputs: Symbol, out: OperandType) -> Symbol:
        tensors = (
            x if x.type.dims == out.dims else b.broadcast_to(x, shape=out.dims) for x in inputs
        )
        return b.select(*tensors, out=out)
