"""Bursts. They follow Android's rules, but are no faster than other executions."""

from threading import Lock

from nnapi_py.core.errors import BadDataError, BadStateError
from nnapi_py.runtime.compilation import Compilation
from nnapi_py.runtime.execution import Execution


class Burst:
    """A series of runs of one compilation, one at a time."""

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
