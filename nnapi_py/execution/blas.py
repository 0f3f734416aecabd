"""Holds numpy's BLAS to a number of threads while a plan runs."""

from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.execution.jobs import Executor, Job
from nnapi_py.execution.steps import Arrays

# BLAS has one count for the whole process: the first run in sets it, and the last out restores it.
_lock = Lock()
_runs: list[list[int]] = []


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    # Asked directly, they take under half the time that the controller's `limit` does.
    return ThreadpoolController().select(user_api="blas").lib_controllers


def with_blas_threads(execute: Executor, threads: int) -> Executor:
    """`execute`, with BLAS on `threads` threads at most."""
    libraries = _libraries()

    def limited(jobs: Sequence[Job], frame: Arrays, limits: RunLimits) -> None:
        with _lock:
            _runs.append(_runs[0] if _runs else [library.num_threads for library in libraries])
            if len(_runs) == 1:
                for library in libraries:
                    library.set_num_threads(min(threads, *_runs[0]))
        try:
            execute(jobs, frame, limits)
        finally:
            with _lock:
                counts = _runs.pop()
                if not _runs:
                    for library, count in zip(libraries, counts, strict=True):
                        library.set_num_threads(count)

    return limited
