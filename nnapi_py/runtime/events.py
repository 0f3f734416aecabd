"""Events: the end of a run, or a caller's fence. Both can be waited for and turned into a fence."""

import os
import select
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, Error, OpFailedError
from nnapi_py.runtime.descriptors import Descriptor, duplicate

# Android's events cannot carry these, and say OP_FAILED instead.
_UNCARRIED = {
    ResultCode.UNMAPPABLE,
    ResultCode.OUT_OF_MEMORY,
    ResultCode.INCOMPLETE,
    ResultCode.BAD_STATE,
}


class Event(ABC):
    """An ANeuralNetworksEvent. Any thread may wait for it, any number of times."""

    noun: ClassVar[str] = "event"

    @abstractmethod
    def has_signalled(self) -> bool:
        """Whether `wait` would return at once."""

    @abstractmethod
    def wait(self) -> None:
        """Block until it signals, and raise if that was a failure."""

    @abstractmethod
    def fence(self) -> int:
        """A new descriptor that polls as readable once it has signalled; POLLERR is a failure."""


class FenceEvent(Event):
    """Any descriptor that `poll` understands stands for a sync fence."""

    def __init__(self, fd: int) -> None:
        if fd <= 0:
            raise BadDataError(f"the descriptor is {fd}; expected one above 0")
        try:
            self._descriptor = Descriptor(fd)
        except OSError as error:
            raise BadDataError(f"descriptor {fd} cannot be duplicated: {error}") from None
        self._polled = 0

    def has_signalled(self) -> bool:
        return bool(self._poll(timeout=0))

    def wait(self) -> None:
        if self._poll(timeout=None) & (select.POLLERR | select.POLLNVAL):
            raise OpFailedError("the fence reports an error")

    def fence(self) -> int:
        return duplicate(self._descriptor.fd)

    def _poll(self, timeout: int | None) -> int:
        # A fence signals once and for all, even if the caller then drains its pipe.
        if not self._polled:
            poller = select.poll()
            poller.register(self._descriptor.fd, select.POLLIN)
            for _fd, events in poller.poll(timeout):
                self._polled = events
        return self._polled


class RunEvent(Event):
    """The end of a run. As on Android, only a run that took dependencies has a fence.

    A fence is one end of a pair of sockets, with a byte on its way to our end. Closing ours makes
    the fence readable; doing so with that byte unread adds POLLERR.
    """

    def __init__(self, *, fenced: bool) -> None:
        self._fenced = fenced
        self._process = os.getpid()
        # Not the exception, whose traceback would keep the run's arrays alive.
        self._failure: tuple[str, ResultCode] | None = None
        self._ended = threading.Event()
        self._our_ends: list[socket.socket] = []
        self._changing = threading.Lock()

    def signal(self, error: BaseException | None) -> None:
        """Publish the run's outcome: first to the fences, then to the waiting threads."""
        if isinstance(error, Error):
            code = ResultCode.OP_FAILED if error.code in _UNCARRIED else error.code
            self._failure = str(error), code
        elif error is not None:
            self._failure = f"{type(error).__name__}: {error}", ResultCode.OP_FAILED
        with self._changing:
            self._signal_fences()
            self._ended.set()

    def has_signalled(self) -> bool:
        return self._ended.is_set()

    def wait(self) -> None:
        if not self.has_signalled():
            if os.getpid() != self._process:
                raise OpFailedError("the run belongs to the process from which this one was forked")
            self._ended.wait()
        if self._failure:
            raise Error(*self._failure)

    def fence(self) -> int:
        if not self._fenced:
            raise BadDataError("the event is from startCompute, and so has no fence")
        theirs, ours = socket.socketpair()
        with theirs, self._changing:
            theirs.send(b"!")
            self._our_ends.append(ours)
            if self.has_signalled():
                self._signal_fences()
            return duplicate(theirs.fileno())

    def _signal_fences(self) -> None:
        while self._our_ends:
            with self._our_ends.pop() as ours, suppress(OSError):
                if not self._failure:
                    ours.recv(1)
                    ours.shutdown(socket.SHUT_WR)  # a forked child may hold our end open too


def wait_for_all(dependencies: Sequence[Event]) -> None:
    """Wait for each in turn, and fail as soon as one has failed."""
    prefix = "a dependency failed: "
    try:
        for dependency in dependencies:
            dependency.wait()
    except Error as error:
        # However long a chain of runs is, its last one names the first cause, once.
        raise OpFailedError(prefix + str(error).removeprefix(prefix)) from None
