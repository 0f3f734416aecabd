"""Runs a native program. It returns to Python now and then, so that a run can be stopped."""

import time
from collections import defaultdict
from collections.abc import Sequence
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


class _Workspace:
    """What one run has to itself."""

    def __init__(self, program: NativeProgram, callers: int) -> None:
        self.arena = allocate_pages(program.arena_bytes)
        self.bases = ffi.new("void *[]", FIRST_CALLER + callers)
        self.bases[ARENA] = ffi.from_buffer(self.arena)
        self.callers = self.bases[FIRST_CALLER : FIRST_CALLER + callers]
        self.mailboxes = Mailboxes(program.threads)


class NativeExecutable:
    """Several threads may call it at once."""

    def __init__(self, program: NativeProgram, runtime: NativeRuntime) -> None:
        self.arena_bytes, self.code_bytes = program.arena_bytes, program.code_bytes
        self._program, self._runtime, self._steps = program, runtime, address_of(program.steps)
        self._idle: list[_Workspace] = []

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        self.run(inputs, outputs, NO_LIMITS)

    def run(self, inputs: Sequence[Array], outputs: Sequence[Array], limits: RunLimits) -> None:
        """Run it to its end, unless `limits` or a signal stop it."""
        workspace = self._bind(inputs, outputs)
        position = self._advance(workspace, 0, FUEL)
        if position != self._program.end:
            watch = _Watch(self._program, workspace, limits)
            while watch.goes_on(position):
                position = self._advance(workspace, position, FUEL)
        self._idle.append(workspace)

    def profile(
        self, inputs: Sequence[Array], outputs: Sequence[Array], limits: RunLimits = NO_LIMITS
    ) -> list[tuple[tuple[int, ...], float]]:
        """Run it a step at a time: the operations of each step, and its seconds."""
        workspace, program = self._bind(inputs, outputs), self._program
        watch, position = _Watch(program, workspace, limits), 0
        seconds: defaultdict[int, float] = defaultdict(float)
        while watch.goes_on(position):
            fuel, start = int(program.steps[position, 0]), time.perf_counter()
            step, position = position, self._advance(workspace, position, fuel)
            seconds[step] += time.perf_counter() - start
        self._idle.append(workspace)
        return [(operations, seconds[step]) for step, operations in program.operations.items()]

    def _bind(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> _Workspace:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace(self._program, len(inputs) + len(outputs))
        for number, array in enumerate((*inputs, *outputs)):
            workspace.callers[number] = ffi.from_buffer(array)
        return workspace

    def _advance(self, workspace: _Workspace, position: int, fuel: int) -> Any:
        run, pool = self._runtime.run, self._runtime.pool
        if self._program.threads == 1 or pool.lock.locked():
            return run(self._steps, position, fuel, workspace.bases, workspace.mailboxes.address)
        with pool.lock:
            pool.grow_to(self._program.threads - 1)
            return run(self._steps, position, fuel, workspace.bases, pool.mailboxes.address)


class _Watch:
    """Looks at a run whenever it pauses, and raises if it has failed or has to stop."""

    def __init__(self, program: NativeProgram, workspace: _Workspace, limits: RunLimits) -> None:
        self._program, self._workspace, self._limits = program, workspace, limits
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
        first = ffi.cast("char *", self._workspace.bases[failure.base]) + failure.offset
        element = np.frombuffer(ffi.buffer(first, failure.dtype.itemsize), failure.dtype)
        return np.lib.stride_tricks.as_strided(element, failure.shape, failure.strides).copy()
