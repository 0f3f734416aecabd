"""A step in its place in a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.execution.observers import Observer
from nnapi_py.execution.steps import Arrays, Step, Timing


@dataclass(slots=True, eq=False)
class Job:
    """`reads`, `writes` and `frees` are places in the frame, which lists the arrays of a run."""

    step: Step
    reads: list[int]
    writes: list[int]
    frees: list[int] = field(default_factory=list)
    # The numbers of the jobs whose results it reads.
    after: list[int] = field(default_factory=list)

    def run(self, frame: Arrays, limits: RunLimits) -> None:
        """Do the step, unless the run is late."""
        limits.check()
        for place in self.frees:
            frame[place] = None
        try:
            self.perform(frame, limits)
        except Exception as cause:
            raise blame(self.step, cause) from cause

    def perform(self, frame: Arrays, limits: RunLimits) -> None:
        """Give the step its arrays, and put its results in the frame."""
        outputs = [frame[place] for place in self.writes]
        self.step.run([frame[place] for place in self.reads], outputs, limits)
        for place, array in zip(self.writes, outputs):  # noqa: B905
            frame[place] = array

    def profile(self, frame: Arrays, limits: RunLimits) -> list[Timing]:
        """Run, and say where the time went."""
        timed = _TimedStep(self.step)
        replace(self, step=timed).run(frame, limits)
        return timed.timings


class _TimedStep(Observer):
    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        self.timings = self.step.profile(inputs, outputs, limits)


Executor: TypeAlias = Callable[[Sequence[Job], Arrays, RunLimits], None]


def blame(step: Step, cause: Exception) -> Exception:
    """What to raise when `step` has raised `cause`."""
    if isinstance(cause, Error):
        return cause.within(step.label)
    if isinstance(cause, MemoryError):
        return MemoryError(f"{step.label}: {cause}")
    return OpFailedError(f"{step.label} on {step.device}: {type(cause).__name__}: {cause}")
