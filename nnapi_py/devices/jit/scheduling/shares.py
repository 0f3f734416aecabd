"""Turns a chain of stages into a list of calls for each thread."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, cast

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import KernelCall
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.devices.jit.scheduling.line_buffer import (
    LineBuffer,
    line_buffer_shape,
    needs_line_buffer,
)
from nnapi_py.devices.jit.scheduling.stages import Loops, Stage, WindowStage

# Less work than this is done before another core has fetched its operands.
MIN_SHARE_CYCLES = 3_000
# A run can be stopped only between steps.
MAX_STEP_CYCLES = 40_000_000
# Weights are fetched ahead, but activations may have to come from another core.
_WEIGHT_BYTES_PER_CYCLE, _INPUT_BYTES_PER_CYCLE = 30, 3
# Enough for several cache lines of each pixel, and few enough for a small image to stay near.
_SLICE_CHANNELS = 48


class ParallelStep(NamedTuple):
    """Shares that can run at the same time, each a list of calls."""

    shares: list[list[KernelCall]]
    # The numbers of the operations that they do, and about how long one share takes.
    operations: tuple[int, ...]
    cycles: float


class _Part(NamedTuple):
    image: int
    rows: range
    channels: range


def share_out(target: Target, chain: Sequence[Stage], threads: int) -> Iterator[ParallelStep]:
    """The steps that compute the last stage's output: one, unless that would take too long."""
    cycles, last = sum(stage.cycles for stage in chain), chain[-1]
    count = max(1, min(threads, int(cycles / MIN_SHARE_CYCLES)))
    count *= int(cycles / count / MAX_STEP_CYCLES) + 1
    if isinstance(last, Loops):
        shares = _share_loops(last, count)
    else:
        shares = _Pipeline(target, chain, count).shares()
    operations = tuple(sorted({index for stage in chain for index in stage.operations}))
    for first in range(0, len(shares), threads):
        yield ParallelStep(shares[first : first + threads], operations, cycles / len(shares))


