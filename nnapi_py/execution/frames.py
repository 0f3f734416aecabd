"""The arrays of one run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.alignment import allocate
from nnapi_py.core.types import Array, OperandType
from nnapi_py.execution.jobs import Executor, Job
from nnapi_py.execution.limits import RunLimits
from nnapi_py.execution.replay import in_arena
from nnapi_py.execution.steps import Arrays
from nnapi_py.kernels.tape import Workspace

_MAX_IDLE_ARENAS = 8


class View(NamedTuple):
    """A temporary's place in the arena, or else in the model output at position `output`."""

    type: OperandType
    offset: int
    output: int | None = None

    def within(self, memory: Array) -> Array:
        """The array itself."""
        return np.ndarray(self.type.dims, self.type.dtype, memory, self.offset)


class _Arena(NamedTuple):
    """Memory for one run at a time, and the jobs in the form that they take there."""

    temporaries: Arrays
    jobs: Sequence[Job]


class Frames:
    """A frame lists the inputs, the outputs and the temporaries. Each run has an arena to itself.

    A temporary without a view gets its array from the step that computes it. The jobs of one lane
    never run at once, so they share their kernels' scratch.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        lanes: Sequence[int],
        temporaries: Sequence[View | None],
        arena_bytes: int,
    ) -> None:
        self.jobs, self._lanes, self.arena_bytes = jobs, lanes, arena_bytes
        self._in_arena = [view if view and view.output is None else None for view in temporaries]
        self._in_outputs = [
            (place, view, view.output)
            for place, view in enumerate(temporaries, -len(temporaries))
            if view and view.output is not None
        ]
        self._idle: list[_Arena] = []

    def run(
        self, execute: Executor, inputs: Sequence[Array | None], outputs: Arrays, limits: RunLimits
    ) -> list[Array]:
        """Give `execute` a frame, and return the outputs that it leaves there."""
        try:
            arena = self._idle.pop()
        except IndexError:
            arena = self._new_arena(len(inputs) + len(outputs))
        frame: Arrays = [*inputs, *outputs, *arena.temporaries]
        for place, view, output in self._in_outputs:
            frame[place] = view.within(outputs[output])
        execute(arena.jobs, frame, limits)
        if len(self._idle) < _MAX_IDLE_ARENAS:
            self._idle.append(arena)
        return frame[len(inputs) : len(inputs) + len(outputs)]

    def _new_arena(self, ends: int) -> _Arena:
        memory = allocate(self.arena_bytes)
        temporaries = [view and view.within(memory) for view in self._in_arena]
        fixed = {place for place, view in enumerate(self._in_arena, ends) if view}
        workspaces = {lane: Workspace() for lane in set(self._lanes)}
        placed = zip(self.jobs, self._lanes, strict=True)
        return _Arena(temporaries, [in_arena(job, fixed, workspaces[lane]) for job, lane in placed])
