"""Keeps the device under test in a forked process, where it can crash or hang without harm."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from nnapi_py.core.errors import Error
from nnapi_py.core.settings import Settings
from nnapi_py.devices.base import Device
from nnapi_py.host.processes import CrashError, HangError, crashed, hung
from nnapi_py.testing.checking.contract import BreachError
from nnapi_py.testing.checking.forks import Fork
from nnapi_py.testing.checking.problems import Fault, Problem

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")

# Threads take turns this often, so that a race in a device written in Python shows.
_SWITCH_SECONDS = 1e-5


class Worker:
    """Calls functions of a device. The process starts when it is needed, and again if it dies."""

    def __init__(self, device: Device, settings: Settings, timeout: float) -> None:
        self._device, self._settings, self._timeout = device, settings, timeout
        self._fork: Fork | None = None
        self._patience, self._slowest = timeout, 0.0

    @contextmanager
    def impatient(self) -> Iterator[None]:
        """Inside, a call has hung once it takes several times as long as any before it."""
        self._patience = min(self._timeout, 1 + 5 * self._slowest)
        try:
            yield
        finally:
            self._patience = self._timeout

    def call(
        self, function: Callable[[Device, Settings, _Argument], _Result], argument: _Argument
    ) -> _Result | Problem:
        """Return `function(device, settings, argument)`, or what went wrong."""
        fork = self._fork = self._fork or Fork(self._serve)
        try:
            fork.connection.send((function, argument))
            start = time.monotonic()
            if fork.connection.poll(self._patience):
                self._slowest = max(self._slowest, time.monotonic() - start)
                answer: _Result | Problem = fork.connection.recv()
                return answer
            error: Error = hung(self._device.name, round(self._patience, 1))
        except (EOFError, ConnectionError):
            fork.process.join(self._timeout)
            error = crashed(self._device.name, fork.process.exitcode or 0)
        self.close()
        return _problem(error)

    def close(self) -> None:
        """End the process, if there is one."""
        if self._fork:
            self._fork.close()
            self._fork = None

    def _serve(self, connection: Connection) -> None:
        # What a device prints must neither land in a report nor pass through a progress display.
        os.dup2(2, 1)
        sys.stdout = sys.stderr = sys.__stderr__
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        sys.setswitchinterval(_SWITCH_SECONDS)
        while True:
            function, argument = connection.recv()
            signal.setitimer(signal.ITIMER_REAL, 2 * self._timeout)  # in case the parent is killed
            try:
                answer: Any = function(self._device, self._settings, argument)
            except Exception as error:
                answer = _problem(error)
            signal.setitimer(signal.ITIMER_REAL, 0)
            connection.send(answer)


def _problem(error: BaseException) -> Problem:
    if isinstance(error, BreachError):
        problem: Problem = error.args[0]
        return problem
    if isinstance(error, CrashError | HangError):
        return Problem(Fault.CRASH if isinstance(error, CrashError) else Fault.HANG, str(error))
    return Problem(Fault.ERROR, str(error) if isinstance(error, Error) else repr(error))
