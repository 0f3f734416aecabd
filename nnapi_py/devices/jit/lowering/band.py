"""A band: a few padded rows of a stage's input, which stay in the cache while they are of use."""

from collections.abc import Callable, Iterator

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import Call, fill_bytes, move_bytes
from nnapi_py.devices.jit.emitters.views import Home, View
from nnapi_py.devices.jit.lowering.stages import WindowStage


def needs_band(stage: WindowStage) -> bool:
    """Whether a stage cannot read its source where it is."""
    source = stage.source
    for axis, size, outputs in zip(stage.window, source.shape[1:], stage.shape[1:], strict=False):
        needed = stage.needed(axis, range(outputs))
        if needed.start < 0 or needed.stop > size:
            return True
    is_adjacent = source.shape[3] == 1 or source.strides[3] == source.array.itemsize
    return stage.reads_runs or source.encoding.dtype != stage.dtype or not is_adjacent


def band_shape(target: Target, stage: WindowStage, rows: int, channels: int) -> tuple[int, ...]:
    """Room for some rows and channels of a stage's input, with the padding at both sides."""
    columns = stage.needed(stage.window.columns, range(stage.shape[2]))
    width = max(columns.stop, stage.source.shape[2]) - min(columns.start, 0)
    if stage.is_channelwise:
        # Whole vectors, and an odd number of them, which spreads a channel over the cache's sets.
        channels = (-(-channels // target.lanes) | 1) * target.lanes
    return 1, rows, width, channels


class Band:
    """Knows what one thread's band holds after each call, so that nothing is computed twice."""

    def __init__(self, target: Target, stage: WindowStage, rows: int, channels: int) -> None:
        encoding = stage.source.encoding.stored_as(stage.dtype)
        self._target, self._stage = target, stage
        self._view = View.new(band_shape(target, stage, rows, channels), encoding, Home.SCRATCH)
        before = stage.window.columns.before
        self._columns = slice(max(before, 0), max(before, 0) + stage.source.shape[2])
        self._first_column = max(-before, 0)
        self._byte = encoding.zero_point if stage.padding_byte is None else stage.padding_byte

    def clear(self) -> Iterator[Call]:
        """Begin a thread's share. Nothing overwrites the padding at the sides."""
        self._part: tuple[int, range] | None = None
        self._rows = range(0)
        self._padding_rows: set[int] = set()
        for side in slice(self._columns.start), slice(self._columns.stop, None):
            if (margin := self._view[0, :, side]).array.size:
                yield fill_bytes(self._target, margin, self._byte)

    def load(
        self,
        image: int,
        rows: range,
        channels: range,
        produce: Callable[[range, View], Iterator[Call]],
    ) -> Iterator[Call]:
        """Bring in these rows. `produce` computes those that are new and not padding."""
        view, kept = self._view, 0
        if self._part == (image, channels) and rows.start in self._rows:
            kept = min(self._rows.stop, rows.stop) - rows.start
            if shift := rows.start - self._rows.start:
                yield move_bytes(self._target, view[0, shift : shift + kept], view[0, :kept])
                self._padding_rows.difference_update(range(kept))
        self._part, self._rows = (image, channels), rows

        first, stop = (min(max(row - rows.start, kept), len(rows)) for row in (0, self._height))
        for padding in range(kept, first), range(stop, len(rows)):
            if not self._padding_rows.issuperset(padding):
                self._padding_rows.update(padding)
                yield fill_bytes(self._target, view[:, padding.start : padding.stop], self._byte)
        if first < stop:
            self._padding_rows.difference_update(range(first, stop))
            yield from produce(
                rows[first:stop], view[:, first:stop, self._columns, : len(channels)]
            )

    @property
    def _height(self) -> int:
        return self._stage.source.shape[1]

    @property
    def contents(self) -> View:
        """From the first pixel that the stage reads on."""
        return self._view[:, :, self._first_column :]
