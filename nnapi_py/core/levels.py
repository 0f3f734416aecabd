"""Feature levels: which Android release brought what. Inside the package a level is 1 to 8."""

from typing import NamedTuple


class Release(NamedTuple):
    """How the C API numbers a level, and the first Android that had it."""

    code: int
    android: str


RELEASES = {
    1: Release(27, "8.1"),
    2: Release(28, "9"),
    3: Release(29, "10"),
    4: Release(30, "11"),
    5: Release(31, "12"),
    6: Release(1000006, "13"),
    7: Release(1000007, "13"),
    8: Release(1000008, "13"),
}
LATEST = max(RELEASES)
# What no Android accepts, though this package runs it. It outranks every real level.
BEYOND_NNAPI = 99
