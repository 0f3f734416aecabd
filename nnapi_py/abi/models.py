"""ANeuralNetworksModel."""

from nnapi_py.abi.calls import (
    Pointer,
    PointerOrNull,
    as_bytes,
    as_member_items,
    as_text,
    free_function,
    function,
)
from nnapi_py.core.errors import Error
from nnapi_py.core.types import OperandType
from nnapi_py.runtime import extensions
from nnapi_py.runtime.memory import Memory
from nnapi_py.runtime.model import RuntimeModel
from nnapi_py.runtime.operand_types import make_type, read_dimensions


def read_type(type: Pointer, label: str) -> OperandType:
    """The ANeuralNetworksOperandType that was given for the operand that `label` names."""
    try:
        dimensions = as_member_items(type.dimensions, type.dimensionCount, "dimensions")
        return make_type(type.type, read_dimensions(dimensions), type.scale, type.zeroPoint)
    except Error as error:
        raise error.within(label) from None


@function("Model_create")
def create() -> RuntimeModel:
    return RuntimeModel()


free_function("Model_free", RuntimeModel)


@function("Model_addOperand")
def add_operand(model: RuntimeModel, type: Pointer) -> None:
    model.require_building()
    model.add_operand(read_type(type, f"operand {len(model.spec.operands)}"))


@function("Model_setOperandValue")
def set_value(model: RuntimeModel, index: int, buffer: PointerOrNull, length: int) -> None:
    model.set_value(index, as_bytes(buffer, length))


@function("Model_setOperandValueFromMemory")
def set_value_from_memory(
    model: RuntimeModel, index: int, memory: Memory, offset: int, length: int
) -> None:
    model.set_value_from_memory(index, memory, offset, length)


@function("Model_setOperandValueFromModel")
def set_value_from_model(model: RuntimeModel, index: int, value: RuntimeModel) -> None:
    model.set_value_from_model(index, value)


@function("Model_setOperandSymmPerChannelQuantParams")
def set_channel_scales(model: RuntimeModel, index: int, parameters: Pointer) -> None:
    model.require_building()
    scales = as_member_items(parameters.scales, parameters.scaleCount, "scales")
    model.set_channel_scales(index, parameters.channelDim, scales)


@function("Model_setOperandExtensionData")
def set_extension_data(model: RuntimeModel, index: int, data: PointerOrNull, length: int) -> None:
    model.set_extension_data(index, as_bytes(data, length))


@function("Model_addOperation")
def add_operation(
    model: RuntimeModel,
    code: int,
    input_count: int,
    inputs: Pointer,
    output_count: int,
    outputs: Pointer,
) -> None:
    model.add_operation(code, inputs[0:input_count], outputs[0:output_count])


@function("Model_addOperationEx")
def add_operation_ex(
    model: RuntimeModel,
    code: int,
    input_count: int,
    inputs: Pointer,
    output_count: int,
    outputs: Pointer,
) -> None:
    model.add_operation_ex(code, inputs[0:input_count], outputs[0:output_count])


@function("Model_identifyInputsAndOutputs")
def identify(
    model: RuntimeModel, input_count: int, inputs: Pointer, output_count: int, outputs: Pointer
) -> None:
    model.identify(inputs[0:input_count], outputs[0:output_count])


@function("Model_relaxComputationFloat32toFloat16")
def relax(model: RuntimeModel, allow: bool) -> None:
    model.relax(allow)


@function("Model_finish")
def finish(model: RuntimeModel) -> None:
    model.finish()


@function("Model_getExtensionOperandType")
@function("Model_getExtensionOperationType")
def get_extension_code(model: RuntimeModel, name: Pointer, code: int) -> int:
    return extensions.issue(as_text(name), code)
