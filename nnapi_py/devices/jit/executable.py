"""A compiled partition, which is one native call."""

import ctypes
import time
from collections.abc import Sequence

from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.jit.codegen import native
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.lowering.partition import lower
from nnapi_py.devices.jit.program import FIRST_CALLER, Layout, Tables, allocate_pages
from nnapi_py.devices.jit.threads import Mailboxes, shared_pool
from nnapi_py.ir.graph import Graph


class _Workspace:
    """What one run has to itself."""

    def __init__(self, constants: Array, arena_bytes: int, callers: int, shares: int) -> None:
        self.arena = allocate_pages(arena_bytes)
        self.bases = (ctypes.c_void_p * (FIRST_CALLER + callers))()
        self.bases[:FIRST_CALLER] = constants.ctypes.data, self.arena.ctypes.data
        self.mailboxes = Mailboxes(shares)


class NativeExecutable:
    """Several threads may call it at once. It keeps nothing of the graph."""

    def __init__(self, graph: Graph, target: Target, threads: int, settings: Settings) -> None:
        lowered = lower(graph, target, threads)
        steps, kernels = lowered.steps, lowered.kernels
        self._pool = shared_pool(settings.cache_dir)
        self._library = native.Library(native.kernel_module(kernels), target, settings.cache_dir)
        addresses = {k: self._library.address(native.kernel_name(i)) for i, k in enumerate(kernels)}
        flags = [check.flag.buffer for check in lowered.checks]
        layout = Layout(steps, lowered.callers, flags, settings.memory_planner)
        self._tables = Tables(steps, layout, addresses)
        self._checks = [(layout.locate(flag.place())[1], text) for flag, text in lowered.checks]
        self._operations = [step.operations for step in steps]
        self._shares = max((len(step.shares) for step in steps), default=1)
        self._constants, self.arena_bytes = layout.constants, layout.arena_bytes
        self._idle: list[_Workspace] = []

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        workspace = self._bind([*inputs, *outputs])
        self._run(self._tables.whole, workspace)
        self._release(workspace)

    def profile(
        self, inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> list[tuple[tuple[int, ...], float]]:
        """Run it a step at a time: the operations of each step, and its seconds."""
        workspace, times = self._bind([*inputs, *outputs]), []
        for steps in self._tables.single:
            start = time.perf_counter()
            self._run(steps, workspace)
            times.append(time.perf_counter() - start)
        self._release(workspace)
        return list(zip(self._operations, times, strict=True))

    def _bind(self, arrays: Sequence[Array]) -> _Workspace:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace(self._constants, self.arena_bytes, len(arrays), self._shares)
        workspace.bases[FIRST_CALLER:] = [array.ctypes.data for array in arrays]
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
        for offset, message in self._checks:
            if workspace.arena[offset : offset + 4].any():
                raise OpFailedError(message)
        self._idle.append(workspace)