def _split(size: int, count: int, multiple: int = 1) -> list[range]:
    """At most `count` even parts, each starting at a multiple of `multiple`."""
    units = -(-size // multiple)
    count = min(count, units)
    edges = (min(-(-units * part // count) * multiple, size) for part in range(count + 1))
    return [range(start, stop) for start, stop in pairwise(edges)]


def _cut(whole: range, length: int) -> Iterator[range]:
    return (whole[start : start + length] for start in range(0, len(whole), length))


def _share_loops(stage: Loops, count: int) -> list[list[KernelCall]]:
    free = [axis for axis in range(len(stage.shape)) if axis not in stage.store.reduced]
    if not free:
        return [[stage.call(stage.store.destination, ())]]
    # The outermost axis that is long enough to be cut evenly.
    axis = max(free, key=lambda axis: min(stage.shape[axis], 4 * count))
    multiple = stage.channel_multiple if axis == len(stage.shape) - 1 else 1
    shares = []
    for part in _split(stage.shape[axis], count, multiple):
        destination = stage.store.destination.along(axis, _slice(part))
        shares.append([stage.call(destination, (0,) * axis + (part.start,))])
    return shares


def _slice(indexes: range) -> slice:
    return slice(indexes.start, indexes.stop)


class _Pipeline:
    """Asks the last stage for one part after another; each stage asks the one before it."""

    def __init__(self, target: Target, chain: Sequence[Stage], threads: int) -> None:
        first = chain[0]
        if isinstance(first, WindowStage) and needs_line_buffer(first):
            chain = [Loops(target, Store(first.source, Read(first.source))), *chain]
        self._target, self._stages, self._last = target, chain, cast("WindowStage", chain[-1])
        self._parts = self._share_out(threads)
        self._rows, self._channels = self._choose_part_size()
        self._buffers: dict[Stage, LineBuffer] = {}
        for stage, rows, channels in self._inputs(self._rows, self._channels):
            if stage is not chain[0]:
                self._buffers[stage] = LineBuffer(target, stage, rows, channels)
        self._last.reserve(self._rows)

    @property
    def _channel_multiple(self) -> int:
        """That of the last stage that mixes channels: those after it have to follow its panels."""
        mixers = [stage for stage in self._stages if not stage.is_channelwise]
        return (mixers or self._stages)[-1].channel_multiple

    @property
    def _is_sliceable(self) -> bool:
        """Whether some channels can be computed without much of the work for the others."""
        windows = [stage for stage in self._stages if isinstance(stage, WindowStage)]
        return all(stage.is_channelwise for stage in windows[1:])

    def _share_out(self, threads: int) -> list[list[_Part]]:
        """By images if they go round, or else by channels or by rows, whichever is done sooner."""
        images, height, _, channels = self._last.shape
        if images >= 4 * threads or images % threads == 0:
            everything = range(height), range(channels)
            return [[_Part(i, *everything) for i in part] for part in _split(images, threads)]
        slices = _split(channels, threads, self._channel_multiple)
        bands = _split(height, threads, self._last.row_multiple)
        by_channels, by_rows = (
            self._cost(height, len(slices[0])),
            self._cost(len(bands[0]), channels),
        )
        if self._is_sliceable and by_channels < by_rows:
            return [[_Part(i, range(height), part) for i in range(images)] for part in slices]
        return [[_Part(i, part, range(channels)) for i in range(images)] for part in bands]

    def _cost(self, rows: int, channels: int) -> float:
        """The cycles that a part of this size takes, with fetching what it reads."""
        cycles = 0.0
        for stage, *size in self._inputs(rows, channels):
            images, height, _, depth = stage.shape
            computing = stage.cycles / images * min(rows / height, 1)
            cycles += (computing + stage.weight_bytes / _WEIGHT_BYTES_PER_CYCLE) * channels / depth
            rows, channels = size
        return cycles + stage.source[0, :rows, :, :channels].array.nbytes / _INPUT_BYTES_PER_CYCLE

    def _inputs(self, rows: int, channels: int) -> Iterator[tuple[WindowStage, int, int]]:
        """The rows and channels that each stage reads for a part of this size, the last first."""
        for stage in reversed(self._stages):
            if isinstance(stage, WindowStage):
                rows = len(stage.needed(stage.window.rows, range(rows)))
                channels = channels if stage.is_channelwise else stage.source.shape[3]
                yield stage, rows, channels

    def _footprint(self, rows: int, channels: int) -> int:
        """The bytes of activations that a part of this size goes through."""
        output = self._last.store.destination[0, :rows, :, :channels].array.nbytes
        total = output + rows * self._last.scratch_per_row
        for stage, *size in self._inputs(rows, channels):
            _, height, width, depth = line_buffer_shape(self._target, stage, *size)
            total += height * width * depth * stage.dtype.itemsize
        return total

    def _choose_part_size(self) -> tuple[int, int]:
        """All the rows of a few channels if those fit the cache, or else a few whole rows."""
        height = max(len(part.rows) for share in self._parts for part in share)
        channels = max(len(part.channels) for share in self._parts for part in share)
        room = self._target.cache_bytes // 2
        if self._is_sliceable and self._last.is_channelwise:
            multiple = self._channel_multiple
            panel = min(-(-_SLICE_CHANNELS // multiple) * multiple, channels)
            if self._footprint(height, panel) <= room:
                return height, panel
        # Weights that overflow the cache are read again for each band, which is then worse.
        weight_bytes = sum(stage.weight_bytes for stage in self._stages)
        room = 2 * weight_bytes if weight_bytes > room else room
        multiple = self._last.row_multiple
        bands = 1
        while (rows := len(_split(height, bands, multiple)[0])) > multiple:
            if self._footprint(rows, channels) <= room:
                break
            bands += 1 + bands // 8
        return rows, channels

    def shares(self) -> list[list[KernelCall]]:
        """The calls of each thread."""
        return [list(self._calls(parts)) for parts in self._parts]

    def _calls(self, parts: Sequence[_Part]) -> Iterator[KernelCall]:
        for buffer in self._buffers.values():
            yield from buffer.clear()
        output, last = self._last.store.destination, len(self._stages) - 1
        for image, all_rows, all_channels in parts:
            for channels in _cut(all_channels, self._channels):
                for rows in _cut(all_rows, self._rows):
                    shape = 1, len(rows), output.shape[2], len(channels)
                    destination = output.part((image, rows.start, 0, channels.start), shape)
                    yield from self._produce(last, _Part(image, rows, channels), destination)

    def _produce(self, position: int, part: _Part, destination: View) -> Iterator[KernelCall]:
        stage, (image, rows, channels) = self._stages[position], part
        origin = image, rows.start, 0, channels.start
        if isinstance(stage, Loops):
            yield stage.call_for_rows(destination, origin)
            return
        assert isinstance(stage, WindowStage)
        rows = stage.needed(stage.window.rows, rows)
        channels = channels if stage.is_channelwise else range(stage.source.shape[3])
        if buffer := self._buffers.get(stage):
            for new_rows, room in buffer.load(image, rows, channels):
                yield from self._produce(position - 1, _Part(image, new_rows, channels), room)
            source = buffer.showing(rows)
        else:
            first_column = -stage.window.columns.before
            source = stage.source[image:, rows.start :, first_column:, _slice(channels)]
        yield from stage.calls(source, destination, origin)
