"""Starts the child process that holds another NNAPI library, and sends it requests."""

from __future__ import annotations

import os
import pickle
import socket
import struct
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from dataclasses import fields
from multiprocessing.connection import wait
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
        try:
            outcome, answer = self._exchange((name, *arguments), limits)
        except TimeoutError:
            self._stop(0)
            raise hung(self._who, self._timeout) from None
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            raise crashed(self._who, self._stop(_EXIT_SECONDS)) from None
        if outcome == "failure":
            raise OpFailedError(f"{self._who} cannot be used: {answer}")
        if outcome == "refusal":
            function, number = answer
            code = next((each for each in ResultCode if each == number), None)
            raise Error(f"{function} returned {number if code is None else code.name}", code)
        return answer

    def _exchange(self, request: object, limits: RunLimits) -> Any:
        deadline = time.monotonic() + self._timeout
        ours, theirs = socket.socketpair()
        with ours, ours.makefile("rb") as replies:
            # A C host does not ignore SIGPIPE, and `socket.send_fds` drops its flags.
            with theirs:
                rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", theirs.fileno())
                self._requests.sendmsg([b"."], [rights], socket.MSG_NOSIGNAL)
            ours.settimeout(self._timeout)
            ours.sendall(pickle.dumps(request), socket.MSG_NOSIGNAL)
            while not wait([ours], _POLL_SECONDS):
                limits.check()
                if time.monotonic() > deadline:
                    raise TimeoutError
            return pickle.load(replies)

    def _stop(self, patience: float) -> int:
        """Kill the child unless it ends within so many seconds, and return its status."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(patience)
        self._child.kill()
        return self._child.wait()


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
