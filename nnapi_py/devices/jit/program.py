"""Gives every buffer an address, and writes the steps as the tables that runtime.ll walks."""

import mmap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import starmap

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.emitters.kernel import WORD, Call
from nnapi_py.devices.jit.emitters.views import Buffer, Home, Place
from nnapi_py.devices.jit.lowering.schedule import Step
from nnapi_py.memory.planners import ALIGNMENT, Block, allocate, plan_arena

# A run has a table of base addresses: these two, then the caller's inputs and outputs.
CONSTANTS, ARENA, FIRST_CALLER = 0, 1, 2
_HUGE_PAGE = 2 << 20


def allocate_pages(size: int) -> Array:
    """Bytes that a kernel may read a little past. Many get huge pages, and so fewer misses."""
    size += ALIGNMENT
    if size < _HUGE_PAGE // 4:
        return allocate(size)
    size += -size % _HUGE_PAGE
    try:
        pages = mmap.mmap(-1, size + _HUGE_PAGE, mmap.MAP_PRIVATE)
    except OSError:
        raise MemoryError(f"{size} bytes cannot be mapped") from None
    with suppress(OSError):  # the system may have none
        pages.madvise(mmap.MADV_HUGEPAGE)
    spacious = np.frombuffer(pages, np.uint8)
    return spacious[-spacious.ctypes.data % _HUGE_PAGE :][:size]


def _aligned(buffer: Buffer) -> int:
    return buffer.memory.nbytes + -buffer.memory.nbytes % ALIGNMENT


class Layout:
    """Where the buffers of some steps are. `kept` stay intact until the run has ended."""

    def __init__(
        self, steps: Sequence[Step], callers: Sequence[Buffer], kept: Sequence[Buffer], planner: str
    ) -> None:
        lives: dict[Buffer, Block] = {}
        for number, step in enumerate(steps):
            used = (
                place.buffer for calls in step.shares for call in calls for place in call.places
            )
            for buffer in dict.fromkeys(used):
                copies = len(step.shares) if buffer.home is Home.SCRATCH else 1
                first = lives[buffer].first if buffer in lives else number
                last = len(steps) if buffer in kept else number
                lives[buffer] = Block(_aligned(buffer) * copies, first, last)

        self._starts = {buffer: (base, 0) for base, buffer in enumerate(callers, FIRST_CALLER)}
        temporaries = [buffer for buffer in lives if buffer.home in (Home.ARENA, Home.SCRATCH)]
        offsets, self.arena_bytes = plan_arena([lives[buffer] for buffer in temporaries], planner)
        self._starts |= {b: (ARENA, at) for b, at in zip(temporaries, offsets, strict=True)}

        # In the order of their use, so that fetching past one's end fetches the next.
        constants = [buffer for buffer in lives if buffer.home is Home.CONSTANT]
        self.constants, offset = allocate_pages(sum(map(_aligned, constants))), 0
        for buffer in constants:
            data = buffer.memory.reshape(-1).view(np.uint8)
            self.constants[offset : offset + len(data)] = data
            self._starts[buffer] = CONSTANTS, offset
            offset += _aligned(buffer)

    def locate(self, place: Place, share: int = 0) -> tuple[int, int]:
        """Which base, and how far past it."""
        base, start = self._starts[place.buffer]
        if place.buffer.home is Home.SCRATCH:
            start += share * _aligned(place.buffer)
        return base, start + place.offset


class Tables:
    """The addresses of lists of steps: `whole` has them all, and each of `single` has one."""

    def __init__(
        self, steps: Sequence[Step], layout: Layout, kernels: Mapping[Source, int]
    ) -> None:
        words: list[int] = []

        def write(share: int, calls: Sequence[Call]) -> int:
            start = len(words)
            for kernel, counts, places in calls:
                words.extend((kernels[kernel], (2 + len(counts) + 2 * len(places)) * WORD, *counts))
                for place in places:
                    words.extend(layout.locate(place, share))
            words.append(0)
            return start

        starts = [list(starmap(write, enumerate(step.shares))) for step in steps]
        self._calls = np.array(words, np.int64)
        first = self._calls.ctypes.data
        shares = [[first + start * WORD for start in step] + [0] for step in starts]
        self._lists = [
            np.array([word for step in some for word in step] + [0], np.int64)
            for some in (shares, *([step] for step in shares))
        ]
        self.whole, *self.single = (each.ctypes.data for each in self._lists)
