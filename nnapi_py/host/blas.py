"""Limits the threads of numpy's BLAS while a model runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

# BLAS has one count for the whole process: the first run in sets it, and the last out restores it.
_lock = Lock()
_saved_counts: list[list[int]] = []


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    # Calling them directly takes under half the time of the controller's `limit`.
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def blas_threads(limit: int) -> Iterator[None]:
    """Let BLAS use at most `limit` threads inside the block."""
    libraries = _libraries()
    with _lock:
        counts = _saved_counts[0] if _saved_counts else [x.num_threads for x in libraries]
        _saved_counts.append(counts)
        for library in libraries if len(_saved_counts) == 1 else ():
            library.set_num_threads(min(limit, *counts))
    try:
        yield
    finally:
        with _lock:
            _saved_counts.pop()
            for library, count in () if _saved_counts else zip(libraries, counts, strict=True):
                library.set_num_threads(count)
