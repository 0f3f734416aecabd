"""The orders in which a plan's jobs can run."""

import heapq
import os
from collections.abc import Callable, Sequence
from functools import partial
from threading import Condition

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.execution.jobs import Executor, Job
from nnapi_py.execution.steps import Arrays
from nnapi_py.host.gate import gate


def linear(jobs: Sequence[Job], frame: Arrays, limits: RunLimits) -> None:
    """One after another, as they are listed."""
    for job in jobs:
        job.run(frame, limits)


def dataflow(jobs: Sequence[Job], threads: int = 1) -> Executor:
    """Each once its inputs are there, and first the one with the longest way still to go."""
    followers: list[list[int]] = [[] for _ in jobs]
    ranks = [0] * len(jobs)
    for number in reversed(range(len(jobs))):
        for earlier in jobs[number].after:
            followers[earlier].append(number)
            ranks[earlier] = min(ranks[earlier], ranks[number] - 1)

    def execute(jobs: Sequence[Job], frame: Arrays, limits: RunLimits) -> None:
        work = [partial(job.run, frame, limits) for job in jobs]
        _Flow(work, [len(job.after) for job in jobs], followers, ranks, threads - 1).run()

    return execute


def parallel(jobs: Sequence[Job]) -> Executor:
    """As `dataflow`, on a thread for each core."""
    return dataflow(jobs, max(2, len(os.sched_getaffinity(0))))


EXECUTORS: dict[str, Callable[[Sequence[Job]], Executor]] = {
    "linear": lambda jobs: linear,
    "dataflow": dataflow,
    "parallel": parallel,
    "interpreter": lambda jobs: linear,
}


class _Flow:
    """One run by data flow. The caller's thread works too, and outlasts its helpers' jobs."""

    def __init__(
        self,
        work: Sequence[Callable[[], None]],
        awaited: list[int],
        followers: Sequence[Sequence[int]],
        ranks: Sequence[int],
        helpers: int,
    ) -> None:
        self._work, self._awaited, self._followers, self._ranks = work, awaited, followers, ranks
        self._spare_helpers = helpers
        self._ready = sorted((ranks[job], job) for job, count in enumerate(awaited) if not count)
        self._running = 0
        self._changed = Condition()
        # After a failure only earlier jobs start, so the error is the one that `linear` gives.
        self._stop_at = len(work)
        self._failure: BaseException | None = None

    def run(self) -> None:
        try:
            while self._wait_for_work():
                self._work_while_ready()
        finally:
            # Even if interrupted: the helpers write to the caller's buffers.
            with self._changed:
                self._stop_at = -1
                self._changed.wait_for(lambda: not self._running)
        if self._failure is not None:
            raise self._failure

    def _wait_for_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or not self._running)
            return bool(self._ready)

    def _help(self) -> None:
        self._work_while_ready()
        with self._changed:
            self._spare_helpers += 1

    def _work_while_ready(self) -> None:
        while True:
            with self._changed:
                if not self._ready:
                    return
                _, job = heapq.heappop(self._ready)
                if job >= self._stop_at:
                    self._changed.notify()
                    continue
                self._running += 1
                recruits = min(self._spare_helpers, len(self._ready))
                self._spare_helpers -= recruits
            failure = None
            try:
                for _ in range(recruits):
                    gate.submit(self._help)
                self._work[job]()
            except BaseException as error:
                failure = error
            finally:
                self._finish(job, failure)

    def _finish(self, job: int, failure: BaseException | None) -> None:
        with self._changed:
            self._running -= 1
            if failure is None:
                for follower in self._followers[job]:
                    self._awaited[follower] -= 1
                    if not self._awaited[follower]:
                        heapq.heappush(self._ready, (self._ranks[follower], follower))
            elif not isinstance(failure, Exception):  # an interruption ends everything
                self._stop_at, self._failure = -1, failure
            elif job < self._stop_at:
                self._stop_at, self._failure = job, failure
            self._changed.notify()
