"""A program that is loaded into this process, and runs as one native call."""

import ctypes
import time
from collections.abc import Sequence
from itertools import chain

import numpy as np

from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.jit import cache
from nnapi_py.devices.jit.codegen import native
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.program import (
    ARENA,
    CONSTANTS,
    FIRST_CALLER,
    Program,
    allocate_pages,
    identity,
)
from nnapi_py.devices.jit.threads import Mailboxes, shared_pool
from nnapi_py.ir.graph import Graph

# numpy's C interface has an array's address first after the header of any object. Reading it there
# takes a tenth of the time of `array.ctypes.data`.
_DATA_OFFSET = object.__basicsize__
_pointer_at = ctypes.c_void_p.from_address


def program_for(graph: Graph, target: Target, threads: int, settings: Settings) -> Program:
    """From the cache, if there is one and it has it."""
    choices = target, threads, settings.memory_planner

    def generate() -> Program:
        from nnapi_py.devices.jit.lowering import partition

        program = partition.generate(graph, *choices)
        # glibc would keep what LLVM and the packing have freed: several times the model's size.
        ctypes.CDLL(None).malloc_trim(0)
        return program

    if settings.cache_dir is None:
        return generate()
    key = chain([repr((choices, native.LLVM_VERSION)).encode()], identity(graph))
    return Program.from_bytes(cache.fetch(settings.cache_dir, key, lambda: generate().to_bytes()))


class _Workspace:
    """What one run has to itself."""

    def __init__(self, program: Program, callers: int, shares: int) -> None:
        self.arena = allocate_pages(program.arena_bytes)
        self.bases = (ctypes.c_void_p * (FIRST_CALLER + callers))()
        self.bases[CONSTANTS] = program.constants.ctypes.data
        self.bases[ARENA] = self.arena.ctypes.data
        self.mailboxes = Mailboxes(shares)


class NativeExecutable:
    """Several threads may call it at once. It keeps nothing of the graph."""

    def __init__(self, program: Program, target: Target, settings: Settings) -> None:
        self.arena_bytes = program.arena_bytes
        self._pool = shared_pool(settings.cache_dir)
        self._library = native.Library(program.code, target)
        names = map(native.kernel_name, range(program.kernel_count))
        kernels = np.array([self._library.address(name) for name in names], np.int64)
        calls = program.calls.copy()
        calls[program.kernel_words] = kernels[calls[program.kernel_words]]
        self._program = program._replace(calls=calls)
        self._shares = max((len(starts) for starts, _ in program.steps), default=1)
        self._steps = self._table(*(starts for starts, _ in program.steps))
        self._all_steps = self._steps.ctypes.data
        self._idle: list[_Workspace] = []

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        workspace = self._bind(inputs, outputs)
        self._run(self._all_steps, workspace)
        self._release(workspace)

    def profile(
        self, inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> list[tuple[tuple[int, ...], float]]:
        """Run it a step at a time: the operations of each step, and its seconds."""
        workspace, times = self._bind(inputs, outputs), []
        tables = [(self._table(starts), operations) for starts, operations in self._program.steps]
        for table, operations in tables:
            address, start = table.ctypes.data, time.perf_counter()
            self._run(address, workspace)
            times.append((operations, time.perf_counter() - start))
        self._release(workspace)
        return times

    def _table(self, *steps: Sequence[int]) -> Array:
        """The addresses of each step's shares. A null ends a step, and another the table."""
        first, word = self._program.calls.ctypes.data, self._program.calls.itemsize
        shares = ([*(first + start * word for start in starts), 0] for starts in steps)
        return np.array([*chain(*shares), 0], np.int64)

    def _bind(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> _Workspace:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace(self._program, len(inputs) + len(outputs), self._shares)
        for base, array in enumerate((*inputs, *outputs), FIRST_CALLER):
            assert isinstance(array, np.ndarray)
            workspace.bases[base] = _pointer_at(id(array) + _DATA_OFFSET)
        return workspace

    def _run(self, steps: int, workspace: _Workspace) -> None:
        pool = self._pool
        if self._shares == 1 or not pool.lock.acquire(blocking=False):
            pool.run(steps, workspace.bases, workspace.mailboxes.address)
            return
        try:
            pool.hire(self._shares - 1)
            pool.run(steps, workspace.bases, pool.mailboxes.address)
        finally:
            pool.lock.release()

    def _release(self, workspace: _Workspace) -> None:
        for offset, message in self._program.checks:
            if workspace.arena[offset : offset + 4].any():
                raise OpFailedError(message)
        self._idle.append(workspace)
