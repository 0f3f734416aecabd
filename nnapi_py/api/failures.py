"""Converts every exception to an `Error` with a result code."""

from collections.abc import Iterator
from contextlib import contextmanager

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, Error


def as_error(cause: Exception) -> Error:
    """The `Error` that stands for an exception."""
    if isinstance(cause, Error):
        return cause
    if isinstance(cause, MemoryError):
        return Error(str(cause) or "out of memory", ResultCode.OUT_OF_MEMORY)
    if isinstance(cause, OSError):
        return BadDataError(f"{cause.filename}: {cause.strerror}" if cause.filename else str(cause))
    return Error(f"{type(cause).__name__}: {cause}")


@contextmanager
def only_errors() -> Iterator[None]:
    """Let nothing but an `Error`, or an interruption, out of a block or a function."""
    try:
        yield
    except Error:
        raise
    except Exception as cause:
        raise as_error(cause) from cause
