"""Android's Neural Networks API for Linux.

>>> import nnapi_py as nn
>>> outputs = nn.load("model.tflite").compile().run(image)
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nnapi_py.api.compiled import CompiledModel as CompiledModel
    from nnapi_py.api.hardware import devices as devices
    from nnapi_py.api.library import cffi_library as cffi_library
    from nnapi_py.api.library import get_include as get_include
    from nnapi_py.api.library import library_path as library_path
    from nnapi_py.api.model import Model as Model
    from nnapi_py.api.model import load as load
    from nnapi_py.api.tensor import Tensor as Tensor
    from nnapi_py.core.errors import Error as Error
    from nnapi_py.core.settings import Settings as Settings
    from nnapi_py.kernels.custom import Extension as Extension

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
__all__ = list(_HOMES)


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
