"""What each operation computes, in numpy. The same families as `ops`."""

from nnapi_py.kernels.base import TypedArray, compute, has_kernel, kernel

__all__ = ["TypedArray", "compute", "has_kernel", "kernel"]
