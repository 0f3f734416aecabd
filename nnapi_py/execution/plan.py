"""A plan: a model compiled for one set of input shapes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nnapi_py.core.alignment import allocate
from nnapi_py.core.run_limits import NO_LIMITS, RunLimits
from nnapi_py.core.types import Array
from nnapi_py.execution.executors import EXECUTORS, Executor
from nnapi_py.execution.frame_layout import FrameLayout
from nnapi_py.execution.steps import Arrays, BoundRun, CompiledStep, Step, Timing
from nnapi_py.host.blas import blas_threads
from nnapi_py.ir.graph import Graph

_MAX_IDLE_ARENAS = 8
# An estimate of the Python objects behind a step.
_STEP_BYTES = 4096


class Plan:
    """It is immutable, and any number of threads may run it at once, each with its own arena.

    `output_types` hold all that is known before a run. `output_order` lists the outputs'
    positions in the order in which the model's operations write them.
    """

    # False while it is still to be replaced by a faster plan.
    is_steady = True

    def __init__(
        self,
        layout: FrameLayout,
        executor: str,
        blas_limit: int | None,
        output_order: Sequence[int],
        graph: Graph,
    ) -> None:
        jobs = layout.jobs
        output_types, constants = tuple(value.type for value in graph.outputs), graph.constant_pool
        self.output_types, self.output_order = output_types, tuple(output_order)
        self.work = sum(node.work for node in graph.nodes)
        self.steps: list[Step] = [job.step for job in jobs]
        self.arena_bytes = layout.arena_bytes + sum(step.arena_bytes for step in self.steps)
        # The memory that dropping the plan would free.
        self.nbytes = self.arena_bytes + sum(step.code_bytes + _STEP_BYTES for step in self.steps)
        self.nbytes += constants.added_bytes if constants else 0
        self._constants = constants
        self._layout, self._blas_limit = layout, blas_limit
        self._execute = EXECUTORS[executor](jobs)
        self._static_results = [
            (position, x.dims, x.dtype) for position, x in enumerate(output_types) if x.is_static
        ]
        self._idle_arenas: list[Arrays] = []
        # A single compiled step that takes the plan's own inputs and outputs needs no frame.
        is_one_call = (
            [type(step) for step in self.steps] == [CompiledStep]
            and [*jobs[0].reads, *jobs[0].writes] == list(range(layout.end_count))
            and not blas_limit
        )
        self._only_call = self.steps[0].run if is_one_call else None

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
        results = self._allocate(outputs)
        if call := self._only_call:
            if limits is not NO_LIMITS:
                limits.check()
            try:
                call(inputs, results, limits)  # type: ignore[arg-type]
            except Exception as cause:
                raise self.steps[0].failure(cause) from cause
            return results
        if not self._blas_limit:
            return self._run_frame(self._execute, inputs, results, limits)
        with blas_threads(self._blas_limit):
            return self._run_frame(self._execute, inputs, results, limits)

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> BoundRun:
        """Return a function that runs the plan on these arrays, for one thread at a time."""
        bound = self.steps[0].bind(inputs, outputs) if self._only_call else None
        return bound or partial(self.run, inputs, outputs)

    def profile(self, inputs: Sequence[Array | None]) -> list[Timing]:
        """Run once, a step at a time, and return the time of each."""
        timings: list[Timing] = []

        def execute(frame: Arrays, limits: RunLimits) -> None:
            for job in self._layout.jobs:
                job.run(frame, limits, timings)

        self._run_frame(execute, inputs, self._allocate(None), NO_LIMITS)
        return timings

    def steady(self) -> "Plan":
        """Return the plan that does the work after many runs, compiling it if need be."""
        return self

    def _allocate(self, outputs: Sequence[Array | None] | None) -> Arrays:
        results: Arrays = [*outputs] if outputs else [None] * len(self.output_types)
        for position, dims, dtype in self._static_results:
            if results[position] is None:
                results[position] = np.empty(dims, dtype)
        return results

    def _run_frame(
        self, execute: Executor, inputs: Sequence[Array | None], outputs: Arrays, limits: RunLimits
    ) -> list[Array]:
        try:
            arena = self._idle_arenas.pop()
        except IndexError:
            memory = allocate(self._layout.arena_bytes)
            arena = [region and region.within(memory) for region in self._layout.in_arena]
        frame: Arrays = [*inputs, *outputs, *arena]
        for place, region, output in self._layout.in_outputs:
            frame[place] = region.within(outputs[output])
        execute(frame, limits)
        if len(self._idle_arenas) < _MAX_IDLE_ARENAS:
            self._idle_arenas.append(arena)
        return frame[len(inputs) : self._layout.end_count]
