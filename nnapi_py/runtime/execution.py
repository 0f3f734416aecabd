"""Bursts, and executions: preparing, running or finished. A reusable one can rerun."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock
from time import monotonic_ns
from typing import ClassVar

from nnapi_py.core.codes import DurationCode, ResultCode
from nnapi_py.core.errors import BadDataError, BadStateError, Error, OpFailedError
from nnapi_py.core.limits import DEFAULT_LOOP_TIMEOUT_NS, MAX_LOOP_TIMEOUT_NS
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.host.gate import gate, start_thread
from nnapi_py.runtime import extensions
from nnapi_py.runtime.bindings import Bindings
from nnapi_py.runtime.checks import check_static, item
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.events import Event, RunEvent, wait_for_all
from nnapi_py.runtime.memory import UNINITIALIZED, Side
from nnapi_py.runtime.request import OutputShape, Request

_OK = ResultCode.NO_ERROR
_RUNNING = ResultCode.INCOMPLETE


class Execution:
    """An ANeuralNetworksExecution. Of several threads that start it at once, one succeeds."""

    noun: ClassVar[str] = "execution"

    _reusable = _timed = False
    _timeout_ns = 0
    _limits = RunLimits(loop_timeout_ns=DEFAULT_LOOP_TIMEOUT_NS)

    def __init__(self, compilation: Compilation) -> None:
        compilation.require_finished()
        self.compilation = compilation
        self._bindings = Bindings(compilation)
        self._attributes: set[int] = set()
        # Held during a run, and for good after one unless the execution is reusable.
        self._run_lock = Lock()
        # None until the first start, then _RUNNING or how the last run has ended.
        self._result: ResultCode | None = None
        self._request: Request | None = None
        # When the last run was started, and when its dependencies had signalled.
        self._started_ns = self._ready_ns = 0
        self._durations: dict[DurationCode, int] = {}

    @property
    def bindings(self) -> Bindings:
        """The inputs and outputs, for as long as they can be changed."""
        self._require_preparing()
        return self._bindings

    def set_reusable(self, reusable: bool) -> None:
        """Let it run again whenever a run has ended."""
        self._require_preparing()
        self._reusable = reusable

    def set_loop_timeout(self, nanoseconds: int) -> None:
        """Limit each WHILE."""
        self._require_preparing()
        self._limits = RunLimits(None, min(nanoseconds, MAX_LOOP_TIMEOUT_NS))

    def set_timeout(self, nanoseconds: int) -> None:
        """Limit each run, from the call that starts it; 0 lifts the limit."""
        self.compilation.require_pinned()
        self._require_preparing()
        self._timeout_ns = nanoseconds

    def set_timed(self, timed: bool) -> None:
        """Measure the duration of each run."""
        self.compilation.require_pinned()
        self._require_preparing()
        self._timed = timed

    def add_attribute(self, extension: str, code: int) -> None:
        """Accept an extension's attribute, which no device reads."""
        self.compilation.require_pinned()
        self._require_preparing()
        extensions.add_attribute(self._attributes, extension, code)

    def compute(self) -> None:
        """Run on this thread."""
        self._start()
        try:
            self._check_bindings()
            self._run()
        except BaseException as error:
            self._end(error)
            raise
        self._end(None)

    def start_compute(self) -> Event:
        """Run in the background."""
        event = RunEvent(fenced=False)
        self._start()
        try:
            self._check_bindings()
            gate.submit(partial(self._run_and_signal, self._run, event))
        except BaseException as error:
            self._end(error)
            raise
        return event

    def start_after(self, dependencies: Sequence[Event], duration_ns: int) -> Event:
        """Run once the dependencies have signalled: if they have already, then on this thread."""
        event = RunEvent(fenced=True)
        run = partial(self._run_after, dependencies, duration_ns)
        self._start()
        try:
            self._check_fenced(duration_ns)
            if not all(dependency.has_signalled() for dependency in dependencies):
                start_thread(partial(self._run_and_signal, run, event))
                return event
            run()
        except BaseException as error:
            self._end(error)
            raise
        self._end(None)
        event.signal(None)
        return event

    def output_shape(self, index: int) -> OutputShape:
        """Return the shape that an output had in the last run."""
        self._require_ended(_OK, ResultCode.OUTPUT_INSUFFICIENT_SIZE)
        assert self._request is not None
        return item(self._request.shapes, index, Side.OUTPUT)

    def duration(self, code: DurationCode) -> int:
        """Return the duration of the last run in nanoseconds."""
        self._require_ended(_OK)
        if not self._timed:
            raise BadStateError("the run was not timed; expected setMeasureTiming before it")
        return self._durations[code]

    def require_idle(self) -> None:
        """Raise if it is running, and so cannot be freed."""
        if self._result is _RUNNING:
            raise BadStateError("the execution is running, and is not freed; wait for it first")

    def _require_preparing(self) -> None:
        if self._result is not None:
            raise BadStateError("the execution has been started; expected one being prepared")

    def _require_ended(self, *allowed: ResultCode) -> None:
        if (result := self._result) is None or result is _RUNNING:
            state = "is running" if result else "has not been started"
            raise BadStateError(f"the execution {state}; expected a run that has ended")
        if result not in allowed:
            raise BadStateError(f"the run ended in {result.name}; expected one that succeeded")

    def _start(self) -> None:
        if not self._run_lock.acquire(False):
            if self._reusable or self._result is _RUNNING:
                raise BadStateError("the execution is running already")
            raise BadStateError("the execution has run; expected setReusable before its first run")
        self._result = _RUNNING
        self._started_ns = self._ready_ns = monotonic_ns()

    def _end(self, error: BaseException | None) -> None:
        for memory in self._bindings.opaque_outputs:
            memory.note_write(succeeded=error is None)
        if error is None:
            self._result = _OK
        else:
            self._result = error.code if isinstance(error, Error) else ResultCode.OP_FAILED
        if self._reusable:
            self._run_lock.release()

    def _check_bindings(self) -> None:
        if self._request is None:
            self._bindings.require_complete()
        for index, memory in self._bindings.opaque_inputs:
            if not memory.is_initialized:
                raise OpFailedError(f"input {index} is {UNINITIALIZED}")

    def _check_fenced(self, duration_ns: int) -> None:
        self._bindings.require_complete()
        if duration_ns:
            self.compilation.require_pinned()
        for index, bound in enumerate(self._bindings.listed(Side.OUTPUT)):
            if bound.place is not None:
                check_static(f"output {index}", bound.type, "a fenced run needs its whole shape")

    def _run_and_signal(self, run: Callable[[], None], event: RunEvent) -> None:
        # The event comes last, so that whoever it wakes finds the execution done.
        try:
            run()
        except BaseException as error:
            self._end(error)
            event.signal(error)
            if isinstance(error, KeyboardInterrupt):
                raise  # with no thread to spare, this is the caller's
        else:
            self._end(None)
            event.signal(None)

    def _run_after(self, dependencies: Sequence[Event], duration_ns: int) -> None:
        wait_for_all(dependencies)
        self._check_bindings()  # only now, since a dependency may be what fills an input
        self._ready_ns = monotonic_ns()
        self._run(self._ready_ns + duration_ns if duration_ns else None)

    def _run(self, deadline_ns: int | None = None) -> None:
        limits = self._limits
        if self._timeout_ns or deadline_ns:
            limits = self._limits_until(deadline_ns)
        with gate:
            if (request := self._request) is None:
                request = self._request = Request(self.compilation, self._bindings)
            if self._timed:
                self._run_timed(request, limits)
            else:
                request.run(limits)

    def _limits_until(self, deadline_ns: int | None) -> RunLimits:
        own = self._timeout_ns and self._started_ns + self._timeout_ns
        earliest = min(filter(None, (own, deadline_ns)))
        if monotonic_ns() > earliest:
            complaint = "the timeout passed before the run could begin"
            raise Error(complaint, ResultCode.MISSED_DEADLINE_PERSISTENT)
        return self._limits._replace(deadline_ns=earliest)

    def _run_timed(self, request: Request, limits: RunLimits) -> None:
        began_ns = monotonic_ns()
        request.run(limits)
        ended_ns = monotonic_ns()
        self._durations = {
            DurationCode.DURATION_ON_HARDWARE: ended_ns - began_ns,
            DurationCode.DURATION_IN_DRIVER: ended_ns - self._started_ns,
            DurationCode.FENCED_DURATION_ON_HARDWARE: ended_ns - began_ns,
            DurationCode.FENCED_DURATION_IN_DRIVER: ended_ns - self._ready_ns,
        }


class Burst:
    """A series of runs of one compilation, one at a time. It is no faster than other runs."""

    noun = "burst"

    def __init__(self, compilation: Compilation) -> None:
        compilation.require_finished()
        self._compilation = compilation
        self._lock = Lock()

    def compute(self, execution: Execution) -> None:
        """Run an execution on this thread."""
        if execution.compilation is not self._compilation:
            raise BadDataError("the execution and the burst are from different compilations")
        if not self._lock.acquire(False):
            raise BadStateError("the burst is in use by another call")
        try:
            execution.compute()
        finally:
            self._lock.release()
