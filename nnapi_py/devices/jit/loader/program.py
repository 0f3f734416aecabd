"""Writes a schedule as the tables that `codegen/runtime.ll` walks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.devices.jit.emitters.kernel import WORD, KernelCall
from nnapi_py.devices.jit.expressions.views import DType, address_of
from nnapi_py.devices.jit.loader.linker import LinkedCode
from nnapi_py.devices.jit.scheduling.control import Failure, Jump, Label, loops_of
from nnapi_py.devices.jit.scheduling.memory_map import ABSOLUTE
from nnapi_py.devices.jit.scheduling.schedule import Schedule
from nnapi_py.devices.jit.scheduling.shares import MAX_STEP_CYCLES, ParallelStep

# What one native call may spend. The last step, and a failure, cost more: the call ends there.
FUEL = MAX_STEP_CYCLES
_STEP_CYCLES = 50


class Exit(NamedTuple):
    """A `Failure`, with the place of its evidence."""

    context: str
    explain: Callable[[Array], object]
    base: int
    offset: int
    shape: Dims
    strides: Dims
    dtype: DType


class NativeProgram:
    """A partition's machine code with all that it needs. It keeps nothing of the graph.

    Each item of the schedule is a step, and the one at `end` follows the last.
    """

    def __init__(self, schedule: Schedule, objects: Sequence[bytes]) -> None:
        items, memory = schedule.items, schedule.memory
        distinct = list(dict.fromkeys(objects))
        self._code, self._constants = LinkedCode(distinct), memory.constants
        self.arena_bytes, self.end = memory.arena_bytes, len(items)
        steps = {at: item for at, item in enumerate(items) if isinstance(item, ParallelStep)}
        self.threads = max((len(step.shares) for step in steps.values()), default=1)
        self.operations = {position: step.operations for position, step in steps.items()}
        self.exits = {
            position: _exit(schedule, item)
            for position, item in enumerate(items)
            if isinstance(item, Failure)
        }
        # The outer loops come first.
        self.timed_loops = [
            (loop, jump.timed_as)
            for loop in reversed(loops_of(items))
            if isinstance(jump := items[loop[-1]], Jump) and jump.timed_as is not None
        ]
        entries = dict(zip(distinct, (each["kernel"] for each in self._code.symbols), strict=True))
        kernels = {
            k.description: entries[c] for k, c in zip(schedule.kernels, objects, strict=True)
        }
        self._calls, self._shares, firsts = _call_table(schedule, kernels)
        self.steps = self._step_table(schedule, firsts)
        self.code_bytes = self._code.size + self._calls.nbytes

    def _step_table(self, schedule: Schedule, shares: Sequence[int]) -> Array:
        labels = {item: at for at, item in enumerate(schedule.items) if isinstance(item, Label)}
        never_set = ABSOLUTE, address_of(self._calls)
        rows = []
        for position, item in enumerate(schedule.items):
            cost, flag, target = 1, never_set, position + 1
            if isinstance(item, ParallelStep):
                cost = min(int(item.cycles) + _STEP_CYCLES, FUEL)
            elif isinstance(item, Failure):
                cost = FUEL + 1
            elif isinstance(item, Jump):
                cost, target = _STEP_CYCLES, labels[item.target] + 1
                flag = schedule.memory.locate(item.unless.address()) if item.unless else flag
            rows.append((cost, shares[position], *flag, target))
        return np.array([*rows, (FUEL + 1, 0, 0, 0, 0)], np.int64)


def _exit(schedule: Schedule, failure: Failure) -> Exit:
    context, view, explain = failure
    place = schedule.memory.locate(view.address())
    return Exit(context, explain, *place, view.shape, view.strides, view.encoding.dtype)


def _call_table(schedule: Schedule, kernels: dict[str, int]) -> tuple[Array, Array, list[int]]:
    """The calls, the lists of shares that point to them, and the address of each item's list."""
    words, shares, firsts = [0], list[int](), list[int]()
    for item in schedule.items:
        firsts.append(len(shares))
        no_calls: list[list[KernelCall]] = [[]]
        for share, calls in enumerate(item.shares if isinstance(item, ParallelStep) else no_calls):
            shares.append(len(words))
            for kernel, counts, addresses, row_offsets in calls:
                arguments = [*counts]
                for address in addresses:
                    arguments += schedule.memory.locate(address, share)
                arguments += row_offsets
                words += kernels[kernel.description], (2 + len(arguments)) * WORD, *arguments
            words.append(0)
        shares.append(0)
    calls_table = np.array(words, np.int64)
    start = address_of(calls_table)
    shares_table = np.array([word and start + word * WORD for word in shares], np.int64)
    start = address_of(shares_table)
    return calls_table, shares_table, [start + first * WORD for first in firsts]
