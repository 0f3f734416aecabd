"""What the library runs in Python on its first call, and when the process exits."""

import atexit
import importlib
import os
import pkgutil
import sys
import warnings

import numpy  # noqa: F401, ICN001 - its threads must start now, while signals are blocked

from nnapi_py import abi
from nnapi_py.abi.exports import attach_missing_exports, core
from nnapi_py.core.errors import BadDataError
from nnapi_py.host import c_exit
from nnapi_py.host.gate import gate
from nnapi_py.host.log import logger


def start(*, embedded: bool) -> None:
    """Attach every callback. `embedded` says that the interpreter is ours, not the host's."""
    if embedded:
        c_exit.outlives_handlers = True
        warnings.simplefilter("ignore")
        sys.unraisablehook = lambda event: logger.debug("ignored %r", event.exc_value)
    for module in pkgutil.iter_modules(abi.__path__, f"{abi.__name__}."):
        importlib.import_module(module.name)
    attach_missing_exports()
    if core.nnapi_has_leak_sanitizer():
        from nnapi_py.abi.layers import sanitizers

        sanitizers.enable()
    if _is_strict():
        from nnapi_py.abi.layers import strict

        strict.enable()


def _is_strict() -> bool:
    value = os.environ.get("NNAPI_STRICT", "").strip()
    if value not in {"", "0", "1"}:
        raise BadDataError(f"NNAPI_STRICT is {value!r}; expected 0 or 1")
    return value == "1"


def stop() -> None:
    """End an embedded interpreter's work. It is never finalised, as calls may still arrive."""
    atexit._run_exitfuncs()
    gate.shut()
