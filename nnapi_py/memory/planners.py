"""Gives each block an offset in one arena, so that no two that are live together overlap."""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from nnapi_py.core.alignment import ALIGNMENT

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
    """Return the most bytes that are live at once, which no planner can beat."""
    changes = [(first, size) for size, first, _ in blocks]
    changes += [(last + 1, -size) for size, _, last in blocks]
    return max(accumulate(change for _, change in sorted(changes)), default=0)


def _bump(blocks: Sequence[Block]) -> list[int]:
    """Place the blocks one after another, with no reuse."""
    return list(accumulate((block.size for block in blocks), initial=0))[:-1]


def _first_fit(blocks: Sequence[Block]) -> list[int]:
    """In the order in which they become live, each in the lowest gap that it fits."""
    offsets = [0] * len(blocks)
    gaps = [(0, sum(block.size for block in blocks))]
    for index, dead in _by_start(blocks):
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
    """Place the heaviest first, each at the lowest offset that its live neighbours allow."""
    neighbours = _interferences(blocks)
    if neighbours is None:
        return _first_fit(blocks)
    floor = peak_live_bytes(blocks)
    attempts = []
    for weight in _WEIGHTS:
        placed: dict[int, tuple[int, int]] = {}
        for index in sorted(neighbours, key=lambda index: -weight(blocks[index])):
            taken = sorted(placed[other] for other in neighbours[index] if other in placed)
            placed[index] = _lowest_gap(taken, blocks[index].size)
        size = max((end for _, end in placed.values()), default=0)
        attempts.append((size, [placed.get(index, (0, 0))[0] for index in range(len(blocks))]))
        if size == floor:
            break
    return min(attempts)[1]


# No one order suits every model.
_WEIGHTS: tuple[Callable[[Block], int], ...] = (
    lambda block: block.size,
    lambda block: block.size * (block.last - block.first + 1),
    lambda block: -block.first,
    lambda block: block.last,
)


def _interferences(blocks: Sequence[Block]) -> dict[int, list[int]] | None:
    """Return the interference graph, or None if it has too many edges."""
    neighbours: dict[int, list[int]] = {}
    live: set[int] = set()
    pairs = 0
    for index, dead in _by_start(blocks):
        live.difference_update(dead)
        if (pairs := pairs + len(live)) > _MAX_INTERFERENCES:
            return None
        neighbours[index] = list(live)
        for other in live:
            neighbours[other].append(index)
        live.add(index)
    return neighbours


def _lowest_gap(taken: Sequence[tuple[int, int]], size: int) -> tuple[int, int]:
    offset = 0
    for start, end in taken:
        if start - offset >= size:
            break
        offset = max(offset, end)
    return offset, offset + size


def _by_start(blocks: Sequence[Block]) -> Iterator[tuple[int, list[int]]]:
    """Each block that takes room, earliest first, with those that died since the one before."""
    ends: list[tuple[int, int]] = []
    for first, index in sorted((block.first, i) for i, block in enumerate(blocks) if block.size):
        dead = []
        while ends and ends[0][0] < first:
            dead.append(heapq.heappop(ends)[1])
        yield index, dead
        heapq.heappush(ends, (blocks[index].last, index))


PLANNERS: dict[str, Callable[[Sequence[Block]], list[int]]] = {
    "bump": _bump,
    "first-fit": _first_fit,
    "interference": _interference,
}
