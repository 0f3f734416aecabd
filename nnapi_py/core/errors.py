"""Exceptions that carry an NNAPI result code."""

from nnapi_py.core.codes import ResultCode


class Error(Exception):
    """Any failure of this package. `code` is what the C API returns for it."""

    code: ResultCode = ResultCode.OP_FAILED

    def __init__(self, message: str, code: ResultCode | None = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code

    def within(self, context: str) -> "Error":
        """The same error, with a message that says where it arose."""
        return type(self)(f"{context}: {self}", self.code)


class LocatedError(Error):
    """A failure within a partition, whose message already names the operation."""


class BadDataError(Error):
    """An argument, a model or a file is invalid."""

    code = ResultCode.BAD_DATA


class BadStateError(Error):
    """The call is valid, but not at this point of the object's life."""

    code = ResultCode.BAD_STATE


class OpFailedError(Error):
    """A computation cannot be done with these shapes or values."""

    code = ResultCode.OP_FAILED


def require(condition: object, complaint: str) -> None:
    """Fail the computation unless `condition` holds."""
    if not condition:
        raise OpFailedError(complaint)
