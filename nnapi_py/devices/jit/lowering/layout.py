"""Gives every buffer an address."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.alignment import ALIGNMENT
from nnapi_py.devices.jit.emitters.views import Buffer, Home, Place
from nnapi_py.devices.jit.lowering.schedule import Step
from nnapi_py.devices.jit.program import ARENA, CONSTANTS, FIRST_CALLER, allocate_pages
from nnapi_py.memory.planners import Block, plan_arena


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
