"""The arrays of one run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.types import Array, OperandType
from nnapi_py.execution.jobs import Executor
from nnapi_py.execution.limits import RunLimits
from nnapi_py.execution.steps import Arrays
from nnapi_py.memory.planners import allocate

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

    def __init__(self, temporaries: Sequence[View | None], arena_bytes: int) -> None:
        self.arena_bytes = arena_bytes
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
            temporaries = self._idle.pop()
        except IndexError:
            arena = allocate(self.arena_bytes)
            temporaries = [view and view.within(arena) for view in self._in_arena]
        frame: Arrays = [*inputs, *outputs, *temporaries]
        for place, view, output in self._in_outputs:
            frame[place] = view.within(outputs[output])
        execute(frame, limits)
        if len(self._idle) < _MAX_IDLE_ARENAS:
            self._idle.append(temporaries)
        return frame[len(inputs) : len(inputs) + len(outputs)]
