"""Where the C library and its headers are."""

from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).absolute().parents[1]


def library_path() -> Path:
    """The path of libneuralnetworks.so, for `ctypes.CDLL` or a linker."""
    return _PACKAGE / "lib" / "libneuralnetworks.so"


def get_include() -> Path:
    """The folder that holds NeuralNetworks.h and its companions."""
    return _PACKAGE / "include"


@cache
def cffi_library() -> tuple[Any, Any]:
    """The C API as `(ffi, lib)`: every type, constant and function, declared and opened."""
    from cffi import FFI

    ffi = FFI()
    ffi.cdef(library_path().with_name("declarations.h").read_text(encoding="utf-8"))
    return ffi, ffi.dlopen(str(library_path()))
