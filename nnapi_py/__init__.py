"""Android's Neural Networks API for Linux."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nnapi_py.api.library import cffi_library, get_include, library_path
    from nnapi_py.core.errors import Error
    from nnapi_py.core.settings import Settings

__all__ = ["Error", "Settings", "cffi_library", "get_include", "library_path"]

# Names load on first use, so that a C program imports only what its calls need.
_HOMES = {
    "Error": "core.errors",
    "Settings": "core.settings",
    "cffi_library": "api.library",
    "get_include": "api.library",
    "library_path": "api.library",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
