"""ANeuralNetworksModel."""

from collections.abc import Callable

from nnapi_py.abi import calls
from nnapi_py.abi.calls import Pointer, PointerOrNull, as_bytes, as_member_items, as_text, function
from nnapi_py.core.errors import Error
from nnapi_py.core.types import OperandType
from nnapi_py.runtime import extensions
from nnapi_py.runtime.model import RuntimeModel
from nnapi_py.runtime.operand_types import make_type, read_dimensions


def read_type(type: Pointer, label: str) -> OperandType:
    """The ANeuralNetworksOperandType that was given for the operand that `label` names."""
    try:
        dimensions = as_member_items(type.dimensions, type.dimensionCount, "dimensions")
        return make_type(type.type, read_dimensions(dimensions), type.scale, type.zeroPoint)
    except Error as error:
        raise error.within(label) from None


calls.constructor("Model_create", RuntimeModel)
calls.free_function("Model_free", RuntimeModel)
calls.method("Model_setOperandValueFromMemory", RuntimeModel, RuntimeModel.set_value_from_memory)
calls.method("Model_setOperandValueFromModel", RuntimeModel, RuntimeModel.set_value_from_model)
calls.method("Model_relaxComputationFloat32toFloat16", RuntimeModel, RuntimeModel.relax)
calls.method("Model_finish", RuntimeModel, RuntimeModel.finish)


@function("Model_addOperand")
def add_operand(model: RuntimeModel, type: Pointer) -> None:
    model.require_building()
    model.add_operand(read_type(type, f"operand {len(model.spec.operands)}"))


@function("Model_setOperandValue")
def set_value(model: RuntimeModel, index: int, buffer: PointerOrNull, length: int) -> None:
    model.set_value(index, as_bytes(buffer, length))


@function("Model_setOperandSymmPerChannelQuantParams")
def set_channel_scales(model: RuntimeModel, index: int, parameters: Pointer) -> None:
    model.require_building()
    scales = as_member_items(parameters.scales, parameters.scaleCount, "scales")
    model.set_channel_scales(index, parameters.channelDim, scales)


@function("Model_setOperandExtensionData")
def set_extension_data(model: RuntimeModel, index: int, data: PointerOrNull, length: int) -> None:
    model.set_extension_data(index, as_bytes(data, length))


def _define_adder(name: str, add: Callable[..., None]) -> None:
    @function(name)
    def add_operation(
        model: RuntimeModel,
        code: int,
        input_count: int,
        inputs: Pointer,
        output_count: int,
        outputs: Pointer,
    ) -> None:
        add(model, code, inputs[0:input_count], outputs[0:output_count])


_define_adder("Model_addOperation", RuntimeModel.add_operation)
_define_adder("Model_addOperationEx", RuntimeModel.add_operation_ex)


@function("Model_identifyInputsAndOutputs")
def identify(
    model: RuntimeModel, input_count: int, inputs: Pointer, output_count: int, outputs: Pointer
) -> None:
    model.identify(inputs[0:input_count], outputs[0:output_count])


@function("Model_getExtensionOperandType")
@function("Model_getExtensionOperationType")
def get_extension_code(model: RuntimeModel, name: Pointer, code: int) -> int:
    return extensions.issue(as_text(name), code)
