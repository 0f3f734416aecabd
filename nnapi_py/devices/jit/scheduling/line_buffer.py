"""A line buffer: a few padded rows of a stage's input, which stay in the cache."""

from collections.abc import Iterator

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.fill import fill_rows
from nnapi_py.devices.jit.emitters.kernel import KernelCall
from nnapi_py.devices.jit.expressions.views import Storage, View
from nnapi_py.devices.jit.scheduling.stages import WindowStage


def needs_line_buffer(stage: WindowStage) -> bool:
    """Whether a stage cannot read its source where it is."""
    source = stage.source
    for axis, size, outputs in zip(stage.window, source.shape[1:], stage.shape[1:], strict=False):
        needed = stage.needed(axis, range(outputs))
        if needed.start < 0 or needed.stop > size:
            return True
    is_adjacent = source.shape[3] == 1 or source.is_adjacent(3)
    return stage.reads_runs or source.encoding.dtype != stage.dtype or not is_adjacent


def line_buffer_shape(
    target: Target, stage: WindowStage, rows: int, channels: int
) -> tuple[int, ...]:
    """Room for some rows and channels of a stage's input, with the padding at both sides."""
    columns = stage.needed(stage.window.columns, range(stage.shape[2]))
    width = max(columns.stop, stage.source.shape[2]) - min(columns.start, 0)
    if stage.is_channelwise:
        # Whole vectors, and an odd number of them, which spreads a channel over the cache's sets.
        channels = (-(-channels // target.lanes) | 1) * target.lanes
    return 1, rows, width, channels


class LineBuffer:
    """One thread's ring of rows. It knows what it holds, so that nothing is computed twice.

    Its last row is all padding, and stands for each row above or below the image.
    """

    def __init__(self, target: Target, stage: WindowStage, rows: int, channels: int) -> None:
        encoding = stage.source.encoding.stored_as(stage.dtype)
        self._stage = stage
        self._height, self._slots = stage.source.shape[1], min(rows, stage.source.shape[1])
        shape = line_buffer_shape(target, stage, self._slots + 1, channels)
        self._view = View.new(shape, encoding, Storage.SCRATCH)
        before = stage.window.columns.before
        self._columns = slice(max(before, 0), max(before, 0) + stage.source.shape[2])
        self._shown = self._view[:, :, max(-before, 0) :]
        self._padding = stage.padding + encoding.zero_point

    def clear(self) -> Iterator[KernelCall]:
        """Begin a thread's share. Nothing overwrites the padding."""
        self._part: tuple[int, range] | None = None
        self._held, self._first_row = range(0), 0
        needed = self._stage.needed(self._stage.window.rows, range(self._stage.shape[1]))
        margins = [self._view[0, :, : self._columns.start], self._view[0, :, self._columns.stop :]]
        margins += [self._view[0, -1:]] * (needed.start < 0 or needed.stop > self._height)
        for margin in margins:
            yield from fill_rows(margin, self._padding)

    def load(self, image: int, rows: range, channels: range) -> Iterator[tuple[range, View]]:
        """Make room for these rows: the runs of them that are new, and where each is to go."""
        wanted = range(max(rows.start, 0), min(rows.stop, self._height))
        if self._part == (image, channels) and wanted.start in self._held:
            new = range(self._held.stop, wanted.stop)
        else:
            new, self._first_row = wanted, wanted.start
        self._part, self._held = (image, channels), wanted
        left, width = self._columns.start, self._stage.source.shape[2]
        while new:
            slot = self._slot(new.start)
            run, new = new[: self._slots - slot], new[self._slots - slot :]
            yield run, self._view.part((0, slot, left, 0), (1, len(run), width, len(channels)))

    def showing(self, rows: range) -> View:
        """Rows that were loaded, from the first pixel that the stage reads on."""
        view = self._shown.part((0, 0, 0, 0), self._shown.shape)
        view.row_offsets = [self._slot(row) * view.strides[1] for row in rows]
        return view

    def _slot(self, row: int) -> int:
        return (row - self._first_row) % self._slots if 0 <= row < self._height else self._slots
