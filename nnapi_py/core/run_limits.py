"""What can stop a run early: its deadline, the timeout of a WHILE, and cancellation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from time import monotonic_ns
from typing import NamedTuple

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error, OpFailedError


class RunLimits(NamedTuple):
    """The limits of one run. Deadlines are readings of `time.monotonic_ns`; None is no limit."""

    deadline_ns: int | None = None
    # How long each WHILE may take.
    loop_timeout_ns: int | None = None
    # When the outermost running WHILE times out.
    loop_deadline_ns: int | None = None
    # Another thread sets one of these to stop the run.
    cancellations: tuple[Event, ...] = ()
    # Its one item is the time spent compiling inside that WHILE, which is not held against it.
    compile_time_ns: list[int] | None = None
    # Is told the work of each referenced model before that runs.
    count_work: Callable[[int], None] | None = None

    def check(self) -> None:
        """Raise if the run has to stop. Long computations call this every few tens of ms."""
        if self.deadline_ns is not None and monotonic_ns() > self.deadline_ns:
            raise deadline_error()
        if self.loop_deadline_ns is not None and (
            monotonic_ns() > self.loop_deadline_ns + sum(self.compile_time_ns or ())
        ):
            raise loop_timeout_error(self.loop_timeout_ns or 0)
        for cancellation in self.cancellations:
            if cancellation.is_set():
                raise OpFailedError("the run was interrupted")

    def in_loop(self) -> RunLimits:
        """Return the limits inside a WHILE that starts now."""
        if self.loop_timeout_ns is None or self.loop_deadline_ns is not None:
            return self
        deadline_ns = monotonic_ns() + self.loop_timeout_ns
        return self._replace(loop_deadline_ns=deadline_ns, compile_time_ns=[0])

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Leave the time of the block out of the running WHILE's."""
        started_ns = monotonic_ns()
        yield
        if self.compile_time_ns:
            self.compile_time_ns[0] += monotonic_ns() - started_ns

    def cancelled_by(self, cancellation: Event) -> RunLimits:
        """Return limits that also stop the run once `cancellation` is set."""
        return self._replace(cancellations=(*self.cancellations, cancellation))


NO_LIMITS = RunLimits()


def deadline_error() -> Error:
    """Return the error of a run that has passed its deadline."""
    return Error("the execution's timeout has passed", ResultCode.MISSED_DEADLINE_TRANSIENT)


def loop_timeout_error(timeout_ns: int) -> Error:
    """Return the error of a WHILE that has exceeded its timeout."""
    message = f"the loop exceeded its timeout of {timeout_ns / 1e9:g} s"
    return Error(message, ResultCode.MISSED_DEADLINE_TRANSIENT)
