"""Gives each block an offset in one arena, so that no two that are live together overlap."""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from nnapi_py.core.types import Array

ALIGNMENT = 64
# Beyond this many pairs of blocks that are live together, comparing them takes too long.
_MAX_INTERFERENCES = 1_000_000


class Block(NamedTuple):
    """`size` bytes that are needed from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int


class Arena(NamedTuple):
    """An offset for each block, and the bytes that hold them all."""

    offsets: list[int]
    size: int


def plan_arena(blocks: Sequence[Block], planner: str) -> Arena:
    """Place `blocks` at aligned offsets, by one of `PLANNERS`."""
    padded = [Block(-(-size // ALIGNMENT) * ALIGNMENT, first, last) for size, first, last in blocks]
    offsets = PLANNERS[planner](padded)
    ends = (offset + block.size for offset, block in zip(offsets, padded, strict=True))
    return Arena(offsets, max(ends, default=0))


def peak_live_bytes(blocks: Sequence[Block]) -> int:
    """The size that no planner can get below."""
    changes = [(first, size) for size, first, _ in blocks]
    changes += [(last + 1, -size) for size, _, last in blocks]
    return max(accumulate(change for _, change in sorted(changes)), default=0)


def allocate(size: int) -> Array:
    """Uninitialised bytes at an aligned address."""
    spacious = np.empty(size + ALIGNMENT, np.uint8)
    start = -spacious.ctypes.data % ALIGNMENT
    return spacious[start : start + size]


def _bump(blocks: Sequence[Block]) -> list[int]:
    """One after another, with nothing reused."""
    return list(accumulate((block.size for block in blocks), initial=0))[:-1]


def _first_fit(blocks: Sequence[Block]) -> list[int]:
    """In the order of their births, each in the lowest gap that it fits."""
    offsets = [0] * len(blocks)
    gaps = [(0, sum(block.size for block in blocks))]
    for index, dead in _births(blocks):
        for other in dead:
            _reopen(gaps, offsets[other], offsets[other] + blocks[other].size)
        size = blocks[index].size
        place = next(place for place, (start, end) in enumerate(gaps) if end - start >= size)
        offsets[index], end = gaps[place]
        gaps[place : place + 1] = [(offsets[index] + size, end)] * (offsets[index] + size < end)
    return offsets


def _reopen(gaps: list[tuple[int, int]], start: int, end: int) -> None:
    place = bisect_left(gaps, (start, end))
    if place < len(gaps) and gaps[place][0] == end:
        end = gaps.pop(place)[1]
    if place and gaps[place - 1][1] == start:
        place -= 1
        start = gaps.pop(place)[0]
    gaps.insert(place, (start, end))


def _interference(blocks: Sequence[Block]) -> list[int]:
    """The largest first, each as low as the blocks that are live beside it allow."""
    earlier_rivals: dict[int, list[int]] = {}
    live: set[int] = set()
    pairs = 0
    for index, dead in _births(blocks):
        live.difference_update(dead)
        if (pairs := pairs + len(live)) > _MAX_INTERFERENCES:
            return _first_fit(blocks)
        earlier_rivals[index] = list(live)
        live.add(index)
    rivals = {index: list(others) for index, others in earlier_rivals.items()}
    for index, others in earlier_rivals.items():
        for other in others:
            rivals[other].append(index)

    placed: dict[int, tuple[int, int]] = {}
    for index in sorted(rivals, key=lambda index: -blocks[index].size):
        offset, size = 0, blocks[index].size
        for start, end in sorted(placed[other] for other in rivals[index] if other in placed):
            if start - offset >= size:
                break
            offset = max(offset, end)
        placed[index] = offset, offset + size
    return [placed[index][0] if index in placed else 0 for index in range(len(blocks))]


def _births(blocks: Sequence[Block]) -> Iterator[tuple[int, list[int]]]:
    """Each block that takes room, earliest first, with those that died since the one before."""
    deaths: list[tuple[int, int]] = []
    for first, index in sorted((block.first, i) for i, block in enumerate(blocks) if block.size):
        dead = []
        while deaths and deaths[0][0] < first:
            dead.append(heapq.heappop(deaths)[1])
        yield index, dead
        heapq.heappush(deaths, (blocks[index].last, index))


PLANNERS: dict[str, Callable[[Sequence[Block]], list[int]]] = {
    "bump": _bump,
    "first-fit": _first_fit,
    "interference": _interference,
}
