"""Holds numpy's BLAS to a number of threads while a plan runs."""

from functools import cache
from threading import Lock
from typing import Any

from nnapi_py.execution.jobs import Executor
from nnapi_py.execution.limits import RunLimits
from nnapi_py.execution.steps import Arrays

# BLAS has one count for the whole process: the first run in sets it, and the last out restores it.
_lock = Lock()
_runs: list[Any] = []


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def with_blas_threads(execute: Executor, threads: int) -> Executor:
    """`execute`, with BLAS on `threads` threads at most."""
    libraries = _libraries()

    def limited(frame: Arrays, limits: RunLimits) -> None:
        with _lock:
            if _runs:
                _runs.append(_runs[0])
            else:
                allowed = [library.num_threads for library in libraries.lib_controllers]
                _runs.append(libraries.limit(limits=min([threads, *allowed])))
        try:
            execute(frame, limits)
        finally:
            with _lock:
                limiter = _runs.pop()
                if not _runs:
                    limiter.restore_original_limits()

    return limited
