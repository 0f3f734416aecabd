"""Memory that starts on a cache line."""

import numpy as np

from nnapi_py.core.types import Array

ALIGNMENT = 64


def allocate(size: int) -> Array:
    """Uninitialised bytes at an aligned address."""
    spacious = np.empty(size + ALIGNMENT, np.uint8)
    start = -spacious.ctypes.data % ALIGNMENT
    return spacious[start : start + size]
