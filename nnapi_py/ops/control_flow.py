"""Operations that run other models. They have no kernel: `execution` runs their sub-plans."""

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.ops.base import Op
from nnapi_py.ops.slots import ANY, BOOL8, Form, tensor, typings

_OUTPUTS = (tensor("output", ANY, many=True),)


class ControlFlow(Op):
    """Stays deferred: its outputs have their declared shapes until it has run."""

    types = typings(BOOL8)


class If(ControlFlow, code=OperationCode.IF, level=4):
    """Runs one of two models on the arguments."""

    forms = (
        Form(
            (
                tensor("condition", BOOL8),
                tensor("then model", OperandCode.MODEL),
                tensor("else model", OperandCode.MODEL),
                tensor("argument", ANY, many=True),
            ),
            _OUTPUTS,
        ),
    )


class While(ControlFlow, code=OperationCode.WHILE, level=4):
    """Runs a body on its own results for as long as a condition holds."""

    forms = (
        Form(
            (
                tensor("condition model", OperandCode.MODEL),
                tensor("body model", OperandCode.MODEL),
                tensor("initial value", ANY, many=True),
            ),
            _OUTPUTS,
        ),
    )
