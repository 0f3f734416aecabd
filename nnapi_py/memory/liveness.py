"""Liveness analysis: the range of steps in which each tensor is live."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)


def settled_before(after: Sequence[Sequence[int]]) -> list[int]:
    """For each step, a number below which all steps have ended when it starts, in any order.

    `after[step]` are the earlier steps that it waits for.
    """
    settled: list[int] = []
    unawaited: set[int] = set()
    for step, awaited in enumerate(after):
        unawaited.difference_update(awaited)
        settled.append(max((settled[other] for other in awaited), default=0) if unawaited else step)
        unawaited.add(step)
    return settled


def lifetimes(
    uses: Iterable[Iterable[_Key]], settled: Sequence[int]
) -> dict[_Key, tuple[int, int]]:
    """The first and last step of each tensor, given those that each step reads or writes.

    A range starts as early as `settled` lets its steps start, so two tensors whose ranges do not
    overlap can share bytes whichever order the steps take.
    """
    spans: dict[_Key, tuple[int, int]] = {}
    for step, (used, start) in enumerate(zip(uses, settled, strict=True)):
        for key in used:
            spans[key] = min(spans[key][0], start) if key in spans else start, step
    return spans
