"""A plan's jobs, and the executors: the orders in which those can run."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from threading import Event, Lock
from typing import TypeAlias

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.execution.steps import Arrays, Step, Timing
from nnapi_py.host.cpus import usable_cpus
from nnapi_py.host.gate import gate

# Runs all the jobs of a plan on a frame.
Executor: TypeAlias = Callable[[Arrays, RunLimits], None]


@dataclass(slots=True, eq=False)
class Job:
    """A step. `reads`, `writes` and `frees` index the frame, which lists a run's arrays."""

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


def linear(jobs: Sequence[Job]) -> Executor:
    """Run the jobs in the order listed."""

    def execute(frame: Arrays, limits: RunLimits) -> None:
        for job in jobs:
            job.run(frame, limits)

    return execute


class Dataflow:
    """Runs each job once its inputs are ready, the one with the longest remaining path first."""

    def __init__(self, jobs: Sequence[Job], threads: int = 1) -> None:
        self._jobs, self._threads = jobs, threads
        self._followers: list[list[int]] = [[] for _ in jobs]
        self._ranks = [0] * len(jobs)
        for number in reversed(range(len(jobs))):
            for earlier in jobs[number].after:
                self._followers[earlier].append(number)
                self._ranks[earlier] = min(self._ranks[earlier], self._ranks[number] - 1)

    def __call__(self, frame: Arrays, limits: RunLimits) -> None:
        cancellation = Event()
        running: dict[int, Lock] = {}
        try:
            self._dispatch(frame, limits.cancelled_by(cancellation), running)
        finally:
            # After an interrupt, workers may still be writing to the caller's buffers.
            cancellation.set()
            for busy in running.values():
                with busy:
                    pass

    def _dispatch(self, frame: Arrays, limits: RunLimits, running: dict[int, Lock]) -> None:
        awaited = [len(job.after) for job in self._jobs]
        ready = sorted((self._ranks[job], job) for job, count in enumerate(awaited) if not count)
        finished = SimpleQueue[tuple[int, BaseException | None]]()
        failures: dict[int, BaseException] = {}

        def work(number: int, busy: Lock) -> None:
            try:
                with busy:
                    self._jobs[number].run(frame, limits)
            except BaseException as error:
                finished.put((number, error))
            else:
                finished.put((number, None))

        while ready or running:
            if ready and len(running) < self._threads:
                _, number = heapq.heappop(ready)
                # After a failure only earlier jobs start, so that the error is that of `linear`.
                if number < min(failures, default=len(awaited)):
                    is_alone = self._threads == 1 or not (ready or running)
                    running[number] = busy = Lock()
                    work(number, busy) if is_alone else gate.submit(partial(work, number, busy))
                continue
            number, error = finished.get()
            del running[number]
            if error is not None:
                if not isinstance(error, Exception):
                    raise error
                failures[number] = error
            for follower in self._followers[number]:
                awaited[follower] -= 1
                if not awaited[follower]:
                    heapq.heappush(ready, (self._ranks[follower], follower))
        if failures:
            raise failures[min(failures)]


EXECUTORS: dict[str, Callable[[Sequence[Job]], Executor]] = {
    "linear": linear,
    "dataflow": Dataflow,
    "parallel": lambda jobs: Dataflow(jobs, max(2, usable_cpus())),
    "interpreter": linear,
}
