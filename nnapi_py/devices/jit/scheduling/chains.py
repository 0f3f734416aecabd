"""Joins stages into chains that run a few rows at a time, so that the middle stays in the cache."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.expressions.views import Buffer, Storage, View
from nnapi_py.devices.jit.scheduling.control import Control, Failure, Jump
from nnapi_py.devices.jit.scheduling.line_buffer import needs_line_buffer
from nnapi_py.devices.jit.scheduling.stages import LateEpilogue, Loops, Stage, WindowStage

Chain: TypeAlias = list[Stage]

# Each further stage widens the strip of rows that two threads both compute.
_MAX_STAGES = 6


def reads_of(item: Stage | Control) -> list[View]:
    """The tensors that a stage or a piece of control flow needs."""
    match item:
        case Stage():
            return item.reads
        case Jump(unless=View() as flag):
            return [flag]
        case Failure():
            return [item.evidence]
    return []


def form_chains(target: Target, items: Sequence[Stage | Control]) -> list[Chain | Control]:
    """In an order in which they can run. Each stage of a chain feeds only the next one."""
    readers = Counter(view.buffer for item in items for view in reads_of(item))
    formed: list[Chain | Control] = []
    chains: dict[Stage, Chain] = {}
    writers: dict[Buffer, Stage] = {}
    for stage in items:
        if not isinstance(stage, Stage):
            formed += *chains.values(), stage
            chains, writers = {}, {}
            continue
        earlier: Chain = []
        if isinstance(stage, WindowStage) and readers[stage.source.buffer] == 1:
            writer = writers.get(stage.source.buffer)
            if writer and _can_follow(writer, stage) and _pays(target, chains[writer], stage):
                earlier = chains.pop(writer)
        chains[stage] = [*earlier, stage]
        writers[stage.store.destination.buffer] = stage
    return [*formed, *chains.values()]


def _can_follow(writer: Stage, stage: WindowStage) -> bool:
    middle = writer.store.destination
    return (
        middle.buffer.storage is Storage.ARENA
        and middle.is_whole
        and stage.source.is_whole
        and (middle.shape, middle.encoding) == (stage.source.shape, stage.source.encoding)
        and writer.row_multiple == 1
        and not (isinstance(writer, Loops) and (writer.store.reduced or writer.store.offset))
    )


def _pays(target: Target, chain: Chain, stage: WindowStage) -> bool:
    if isinstance(stage, LateEpilogue) or chain[-1].store.reduced:
        return True
    if sum(not isinstance(member, LateEpilogue) for member in chain) >= _MAX_STAGES:
        return False
    if stage.is_channelwise or (isinstance(chain[-1], Loops) and needs_line_buffer(stage)):
        return True
    # All the weights are read again for each part, so they have to stay in the cache too.
    weight_bytes = sum(member.weight_bytes for member in (*chain, stage))
    is_large = stage.source.array.nbytes > target.cache_bytes / 2
    return is_large and weight_bytes < target.cache_bytes / 4
