"""Finds the fewest operations of a model that still show a problem."""

from __future__ import annotations

from collections.abc import Callable, Sequence

# Up to this many operations are first tried alone, since most problems are of one.
_MAX_TRIED_ALONE = 16


def smallest_group(operations: Sequence[int], fails: Callable[[list[int]], bool]) -> list[int]:
    """Return a group of `operations` that fails, and does not without any one of them.

    `operations` fail together, and stand in the order in which they run.
    """
    group = list(operations)
    if 1 < len(group) <= _MAX_TRIED_ALONE:
        for operation in group:
            if fails([operation]):
                return [operation]
    step = len(group) // 2
    while step:
        before = len(group)
        for start in reversed(range(0, before, step)):
            rest = group[:start] + group[start + step :]
            if rest and fails(rest):
                group = rest
        if step > 1 or len(group) == before:
            step //= 2
    return group
