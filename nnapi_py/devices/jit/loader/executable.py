"""Runs a native program. It returns to Python now and then, so that a run can be stopped."""

import ctypes
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nnapi_py.core.alignment import allocate_pages
from nnapi_py.core.errors import Error, LocatedError, OpFailedError
from nnapi_py.core.run_limits import NO_LIMITS, RunLimits
from nnapi_py.core.types import Array
from nnapi_py.devices.jit.expressions.views import address_of
from nnapi_py.devices.jit.loader.program import FUEL, Exit, NativeProgram
from nnapi_py.devices.jit.loader.runtime import Mailboxes, NativeRuntime, ffi
from nnapi_py.devices.jit.scheduling.memory_map import ARENA, FIRST_CALLER

# So much is done without letting go of the GIL, since getting it back can take 5 ms.
_BRIEF_CYCLES = 100_000


class _Arena:
    """The scratch memory that one run has to itself."""

    def __init__(self, program: NativeProgram) -> None:
        self.address = ffi.from_buffer(allocate_pages(program.arena_bytes))
        self.mailboxes = Mailboxes(program.threads)


class _Bases:
    """The table of addresses from which one run's kernels find their buffers."""

    def __init__(self, steps: int, callers: int) -> None:
        self.table = ffi.new("void *[]", FIRST_CALLER + callers)
        self.callers = self.table[FIRST_CALLER : FIRST_CALLER + callers]
        # Converted once, which makes the call three times as quick.
        arguments = steps, 0, _BRIEF_CYCLES, int(ffi.cast("intptr_t", self.table)), 0
        self.brief_arguments = tuple(map(ctypes.c_long.from_param, arguments))
        self.arrays: Sequence[Array] = ()

    def point_at(self, arrays: Sequence[Array]) -> None:
        """Set the addresses of the caller's arrays."""
        for number, array in enumerate(arrays):
            self.callers[number] = ffi.from_buffer(array)


class NativeExecutable:
    """Several threads may call it at once."""

    def __init__(self, program: NativeProgram, runtime: NativeRuntime) -> None:
        self.arena_bytes, self.code_bytes = program.arena_bytes, program.code_bytes
        self._program, self._runtime, self._steps = program, runtime, address_of(program.steps)
        costs = program.steps[:, 0]
        self._is_brief = program.threads == 1 and bool(costs[costs <= FUEL].sum() <= _BRIEF_CYCLES)
        self._idle_arenas: list[_Arena] = []
        self._idle_bases: list[_Bases] = []

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        self.run(inputs, outputs, NO_LIMITS)

    def run(self, inputs: Sequence[Array], outputs: Sequence[Array], limits: RunLimits) -> None:
        """Run it to its end, unless `limits` or a signal stop it."""
        try:
            bases = self._idle_bases.pop()
        except IndexError:
            bases = _Bases(self._steps, len(inputs) + len(outputs))
        bases.point_at((*inputs, *outputs))
        self._run(bases, limits)
        self._idle_bases.append(bases)

    def bind(
        self, inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> Callable[[RunLimits], None]:
        """Return a function that runs it on these arrays, and keeps them."""
        return partial(self._run, self._bases_of((*inputs, *outputs)))

    def profile(
        self, inputs: Sequence[Array], outputs: Sequence[Array], limits: RunLimits = NO_LIMITS
    ) -> list[tuple[tuple[int, ...], float]]:
        """Run it a step at a time: the operations of each step, and its seconds."""
        bases, program = self._bases_of((*inputs, *outputs)), self._program
        arena = self._take_arena(bases)
        watch, position = _Watch(program, bases, limits), 0
        seconds: defaultdict[int, float] = defaultdict(float)
        while watch.goes_on(position):
            fuel, start = int(program.steps[position, 0]), time.perf_counter()
            step, position = position, self._advance(bases, arena, position, fuel)
            seconds[step] += time.perf_counter() - start
        self._idle_arenas.append(arena)
        return [(operations, seconds[step]) for step, operations in program.operations.items()]

    def _bases_of(self, arrays: Sequence[Array]) -> _Bases:
        bases = _Bases(self._steps, len(arrays))
        bases.arrays = arrays
        bases.point_at(arrays)
        return bases

    def _take_arena(self, bases: _Bases) -> _Arena:
        try:
            arena = self._idle_arenas.pop()
        except IndexError:
            arena = _Arena(self._program)
        bases.table[ARENA] = arena.address
        return arena

    def _run(self, bases: _Bases, limits: RunLimits) -> None:
        arena, end = self._take_arena(bases), self._program.end
        position = self._runtime.run_with_gil(*bases.brief_arguments) if self._is_brief else 0
        if position != end and (position := self._advance(bases, arena, position, FUEL)) != end:
            watch = _Watch(self._program, bases, limits)
            while watch.goes_on(position):
                position = self._advance(bases, arena, position, FUEL)
        self._idle_arenas.append(arena)

    def _advance(self, bases: _Bases, arena: _Arena, position: int, fuel: int) -> Any:
        run, pool = self._runtime.run, self._runtime.pool
        if self._program.threads == 1 or pool.lock.locked():
            return run(self._steps, position, fuel, bases.table, arena.mailboxes.address)
        with pool.lock:
            pool.grow_to(self._program.threads - 1)
            return run(self._steps, position, fuel, bases.table, pool.mailboxes.address)


class _Watch:
    """Looks at a run whenever it pauses, and raises if it has failed or has to stop."""

    def __init__(self, program: NativeProgram, bases: _Bases, limits: RunLimits) -> None:
        self._program, self._bases, self._limits = program, bases, limits
        self._loop_limits: dict[range, RunLimits] = {}

    def goes_on(self, position: int) -> bool:
        """Whether there is more to do, from this step on."""
        if position == self._program.end:
            return False
        context, limits = "", self._limits
        try:
            if failure := self._program.exits.get(position):
                context = failure.context
                failure.explain(self._evidence(failure))
                raise OpFailedError("an input was changed during the run")
            for loop, loop_context in self._program.timed_loops:
                if position in loop:  # its time counts from the first pause within it
                    context = loop_context
                    limits = self._loop_limits.setdefault(loop, limits.in_loop())
                    break
            limits.check()
        except Error as error:
            if not context:
                raise
            raise LocatedError(f"{context}: {error}", error.code) from None
        return True

    def _evidence(self, failure: Exit) -> Array:
        first = ffi.cast("char *", self._bases.table[failure.base]) + failure.offset
        element = np.frombuffer(ffi.buffer(first, failure.dtype.itemsize), failure.dtype)
        return np.lib.stride_tricks.as_strided(element, failure.shape, failure.strides).copy()
