"""A job: a step, with the positions of its arrays in the frame of a run."""

from dataclasses import dataclass, field

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.execution.steps import Arrays, Step, Timing


@dataclass(slots=True, eq=False)
class Job:
    """`reads`, `writes` and `frees` index the frame, which lists all the arrays of a run."""

    step: Step
    reads: list[int]
    writes: list[int]
    # The numbers of the jobs whose results it reads.
    after: list[int]
    frees: list[int] = field(default_factory=list)

    def run(self, frame: Arrays, limits: RunLimits, timings: list[Timing] | None = None) -> None:
        """Run the step and store its results in the frame. Append its times to `timings`."""
        limits.check()
        for place in self.frees:
            frame[place] = None
        inputs, outputs = [frame[i] for i in self.reads], [frame[i] for i in self.writes]
        try:
            if timings is None:
                self.step.run(inputs, outputs, limits)
            else:
                timings += self.step.profile(inputs, outputs, limits)
        except Exception as cause:
            raise self.step.failure(cause) from cause
        for place, array in zip(self.writes, outputs):  # noqa: B905
            frame[place] = array
