"""Guard pages, and targets to try."""

import ctypes
import mmap

import numpy as np

from nnapi_py.devices.jit.codegen.target import TARGETS
from nnapi_py.devices.jit.loader.cpu import host_targets


def guarded(array, *, at_end, shift):
    """A copy that starts or ends `shift` bytes from a page that may not be touched."""
    size = array.nbytes + shift + -(array.nbytes + shift) % mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for guard in pages, pages[-mmap.PAGESIZE :]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE + (size - array.nbytes - shift if at_end else shift)
    copy = pages[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def some_target(rng):
    """One that this CPU has, or the vectors and registers of any other in its instructions."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    best = host_targets()[0]
    imitation = pick(*TARGETS)._replace(machine=best.machine, features=best.features)
    target = pick(best, pick(*host_targets()), imitation, imitation)
    # A small cache makes small images run a few rows at a time.
    return target._replace(cache_bytes=pick(4096, 32768, target.cache_bytes))
