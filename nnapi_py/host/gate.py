"""Tracks the running computations, so that fork and exit can wait until there is none.

A process that forks or exits while another thread is inside BLAS hangs. So compiling and computing
happen `with gate:`, and background work starts through `gate.submit`. Two rules keep it live:

- Nothing inside waits for the outside world, such as a fence that the host has yet to signal.
- Threads that help a computation which is already inside do not enter themselves.
"""

import atexit
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import RLock, Thread, get_ident

from nnapi_py.core.errors import OpFailedError
from nnapi_py.host.log import logger

_Job = Callable[[], object]

_POLL_SECONDS = 0.001
_MAX_IDLE_WORKERS = 8
_FAULTS = {signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}
_HOSTS_SIGNALS = signal.valid_signals() - _FAULTS


@contextmanager
def hosts_signals_blocked() -> Iterator[None]:
    """A thread started inside inherits the mask: the host's signals belong to its own threads."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _HOSTS_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@hosts_signals_blocked()
def start_thread(job: _Job) -> None:
    """Run `job` on a new thread, outside the gate, which does not hold up the process's exit."""
    try:
        Thread(target=job, name="nnapi-worker", daemon=True).start()
    except RuntimeError as error:
        raise MemoryError("the system has no thread to spare") from error


class ComputeGate:
    """A readers-writer lock: computations enter it re-entrantly, and fork and exit close it."""

    def __init__(self) -> None:
        # A thread's id for each time that it entered, and the inbox of each job not yet picked up.
        self._inside: list[object] = []
        self._idle_workers: list[SimpleQueue[_Job]] = []
        self._close_lock = RLock()
        self._closed_by: int | None = None
        self._shut = False

    def __enter__(self) -> None:
        # Announce, then look: `close` does the reverse, so one of the two always sees the other.
        self._inside.append(get_ident())
        if self._closed_by is not None:
            self._wait_until_open()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._inside.remove(get_ident())

    def submit(self, job: _Job) -> None:
        """Enter on this thread, then run `job` on a worker, which leaves when it is done.

        The job reports its own outcome. If no thread can be had, it runs before this returns.
        """
        with self:
            inbox = self._find_worker()
            if inbox is None:
                job()
            else:
                self._inside.append(inbox)
                inbox.put(job)

    def close(self) -> None:
        """Block every other thread from entering, and wait for those inside to leave."""
        self._close_lock.acquire()
        me = self._closed_by = get_ident()
        while set(self._inside) - {me}:
            time.sleep(_POLL_SECONDS)

    def open(self) -> None:
        """Undo this thread's `close`."""
        self._closed_by = None
        self._close_lock.release()

    def shut(self) -> None:
        """Close for good, and to this thread too: BLAS crashes once its destructor has run."""
        self.close()
        self._shut = True

    def _wait_until_open(self) -> None:
        me = get_ident()
        if self._closed_by == me and self._shut:
            self._inside.remove(me)
            raise OpFailedError("the process is exiting, and the library's destructor has run")
        if self._closed_by != me and self._inside.count(me) == 1:
            self._inside.remove(me)
            with self._close_lock:
                self._inside.append(me)

    def _find_worker(self) -> SimpleQueue[_Job] | None:
        try:
            return self._idle_workers.pop()
        except IndexError:
            inbox = SimpleQueue[_Job]()
        try:
            start_thread(lambda: self._serve(inbox))
        except MemoryError:
            return None
        return inbox

    def _serve(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            self._run_next_job(inbox)
            if len(self._idle_workers) >= _MAX_IDLE_WORKERS:
                return
            self._idle_workers.append(inbox)

    def _run_next_job(self, inbox: SimpleQueue[_Job]) -> None:
        job = inbox.get()
        self._inside.append(get_ident())
        self._inside.remove(inbox)
        try:
            job()
        except BaseException as error:
            logger.error("a background job failed: %r", error)
        finally:
            self._inside.remove(get_ident())

    def _open_in_child(self) -> None:
        me = get_ident()
        self._inside = [me] * self._inside.count(me)
        self._idle_workers = []
        self._close_lock = RLock()
        self._closed_by = None


class _ClosesAfterExitHandlers:
    """Python drops its exit handlers once all have run. Until then one may join a busy thread."""

    # multiprocessing drops them in a new child, without running them.
    _was_run = False

    def __call__(self) -> None:
        self._was_run = True

    def __del__(self) -> None:
        if self._was_run:
            gate.close()


gate = ComputeGate()

# `logging` registered its fork hook first, so it takes its lock only once the gate has closed.
os.register_at_fork(
    before=gate.close, after_in_parent=gate.open, after_in_child=gate._open_in_child
)
atexit.register(_ClosesAfterExitHandlers())
