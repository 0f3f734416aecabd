"""Joins stages into chains that run a few rows at a time, so that the middle stays in the cache."""

from collections import Counter
from collections.abc import Sequence

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.views import Buffer, Home
from nnapi_py.devices.jit.lowering.band import needs_band
from nnapi_py.devices.jit.lowering.stages import LateEpilogue, Loops, Stage, WindowStage

# Each further stage widens the strip of rows that two threads both compute.
_MAX_STAGES = 6


def form_chains(target: Target, stages: Sequence[Stage]) -> list[list[Stage]]:
    """In an order in which they can run. Each stage of a chain feeds only the next one."""
    readers = Counter(view.buffer for stage in stages for view in stage.reads)
    chains: dict[Stage, list[Stage]] = {}
    writers: dict[Buffer, Stage] = {}
    for stage in stages:
        earlier: list[Stage] = []
        if isinstance(stage, WindowStage) and readers[stage.source.buffer] == 1:
            writer = writers.get(stage.source.buffer)
            if writer and _can_follow(writer, stage) and _pays(target, chains[writer], stage):
                earlier = chains.pop(writer)
        chains[stage] = [*earlier, stage]
        writers[stage.store.destination.buffer] = stage
    return list(chains.values())


def _can_follow(writer: Stage, stage: WindowStage) -> bool:
    middle = writer.store.destination
    return (
        middle.buffer.home is Home.ARENA
        and middle.is_whole
        and stage.source.is_whole
        and middle.shape == stage.source.shape
        and writer.row_multiple == 1
        and not writer.store.reduced
    )


def _pays(target: Target, chain: Sequence[Stage], stage: WindowStage) -> bool:
    if isinstance(stage, LateEpilogue):
        return True
    if sum(not isinstance(member, LateEpilogue) for member in chain) >= _MAX_STAGES:
        return False
    if stage.is_channelwise or (isinstance(chain[-1], Loops) and needs_band(stage)):
        return True
    # All the weights are read again for each band, so they have to stay in the cache too.
    weight_bytes = sum(member.weight_bytes for member in (*chain, stage))
    is_large = stage.source.array.nbytes > target.cache_bytes / 2
    return is_large and weight_bytes < target.cache_bytes / 4
