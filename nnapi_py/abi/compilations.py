"""ANeuralNetworksCompilation, and the query of which operations devices support."""

from nnapi_py.abi import calls
from nnapi_py.abi.calls import Pointer, PointerOrNull, as_bytes, as_text, function
from nnapi_py.abi.devices import read_devices
from nnapi_py.runtime.compilation import Compilation, supported_by
from nnapi_py.runtime.memory import Side
from nnapi_py.runtime.model import RuntimeModel


@function("Model_getSupportedOperationsForDevices")
def get_supported(model: RuntimeModel, devices: Pointer, count: int, supported: Pointer) -> None:
    if count:
        model.require_finished()
    answers = supported_by(model, read_devices(devices, count))
    supported[0 : len(answers)] = answers


@function("Compilation_create")
def create(model: RuntimeModel) -> Compilation:
    return Compilation(model)


@function("Compilation_createForDevices")
def create_for_devices(model: RuntimeModel, devices: Pointer, count: int) -> Compilation:
    return Compilation(model, read_devices(devices, count))


calls.free_function("Compilation_free", Compilation)
calls.method("Compilation_setPreference", Compilation, Compilation.set_preference)
calls.method("Compilation_setPriority", Compilation, Compilation.set_priority)
calls.method("Compilation_setTimeout", Compilation, Compilation.set_timeout)
calls.method("Compilation_finish", Compilation, Compilation.finish)


@function("Compilation_setCaching")
def set_caching(compilation: Compilation, folder: Pointer, token: Pointer) -> None:
    # Cached code is found by its content, so a token that is used twice does no harm.
    compilation.set_cache_folder(as_text(folder))


@function("Compilation_addExtensionAttribute")
def add_attribute(
    compilation: Compilation, name: Pointer, code: int, data: PointerOrNull, length: int
) -> None:
    as_bytes(data, length)
    compilation.add_attribute(as_text(name), code)


@function("Compilation_getPreferredMemoryAlignmentForInput")
@function("Compilation_getPreferredMemoryPaddingForInput")
def get_multiple_for_input(compilation: Compilation, index: int) -> int:
    return compilation.preferred_multiple(Side.INPUT, index)


@function("Compilation_getPreferredMemoryAlignmentForOutput")
@function("Compilation_getPreferredMemoryPaddingForOutput")
def get_multiple_for_output(compilation: Compilation, index: int) -> int:
    return compilation.preferred_multiple(Side.OUTPUT, index)
