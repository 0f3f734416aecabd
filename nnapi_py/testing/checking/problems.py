"""What can be wrong with a device."""

from enum import StrEnum
from typing import NamedTuple


class Fault(StrEnum):
    """The kinds of problem. The value is the word in reports and in the names of files."""

    VALUES = "wrong-result"
    UNWRITTEN = "unwritten-output"
    STRAY_WRITE = "stray-write"
    CHANGED_INPUT = "changed-input"
    UNREPEATABLE = "unrepeatable"
    THREADS = "thread-unsafe"
    ERROR = "error"
    CRASH = "crash"
    HANG = "hang"

    @property
    def outcome(self) -> str:
        """The column of the table in which it counts."""
        return "crashed" if self in (Fault.ERROR, Fault.CRASH, Fault.HANG) else "wrong"

    def is_like(self, other: "Fault") -> bool:
        """Return whether one bug can show as both, as a stray write can as a wrong result."""
        return self is other or self.outcome == other.outcome == "wrong"

    @property
    def ends_process(self) -> bool:
        """Whether meeting it again would cost a new process."""
        return self in (Fault.CRASH, Fault.HANG)


class Problem(NamedTuple):
    """One thing that a device did wrong in one case."""

    fault: Fault
    message: str
