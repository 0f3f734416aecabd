"""A model compiled for one set of input types."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.run_limits import NO_LIMITS, RunLimits
from nnapi_py.core.types import Array, OperandType
from nnapi_py.execution.frames import Frames
from nnapi_py.execution.jobs import Executor, Job, blame
from nnapi_py.execution.steps import Arrays, CompiledStep, Step, Timing

__all__ = ["Plan", "RunLimits", "Timing"]


class Plan:
    """It never changes, and any number of threads may run it at once.

    `output_types` hold all that is known before a run. `output_order` lists the outputs'
    positions in the order in which the model's operations write them. With no executor, the only
    job is a compiled step that takes the inputs and the outputs just as they are.
    """

    def __init__(
        self,
        frames: Frames,
        execute: Executor | None,
        output_types: Sequence[OperandType],
        output_order: Sequence[int],
    ) -> None:
        self.output_types = tuple(output_types)
        self.output_order = tuple(output_order)
        self.steps: list[Step] = [job.step for job in frames.jobs]
        self.arena_bytes = frames.arena_bytes + sum(step.arena_bytes for step in self.steps)
        self._frames = frames
        self._execute = execute
        self._layouts = [(t.dims, t.dtype) if t.is_static else None for t in output_types]

    def run(
        self,
        inputs: Sequence[Array | None],
        outputs: Sequence[Array | None] | None = None,
        limits: RunLimits = NO_LIMITS,
    ) -> list[Array]:
        """Compute the outputs. Arrays are C-contiguous, and have their types' dtypes and shapes.

        An omitted input is None. An output is written in place if `outputs` has an array for it,
        which takes a static type; for None the result is a new array.
        """
        results = self._results(outputs)
        if self._execute is not None:
            return self._frames.run(self._execute, inputs, results, limits)
        limits.check()
        only = self.steps[0]
        assert type(only) is CompiledStep
        try:
            only.run(inputs, results, limits)  # type: ignore[arg-type]
        except Exception as cause:
            raise blame(only, cause) from cause
        return results

    def profile(self, inputs: Sequence[Array | None]) -> list[Timing]:
        """Run once, a step at a time, and say where the time went."""
        timings: list[Timing] = []

        def timed(jobs: Sequence[Job], frame: Arrays, limits: RunLimits) -> None:
            for job in jobs:
                timings.extend(job.profile(frame, limits))

        self._frames.run(timed, inputs, self._results(None), NO_LIMITS)
        return timings

    def _results(self, outputs: Sequence[Array | None] | None) -> Arrays:
        if outputs is None:
            return [layout and np.empty(*layout) for layout in self._layouts]
        results = [*outputs]
        for position, array in enumerate(results):
            if array is None and (layout := self._layouts[position]):
                results[position] = np.empty(*layout)
        return results
