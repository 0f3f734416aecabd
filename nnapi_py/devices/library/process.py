"""Starts the child process that holds another NNAPI library, and sends it requests."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from dataclasses import fields
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import Any

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error, OpFailedError
from nnapi_py.core.run_limits import NO_LIMITS, RunLimits
from nnapi_py.core.settings import Settings, variable
from nnapi_py.host.processes import crashed, hung

_CHILD = Path(__file__).with_name("child.py")
_POLL_SECONDS, _EXIT_SECONDS = 0.05, 5


class Process:
    """One life of the child. Any number of threads may send it requests at once."""

    def __init__(self, library: Path, timeout: float) -> None:
        self._who, self._timeout, self._parent = str(library), timeout, os.getpid()
        self._requests, theirs = socket.socketpair()
        # These settings are this process's, and the library may be a build of this package.
        ours = {variable(field.name) for field in fields(Settings)} - {variable("log")}
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-I", str(_CHILD)],
                stdin=theirs.fileno(),
                stdout=2,
                env={name: value for name, value in os.environ.items() if name not in ours},
                start_new_session=True,  # Ctrl-C is for the parent
            )
        weakref.finalize(self, _end, self._child, self._requests, self._parent)
        self.devices: list[tuple[Any, ...]] = self.request("load", str(library))

    @property
    def is_usable(self) -> bool:
        """False once the child has ended, and in a fork of the process that started it."""
        return self._parent == os.getpid() and self._child.poll() is None

    def request(self, name: str, *arguments: object, limits: RunLimits = NO_LIMITS) -> Any:
        """Call a method of `child._Library`, and return its result."""
        ours, theirs = socket.socketpair()
        with Connection(ours.detach()) as connection:
            try:
                with theirs:
                    socket.send_fds(self._requests, [b"."], [theirs.fileno()], socket.MSG_NOSIGNAL)
                connection.send((name, *arguments))
                self._wait(connection, limits)
                outcome, answer = connection.recv()
            except (EOFError, ConnectionError):
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(_EXIT_SECONDS)
                self._child.kill()
                raise crashed(self._who, self._child.wait()) from None
        if outcome == "failure":
            raise OpFailedError(f"{self._who} cannot be used: {answer}")
        if outcome == "refusal":
            function, number = answer
            code = next((each for each in ResultCode if each == number), None)
            raise Error(f"{function} returned {number if code is None else code.name}", code)
        return answer

    def _wait(self, connection: Connection, limits: RunLimits) -> None:
        deadline = time.monotonic() + self._timeout
        while not connection.poll(_POLL_SECONDS):
            limits.check()
            if time.monotonic() > deadline:
                self._child.kill()
                self._child.wait()
                raise hung(self._who, self._timeout)


def _end(child: subprocess.Popen[bytes], requests: socket.socket, parent: int) -> None:
    requests.close()
    if parent == os.getpid():
        child.kill()
        child.wait()


class Library:
    """Another NNAPI library. Its child process is started again after a crash or a hang."""

    def __init__(self, path: Path, timeout: float) -> None:
        self._path, self._timeout = path, timeout
        self._process, self._starting = Process(path, timeout), Lock()

    @property
    def process(self) -> Process:
        """The child that is running."""
        with self._starting:
            if not self._process.is_usable:
                self._process = Process(self._path, self._timeout)
            return self._process
