"""Removes copies by giving both sides one buffer, which makes loops and updates work in place."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from nnapi_py.devices.jit.expressions.views import Buffer, Storage
from nnapi_py.devices.jit.scheduling.chains import Chain, reads_of
from nnapi_py.devices.jit.scheduling.control import Control, loops_of
from nnapi_py.devices.jit.scheduling.stages import Loops


def coalesce(items: Sequence[Chain | Control]) -> list[Chain | Control]:
    """Merge the source of a copy into its destination, if the two are never in use together."""
    uses: defaultdict[Buffer, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        for buffer in _buffers(item):
            uses[buffer].append(position)
    copies = {position: pair for position, item in enumerate(items) if (pair := _copy(item))}
    loops = loops_of(items)

    def ends(position: int) -> tuple[Buffer, ...]:
        return tuple(buffer.root for buffer in copies.get(position, ()))

    for position in copies:
        source, destination = ends(position)
        first, last = uses[source][0], uses[source][-1]
        if source is destination or source.storage is not Storage.ARENA or last > position:
            continue
        # What was made before a loop is needed again in its next turn.
        is_reused = any(first < loop.start <= position < loop.stop for loop in loops)
        others = uses[destination]
        between = others[bisect_left(others, first) : bisect_left(others, position)]
        # The source may have begun as a copy of the destination.
        is_free = not between or (between == [first] and ends(first) == (destination, source))
        if is_free and not is_reused:
            source.merged_into = destination
            uses[destination] = sorted({*others, *uses.pop(source)})
    return [item for position, item in enumerate(items) if len(set(ends(position))) != 1]


def _buffers(item: Chain | Control) -> set[Buffer]:
    if not isinstance(item, list):
        return {view.buffer for view in reads_of(item)}
    return {view.buffer for stage in item for view in (*stage.reads, stage.store.destination)}


def _copy(item: Chain | Control) -> tuple[Buffer, Buffer] | None:
    """The source and the destination, if it copies all the bytes of one buffer to another."""
    if not isinstance(item, list) or not isinstance(stage := item[-1], Loops):
        return None
    if not stage.store.is_plain_copy:
        return None
    destination, source = stage.store.views
    return (source.buffer, destination.buffer) if source.is_whole and destination.is_whole else None
