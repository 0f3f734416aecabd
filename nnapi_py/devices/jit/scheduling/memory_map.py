"""Gives every buffer an address."""

from collections.abc import Sequence

from nnapi_py.core.alignment import ALIGNMENT
from nnapi_py.devices.jit.expressions.views import Address, Buffer, Storage
from nnapi_py.devices.jit.scheduling.chains import reads_of
from nnapi_py.devices.jit.scheduling.control import Control, loops_of
from nnapi_py.devices.jit.scheduling.shares import ParallelStep
from nnapi_py.devices.jit.scheduling.weights import owned
from nnapi_py.memory.planners import Block, plan_arena

# A run has a table of base addresses: 0, the arena's, then the caller's inputs and outputs.
ABSOLUTE, ARENA, FIRST_CALLER = 0, 1, 2


def _aligned(buffer: Buffer) -> int:
    return buffer.memory.nbytes + -buffer.memory.nbytes % ALIGNMENT


class MemoryMap:
    """Where the buffers of a schedule are. `constants` have to be kept while it can run."""

    def __init__(
        self, items: Sequence[ParallelStep | Control], callers: Sequence[Buffer], planner: str
    ) -> None:
        lives = _lifetimes(items)
        self._starts = {buffer: (base, 0) for base, buffer in enumerate(callers, FIRST_CALLER)}
        temporaries = [b for b in lives if b.storage in (Storage.ARENA, Storage.SCRATCH)]
        offsets, self.arena_bytes = plan_arena([lives[buffer] for buffer in temporaries], planner)
        self._starts |= {b: (ARENA, at) for b, at in zip(temporaries, offsets, strict=True)}
        self.constants = []
        for buffer in lives.keys() - self._starts.keys():
            self.constants.append(owned(buffer))
            self._starts[buffer] = ABSOLUTE, self.constants[-1].start

    def locate(self, address: Address, share: int = 0) -> tuple[int, int]:
        """Which base, and how far past it."""
        buffer, offset = address
        base, start = self._starts[buffer.root]
        if buffer.storage is Storage.SCRATCH:
            start += share * _aligned(buffer)
        return base, start + offset


def _lifetimes(items: Sequence[ParallelStep | Control]) -> dict[Buffer, Block]:
    lives: dict[Buffer, Block] = {}
    for position, item in enumerate(items):
        if isinstance(item, ParallelStep):
            calls = (call for share in item.shares for call in share)
            used = dict.fromkeys(buffer for call in calls for buffer, _ in call.addresses)
            threads = len(item.shares)
        else:
            used, threads = dict.fromkeys(view.buffer for view in reads_of(item)), 1
        for buffer in (each.root for each in used):
            size = _aligned(buffer) * (threads if buffer.storage is Storage.SCRATCH else 1)
            before = lives.get(buffer) or Block(size, position, position)
            lives[buffer] = Block(max(size, before.size), before.first, position)
    # What a loop reads from outside is needed until its last turn has ended.
    for loop in loops_of(items):
        for buffer, block in lives.items():
            if block.first < loop.start <= block.last < loop.stop:
                lives[buffer] = block._replace(last=loop[-1])
    return lives
