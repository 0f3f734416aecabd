"""Tools for testing a device: tolerances, a generator of models, and the checks of `nnapi check`.

The names here load on first use, because pytest imports this package for its plug-in.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nnapi_py.testing.checking.search import assert_conforms
    from nnapi_py.testing.tolerance import assert_close

__all__ = ["assert_close", "assert_conforms"]

_MODULES = {"assert_close": "tolerance", "assert_conforms": "checking.search"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
