"""What Android checks of an operation when it is added, and of a whole model at `finish`."""

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.levels import BEYOND_NNAPI, RELEASES
from nnapi_py.ir.order import operation_label, run_order, writers
from nnapi_py.ir.spec import ModelSpec, Operand, Operation
from nnapi_py.kernels.custom import find_extension
from nnapi_py.runtime.extensions import Undefined


def check_level(needed: int, allowed: int, reason: str) -> None:
    """Refuse what no Android accepts, or only one later than NNAPI_FEATURE_LEVEL names."""
    if needed == BEYOND_NNAPI:
        raise BadDataError(reason)
    if needed > allowed:
        release = f"feature level {needed} (Android {RELEASES[needed].android})"
        raise BadDataError(f"{reason}, which needs {release}; NNAPI_FEATURE_LEVEL is {allowed}")


def check_operation(spec: ModelSpec, index: int, operation: Operation, level: int) -> None:
    """Check the counts, types, ranks and quantisation of an operation's operands."""
    try:
        need = spec.need(operation)
        check_level(need.level, level, need.reason)
    except Error as error:
        raise error.within(operation_label(operation.kind.name, index)) from None


def check_model(spec: ModelSpec, level: int) -> None:
    """Check a model that is complete."""
    if not spec.operations:
        raise BadDataError("the model has no operation; expected at least one")
    for side, indexes in (("input", spec.inputs), ("output", spec.outputs)):
        for position, index in enumerate(indexes):
            if spec.operands[index].value is not None:
                found = f"model {side} {position} is operand {index}, which was given a value"
                raise BadDataError(f"{found}; expected an operand with one role")
    run_order(spec)
    sourced = {*spec.inputs, *writers(spec)}
    for index, operand in enumerate(spec.operands):
        if complaint := _complaint(operand, has_source=index in sourced):
            raise BadDataError(f"operand {index} is {operand.type} {complaint}")
    # Scales and referenced models may have been replaced since the operations were added.
    for index, operation in enumerate(spec.operations):
        check_operation(spec, index, operation, level)
        if issubclass(kind := operation.kind, Undefined) and not find_extension(kind.extension):
            label = operation_label(kind.name, index)
            raise BadDataError(f"{label}: no device offers the extension {kind.extension!r}")


def _complaint(operand: Operand, *, has_source: bool) -> str | None:
    declared = operand.type
    refers_to_model = isinstance(operand.value, ModelSpec)
    if refers_to_model and declared.code is not OperandCode.MODEL:
        return "but refers to a model; expected the type MODEL"
    if declared.code is OperandCode.MODEL and not refers_to_model:
        return "but refers to none; expected setOperandValueFromModel"
    if declared.code is OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL and declared.channels is None:
        return "but has no scales; expected setOperandSymmPerChannelQuantParams"
    if declared.code is OperandCode.TENSOR_INT32 and (
        not declared.scale >= 0 or declared.zero_point
    ):
        return "but must have a scale of 0 or more, and zero point 0"
    if operand.value is None and not has_source:
        return "and nothing writes it; expected a constant, a model input or a result"
    return None
