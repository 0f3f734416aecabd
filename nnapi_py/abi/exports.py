"""Attaches Python functions to the C API, and turns their outcomes into result codes.

    @export("Model_create")          # ANeuralNetworksModel_create
    def model_create(out: Any) -> None: ...

    @export("getDeviceCount")        # ANeuralNetworks_getDeviceCount
    def get_device_count(out: Any) -> None: ...

Returning None means NO_ERROR, and an int is passed on. An exception becomes a result code and one
line in the log.
"""

import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import nnapi_py.lib._core as _core
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error
from nnapi_py.host.log import logger

Body = Callable[..., int | None]
_Function = TypeVar("_Function", bound=Body)

ffi: Any = _core.ffi
core: Any = _core.lib

RUN_FUNCTIONS = {
    "Execution_compute",
    "Execution_burstCompute",
    "Execution_startCompute",
    "Execution_startComputeWithDependencies",
}

# capi/declarations.py names the callback of each function of the headers.
_CALLBACK_PREFIX = "python_"
_API_PREFIX = "ANeuralNetworks"
_C_NAMES = {
    name.removeprefix(_CALLBACK_PREFIX + _API_PREFIX).lstrip("_"): name.removeprefix(
        _CALLBACK_PREFIX
    )
    for name in dir(core)
    if name.startswith(_CALLBACK_PREFIX)
}
_bodies: dict[str, Body] = {}


def export(name: str) -> Callable[[_Function], _Function]:
    """Make the decorated function the body of a C function, named without its prefix."""

    def decorate(function: _Function) -> _Function:
        _attach(_C_NAMES[name], function)
        _bodies[name] = function
        return function

    return decorate


def add_layer(wrap: Callable[[str, Body], Body]) -> None:
    """Replace each function's body with what `wrap` makes of its name and that body."""
    for name, body in list(_bodies.items()):
        export(name)(wrap(name, body))


def missing_exports() -> list[str]:
    """The functions of the headers that have no body."""
    return sorted(_C_NAMES.keys() - _bodies.keys())


def attach_missing_exports() -> None:
    """Make functions without a body fail: cffi would have them return 0, which is NO_ERROR."""
    for name in missing_exports():
        _attach(_C_NAMES[name], _refuse)


def _refuse(*_arguments: object) -> None:
    raise NotImplementedError("this function is not implemented")


def _attach(c_name: str, function: Body) -> None:
    callback_name = _CALLBACK_PREFIX + c_name
    returns = ffi.typeof(getattr(core, callback_name)).result.cname
    # The few functions that return a quantity have no way to report a failure, and yield 0.
    has_result_code = returns == "int"

    def call(*arguments: object) -> int:
        return function(*arguments) or 0

    ffi.def_extern(
        callback_name,
        error=ResultCode.OP_FAILED if has_result_code else None,
        onerror=partial(_report, c_name, has_result_code),
    )(function if returns == "void" else call)


def _report(
    c_name: str, has_result_code: bool, _kind: object, error: BaseException, _traceback: object
) -> int | None:
    if isinstance(error, Error):
        code, message = ResultCode(error.code), str(error)
    elif isinstance(error, MemoryError):
        code, message = ResultCode.OUT_OF_MEMORY, str(error) or "an allocation failed"
    elif isinstance(error, KeyboardInterrupt):
        core.nnapi_note_interrupt()
        code, message = ResultCode.OP_FAILED, "interrupted"
    else:
        code, message = ResultCode.OP_FAILED, f"{type(error).__name__}: {error}"
        for frame in traceback.extract_tb(error.__traceback__):
            logger.debug("%s:%s in %s", frame.filename, frame.lineno, frame.name)
    logger.error("%s: %s: %s", c_name, code.name, message)
    return code if has_result_code else None
