"""A model compiled for one set of input types."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.types import Array, OperandType
from nnapi_py.execution.frames import Frames
from nnapi_py.execution.jobs import Executor, Job, blame
from nnapi_py.execution.limits import DEFAULT_LIMITS, RunLimits
from nnapi_py.execution.steps import Arrays, CompiledStep, Step

__all__ = ["Plan", "RunLimits"]


class Plan:
    """It never changes, and any number of threads may run it at once.

    `output_types` hold all that is known before a run. `output_order` lists the outputs'
    positions in the order in which the model's operations write them.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        frames: Frames,
        execute: Executor | None,
        output_types: Sequence[OperandType],
        output_order: Sequence[int],
    ) -> None:
        self.output_types = tuple(output_types)
        self.output_order = tuple(output_order)
        self.steps: list[Step] = [job.step for job in jobs]
        self.arena_bytes = frames.arena_bytes + sum(step.arena_bytes for step in self.steps)
        self._jobs = jobs
        self._frames = frames
        self._execute = execute
        self._layouts = [(t.dims, t.dtype) if t.is_static else None for t in output_types]
        self._whole = self.steps[0] if execute is None else None

    def run(
        self,
        inputs: Sequence[Array | None],
        outputs: Sequence[Array | None] | None = None,
        limits: RunLimits = DEFAULT_LIMITS,
    ) -> list[Array]:
        """Compute the outputs. Arrays are C-contiguous, and have their types' dtypes and shapes.

        An omitted input is None. An output is written in place if `outputs` has an array for it,
        which takes a static type; for None the result is a new array.
        """
        results: Arrays
        if outputs is None:
            results = [layout and np.empty(*layout) for layout in self._layouts]
        else:
            results = [*outputs]
            for position, array in enumerate(results):
                if array is None and (layout := self._layouts[position]):
                    results[position] = np.empty(*layout)
        if self._execute is not None:
            return self._frames.run(self._execute, inputs, results, limits)
        whole = self._whole
        assert isinstance(whole, CompiledStep)
        try:
            whole.executable(inputs, results)  # type: ignore[arg-type]
        except Exception as cause:
            raise blame(whole, cause) from cause
        return results
