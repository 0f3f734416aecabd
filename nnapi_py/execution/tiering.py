"""Starts a small model on the reference, and recompiles it once it has done enough work."""

from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np

from nnapi_py.core.run_limits import NO_LIMITS, RunLimits
from nnapi_py.core.types import Array
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.steps import BoundRun, Timing

# The runs, and the work in the unit of `Node.work`, that the first plan does at most.
COLD_RUNS = 8
COLD_WORK = 200_000_000


class _Restart(BaseException):
    """Abandons a run whose loops have used up the work. No step mistakes it for a failure."""


class TieredPlan(Plan):
    """Runs `cold`, and later the result of `compile_hot`. Each run's results come from just one.

    With `may_restart`, a run whose loops use up the work starts again on the second plan.
    """

    def __init__(self, cold: Plan, compile_hot: Callable[[], Plan], *, may_restart: bool) -> None:
        self._compile_hot, self._may_restart = compile_hot, may_restart
        self._runs = self._work_done = 0
        self._lock = Lock()
        self.is_steady = False
        self._use(cold)

    def run(
        self,
        inputs: Sequence[Array | None],
        outputs: Sequence[Array | None] | None = None,
        limits: RunLimits = NO_LIMITS,
    ) -> list[Array]:
        if self.is_steady:
            return self._plan.run(inputs, outputs, limits)

        def count_work(work: int) -> None:
            self._work_done += work
            if self._work_done > COLD_WORK and self._may_restart and not _overlap(inputs, outputs):
                raise _Restart

        cold = self._plan
        self._runs += 1
        if self._runs <= COLD_RUNS and self._work_done <= COLD_WORK:
            try:
                return cold.run(inputs, outputs, limits._replace(count_work=count_work))
            except _Restart:
                pass
        return self.steady().run(inputs, outputs, limits)

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> BoundRun:
        return self.steady().bind(inputs, outputs)

    def profile(self, inputs: Sequence[Array | None]) -> list[Timing]:
        return self.steady().profile(inputs)

    def steady(self) -> Plan:
        with self._lock:
            if not self.is_steady:
                self._use(self._compile_hot())
                self.is_steady = True
        return self._plan

    def _use(self, plan: Plan) -> None:
        self._plan, self.steps, self.work = plan, plan.steps, plan.work
        self.output_types, self.output_order = plan.output_types, plan.output_order
        self.arena_bytes, self.nbytes = plan.arena_bytes, plan.nbytes


def _overlap(inputs: Sequence[Array | None], outputs: Sequence[Array | None] | None) -> bool:
    """Whether writing an output may have changed an input."""
    pairs = ((x, y) for x in inputs for y in outputs or () if x is not None and y is not None)
    return any(np.may_share_memory(x, y) for x, y in pairs)
