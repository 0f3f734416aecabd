"""A layer over the C functions that shows AddressSanitizer the accesses to the host's buffers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from nnapi_py.abi import handles
from nnapi_py.abi.exports import RUN_FUNCTIONS, Body, add_layer, core, ffi
from nnapi_py.runtime.execution import Execution
from nnapi_py.runtime.model import RuntimeModel

_CACHE_TOKEN_BYTES = 32


class _Access(NamedTuple):
    pointer: Any
    size: int
    is_write: bool = False


def _array(pointer: Any, count: int, *, is_write: bool = False) -> _Access:
    return _Access(pointer, count * ffi.sizeof(ffi.typeof(pointer).item), is_write)


def _buffer(*arguments: Any, is_write: bool = False) -> list[_Access]:
    pointer, length = arguments[-2:]
    return [_Access(pointer, length, is_write)]


def _operand_lists(*arguments: Any) -> list[_Access]:
    input_count, inputs, output_count, outputs = arguments[-4:]
    return [_array(inputs, input_count), _array(outputs, output_count)]


def _supported_flags(model: Any, _devices: Any, _count: int, flags: Any) -> list[_Access]:
    return [_array(flags, len(handles.find(model, RuntimeModel).spec.operations), is_write=True)]


def _output_dimensions(execution: Any, index: int, dimensions: Any) -> list[_Access]:
    shape = handles.find(execution, Execution).output_shape(index).shape
    return [_array(dimensions, len(shape or ()), is_write=True)]


# What a call that has succeeded may access, given its arguments.
_ACCESSES: dict[str, Callable[..., list[_Access]]] = {
    "Model_addOperand": lambda _, given: [_array(given.dimensions, given.dimensionCount)],
    "Model_setOperandValue": _buffer,
    "Model_setOperandExtensionData": _buffer,
    "Model_setOperandSymmPerChannelQuantParams": lambda _, _index, channels: [
        _array(channels.scales, channels.scaleCount)
    ],
    "Model_addOperation": _operand_lists,
    "Model_addOperationEx": _operand_lists,
    "Model_identifyInputsAndOutputs": _operand_lists,
    "Model_getSupportedOperationsForDevices": _supported_flags,
    "Compilation_setCaching": lambda _, _folder, token: [_array(token, _CACHE_TOKEN_BYTES)],
    "Execution_setInput": _buffer,
    "Execution_setOutput": partial(_buffer, is_write=True),
    "Execution_getOutputOperandDimensions": _output_dimensions,
}

# Each execution's inputs and outputs, which may be freed between binding and running.
_bound: dict[Any, list[_Access]] = {}


def enable() -> None:
    """Add the layer."""
    add_layer(_wrap)


def _wrap(name: str, body: Body) -> Body:
    def call(*arguments: Any) -> int | None:
        if name in RUN_FUNCTIONS:
            _check(_bound.get(arguments[0], []))
        result = body(*arguments)
        # Only now, since a call that refuses a length reads nothing.
        accesses = _ACCESSES[name](*arguments) if name in _ACCESSES else []
        _check(accesses)
        if name in {"Execution_setInput", "Execution_setOutput"}:
            _bound.setdefault(arguments[0], []).extend(accesses)
        elif name == "Execution_free":
            _bound.pop(arguments[0], None)
        return result

    return call


def _check(accesses: list[_Access]) -> None:
    for access in accesses:
        core.nnapi_check_buffer(*access)
