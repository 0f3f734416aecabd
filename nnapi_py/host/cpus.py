"""Counts the CPUs that the process can keep busy."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def usable_cpus() -> int:
    """Return the CPUs that the process may run on, or fewer if its container's quota is lower."""
    allowed = len(os.sched_getaffinity(0))
    return min(allowed, cpu_quota() or allowed)


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """Return the lowest CPU quota of the process's control groups, or None if there is none.

    It is rounded down, to 1 at least: one thread too many gets all the others throttled.
    """
    return min((max(1, quota // period) for quota, period in _quotas(root)), default=None)


def _quotas(root: Path) -> Iterator[tuple[int, int]]:
    with suppress(OSError, ValueError):
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            # Version 2 names no controllers. A container sees its own group as the mount's root.
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            for ancestor in (Path(group), *Path(group).parents):
                folder = root / "sys/fs/cgroup" / controllers / ancestor.relative_to("/")
                with suppress(OSError, ValueError):  # no such group, or its quota is "max"
                    text = " ".join((folder / name).read_text(encoding="ascii") for name in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield quota, period
