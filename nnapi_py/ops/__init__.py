"""What each operation is: its operand lists, its parameters and its shapes. A file a family."""

import importlib
import pkgutil

from nnapi_py.declare.op import BY_CODE, BY_NAME, Op

__all__ = ["BY_CODE", "BY_NAME", "Op"]

# Defining an operation registers it, so a new family needs no mention here.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
