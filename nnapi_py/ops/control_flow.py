"""Operations that run other models. They have no kernel: `execution` runs their sub-plans."""

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.dtypes import BOOL8, typings
from nnapi_py.declare.op import Limit, Op
from nnapi_py.declare.slots import ANY, Form, tensor

_BRANCHES = (tensor("then model", OperandCode.MODEL), tensor("else model", OperandCode.MODEL))
_LOOP_MODELS = tuple(tensor(f"{role} model", OperandCode.MODEL) for role in ("condition", "body"))
_ARGUMENTS = tensor("argument", ANY, many=True)
_OUTPUTS = (tensor("output", ANY, many=True),)
_FLAG = OperandType(BOOL8, (1,))
# Only a model file has tensors of rank 0, and on Android the shape [1] stands in for them.
_FLAGS = (_FLAG, _FLAG.with_shape(()))


def _mismatch(
    role: str, side: str, declared: OperandTypes, source: str, wanted: OperandTypes
) -> str | None:
    """How the inputs or the outputs of a referenced model differ from what they stand for."""
    if len(declared) != len(wanted):
        return f"the {role} model's {side} count is {len(declared)}; expected {len(wanted)}"
    for position, (a, b) in enumerate(zip(declared, wanted, strict=True)):
        if a.with_shape(None) != b.with_shape(None) or not shapes.agree(a.shape, b.shape):
            return f"the {role} model has {a} as {side} {position}; expected {b}, like {source}"
    return None


def _if_fits(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    flag, then, otherwise, *arguments = inputs
    if flag not in _FLAGS:
        return f"input 0 is {flag}; expected {_FLAG}"
    if then.interface is None or otherwise.interface is None:
        return _unset(1 if then.interface is None else 2)
    return (
        _mismatch("then", "input", then.interface.inputs, "its argument", arguments)
        or _mismatch("then", "output", then.interface.outputs, "the operation's", outputs)
        or _mismatch("else", "input", otherwise.interface.inputs, "its argument", arguments)
        or _mismatch("else", "output", otherwise.interface.outputs, "the operation's", outputs)
    )


def _while_fits(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    test, body, values = inputs[0].interface, inputs[1].interface, inputs[2:]
    if test is None or body is None:
        return _unset(0 if test is None else 1)
    if len(test.outputs) != 1 or test.outputs[0] not in _FLAGS:
        return f"the condition model gives {', '.join(map(str, test.outputs))}; expected {_FLAG}"
    carried = len(body.outputs)
    if not len(outputs) <= carried <= len(values):
        bounds = f"{len(outputs)}, the operation's outputs, to {len(values)}, its initial values"
        return f"the body model's output count is {carried}; expected from {bounds}"
    return (
        _mismatch("condition", "input", test.inputs, "its initial value", values)
        or _mismatch("body", "input", body.inputs, "its initial value", values)
        or _mismatch("body", "output", body.outputs, "its input", body.inputs[:carried])
        or _mismatch("body", "output", body.outputs[: len(outputs)], "the operation's", outputs)
    )


def _unset(position: int) -> str:
    return f"input {position} is a MODEL that refers to none; expected setOperandValueFromModel"


class ControlFlow(Op):
    """Stays deferred: its outputs have their declared shapes until it has run."""

    types = typings(BOOL8)
    method = None


class If(ControlFlow, code=OperationCode.IF, level=4):
    """Runs one of two models on the arguments."""

    limits = (Limit(_if_fits),)
    forms = (Form((tensor("condition", BOOL8), *_BRANCHES, _ARGUMENTS), _OUTPUTS),)


class While(ControlFlow, code=OperationCode.WHILE, level=4):
    """Runs a body on its own results for as long as a condition holds."""

    limits = (Limit(_while_fits),)
    forms = (Form((*_LOOP_MODELS, tensor("initial value", ANY, many=True)), _OUTPUTS),)
