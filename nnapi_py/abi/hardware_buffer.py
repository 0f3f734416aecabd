"""Asks libandroid for the shared memory behind an AHardwareBuffer."""

import ctypes
import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nnapi_py.abi.exports import ffi
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, Error

_LIBANDROID = Path(__file__).parents[1] / "lib" / "libandroid.so"


@contextmanager
def shared_bytes(buffer: Any) -> Iterator[tuple[int, int]]:
    """Yield `(descriptor, size)` of a buffer's shared memory. A duplicate outlives the buffer."""
    handle = ctypes.c_void_p(int(ffi.cast("uintptr_t", buffer)))
    descriptor = ctypes.CDLL(str(_LIBANDROID)).nnapi_share_hardware_buffer(handle)
    if descriptor == -errno.ENOENT:
        raise BadDataError("the buffer was released, or is not from AHardwareBuffer_allocate")
    if descriptor < 0:
        reason = os.strerror(-descriptor)
        raise Error(f"cannot share the buffer: {reason}", ResultCode.UNMAPPABLE)
    try:
        yield descriptor, os.fstat(descriptor).st_size
    finally:
        os.close(descriptor)
