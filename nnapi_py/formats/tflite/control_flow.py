"""Readers of IF and WHILE."""

from collections.abc import Sequence

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import BOOL8
from nnapi_py.formats.tflite.call import Call
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.formats.tflite.tensors import sure_shape
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.control_flow import If, While

_TRUTH = Operand(OperandType(BOOL8))


def _callee(call: Call, role: str, given: Sequence[Operand], wanted: Sequence[Operand]) -> Operand:
    model = call.scope.model(call.options[f"{role}SubgraphIndex"])
    if (interface := model.type.interface) is None:
        return model
    for side, declared, used in zip(interface._fields, interface, (given, wanted), strict=True):
        found, expected = [x.code.name for x in declared], [x.type.code.name for x in used]
        if found != expected:
            raise BadDataError(f"its {role} subgraph's {side} are {found}; expected {expected}")
    return model


def _declare_results(call: Call) -> None:
    """Their shapes cannot be inferred, and those of all that follows depend on them."""
    for output, index in zip(call.outputs, call.operator.outputs, strict=True):
        output.type = output.type.with_shape(sure_shape(call.scope.tensors[index]))


def if_(call: Call, row: Row) -> None:
    """Read IF."""
    condition, *arguments = call.inputs
    branches = [_callee(call, role, arguments, call.outputs) for role in ("then", "else")]
    _declare_results(call)
    call.finish(If, condition, *branches, *arguments)


def while_(call: Call, row: Row) -> None:
    """Read WHILE."""
    values = call.inputs
    if [x.type.code for x in values] != [x.type.code for x in call.outputs]:
        raise BadDataError("its outputs differ from its inputs; expected the same types")
    test, body = _callee(call, "cond", values, [_TRUTH]), _callee(call, "body", values, values)
    _declare_results(call)
    call.finish(While, test, body, *values)
