"""How long a run may take."""

import time
from typing import NamedTuple

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error
from nnapi_py.core.limits import DEFAULT_LOOP_TIMEOUT_NS


class RunLimits(NamedTuple):
    """`deadline_ns` is a reading of `time.monotonic_ns`. The loop timeout is for each WHILE."""

    deadline_ns: int | None = None
    loop_timeout_ns: int = DEFAULT_LOOP_TIMEOUT_NS

    def check_deadline(self) -> None:
        """Fail the run if it is late."""
        if self.deadline_ns is not None and time.monotonic_ns() > self.deadline_ns:
            raise Error("the execution's timeout has passed", ResultCode.MISSED_DEADLINE_TRANSIENT)


DEFAULT_LIMITS = RunLimits()
