"""Android's Neural Networks API for Linux.

>>> import nnapi_py as nn
>>> outputs = nn.load("model.tflite").compile().run(image)
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nnapi_py.api.compiled import CompiledModel
    from nnapi_py.api.hardware import devices
    from nnapi_py.api.library import cffi_library, get_include, library_path
    from nnapi_py.api.model import Model, load
    from nnapi_py.api.tensor import Tensor
    from nnapi_py.core.errors import Error
    from nnapi_py.core.settings import Settings
    from nnapi_py.kernels.custom import Extension

__all__ = [
    "CompiledModel",
    "Error",
    "Extension",
    "Model",
    "Settings",
    "Tensor",
    "cffi_library",
    "devices",
    "get_include",
    "library_path",
    "load",
]

# Names load on first use, so that a C program imports only what its calls need.
_HOMES = {
    "CompiledModel": "api.compiled",
    "Error": "core.errors",
    "Extension": "kernels.custom",
    "Model": "api.model",
    "Settings": "core.settings",
    "Tensor": "api.tensor",
    "cffi_library": "api.library",
    "devices": "api.hardware",
    "get_include": "api.library",
    "library_path": "api.library",
    "load": "api.model",
}


def _public(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _DevicesPackage(ModuleType):
    """`devices` names both a function and a subpackage, so calling the subpackage does for both."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return _public("devices")(*arguments, **named)


importlib.import_module(f"{__name__}.devices").__class__ = _DevicesPackage

if not TYPE_CHECKING:  # where it would let a misspelt name pass
    __getattr__ = _public
