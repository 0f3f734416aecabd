"""The arrays of one run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.alignment import allocate
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.types import Array, OperandType
from nnapi_py.execution.jobs import Executor, Job
from nnapi_py.execution.steps import Arrays

_MAX_IDLE_ARENAS = 8


class View(NamedTuple):
    """A temporary's place in the arena, or else in the model output at position `output`."""

    type: OperandType
    offset: int
    output: int | None = None

    def within(self, memory: Array) -> Array:
        """The array itself."""
        return np.ndarray(self.type.dims, self.type.dtype, memory, self.offset)


class Frames:
    """A frame lists the inputs, the outputs and the temporaries. Each run has an arena to itself.

    A temporary without a view gets its array from the step that computes it.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        temporaries: Sequence[View | None],
        arena_bytes: int,
    ) -> None:
        self.jobs, self.arena_bytes = jobs, arena_bytes
        self._in_arena = [view if view and view.output is None else None for view in temporaries]
        self._in_outputs = [
            (place, view, view.output)
            for place, view in enumerate(temporaries, -len(temporaries))
            if view and view.output is not None
        ]
        self._idle: list[Arrays] = []

    def run(
        self, execute: Executor, inputs: Sequence[Array | None], outputs: Arrays, limits: RunLimits
    ) -> list[Array]:
        """Give `execute` a frame, and return the outputs that it leaves there."""
        try:
            arena = self._idle.pop()
        except IndexError:
            arena = self._new_arena()
        frame: Arrays = [*inputs, *outputs, *arena]
        for place, view, output in self._in_outputs:
            frame[place] = view.within(outputs[output])
        execute(self.jobs, frame, limits)
        if len(self._idle) < _MAX_IDLE_ARENAS:
            self._idle.append(arena)
        return frame[len(inputs) : len(inputs) + len(outputs)]

    def _new_arena(self) -> Arrays:
        memory = allocate(self.arena_bytes)
        return [view and view.within(memory) for view in self._in_arena]
