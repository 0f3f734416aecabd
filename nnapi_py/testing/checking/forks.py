"""Runs a function in a forked process, with a connection to it."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from nnapi_py.core.errors import Error

_Item = TypeVar("_Item")


class Fork:
    """Unlike a new interpreter, a fork starts in milliseconds and needs nothing pickled."""

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=self._run, args=(serve, theirs))
        with theirs:
            self.process.start()

    def close(self) -> None:
        """End the process."""
        self.process.kill()
        self.process.join()
        self.connection.close()

    def _run(self, serve: Callable[[Connection], None], connection: Connection) -> None:
        self.connection.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
        with suppress(EOFError, ConnectionError):  # the parent has gone
            serve(connection)


def made_ahead(make: Callable[[int], _Item], count: int) -> Generator[_Item, None, None]:
    """Yield `make(0)`, `make(1)` and so on, which a fork makes while the caller works."""

    def serve(connection: Connection) -> None:
        try:
            for index in range(count):
                connection.send(make(index))
        except Error as error:
            connection.send(error)

    with closing(Fork(serve)) as fork:
        for _ in range(count):
            if isinstance(item := fork.connection.recv(), Error):
                raise item
            yield item
