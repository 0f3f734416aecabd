"""The errors of a child process that has died or does not answer."""

import signal

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error


class CrashError(Error):
    """A child process has ended in the middle of a request."""

    code = ResultCode.DEAD_OBJECT


class HangError(Error):
    """A child process has not answered in time, and was killed."""

    code = ResultCode.MISSED_DEADLINE_PERSISTENT


def crashed(who: str, status: int) -> CrashError:
    """Return the error for an exit status, which is negative after a signal."""
    if status >= 0:
        return CrashError(f"{who} exited with status {status}")
    names = {each.value: each.name for each in signal.Signals}
    return CrashError(f"{who} crashed with {names.get(-status, f'signal {-status}')}")


def hung(who: str, seconds: float) -> HangError:
    """Return the error for a request that got no answer."""
    return HangError(f"{who} did not answer within {seconds:g} s")
