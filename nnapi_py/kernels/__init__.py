"""What each operation computes, in numpy. The same families as `ops`."""

import importlib
import pkgutil

from nnapi_py.kernels.base import TypedArray, compute, has_kernel, kernel

__all__ = ["TypedArray", "compute", "has_kernel", "kernel"]

# Defining a kernel registers it, so a new family needs no mention here.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
