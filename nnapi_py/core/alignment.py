"""Memory that starts on a cache line."""

import mmap
from contextlib import suppress

import numpy as np

from nnapi_py.core.types import Array

ALIGNMENT = 64
_HUGE_PAGE = 2 << 20


def allocate(size: int) -> Array:
    """Uninitialised bytes at an aligned address."""
    spacious = np.empty(size + ALIGNMENT, np.uint8)
    start = -spacious.ctypes.data % ALIGNMENT
    return spacious[start : start + size]


def allocate_pages(size: int) -> Array:
    """Aligned bytes that may be read a little past their end. Large ones get huge pages."""
    if size < _HUGE_PAGE:
        return allocate(size + ALIGNMENT)[:size]
    try:
        pages = mmap.mmap(-1, size + ALIGNMENT + _HUGE_PAGE, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise MemoryError(f"{size} bytes cannot be mapped") from None
    spacious = np.frombuffer(pages, np.uint8)
    start = -spacious.ctypes.data % _HUGE_PAGE
    with suppress(OSError):  # the system may have none
        pages.madvise(mmap.MADV_HUGEPAGE, start, size - size % _HUGE_PAGE)
    return spacious[start : start + size]
