"""Lays the inputs and outputs of a run in one block of memory, with a margin round each."""

from collections.abc import Sequence

from nnapi_py.core.alignment import ALIGNMENT, allocate
from nnapi_py.core.types import Array

_MARGIN = 256


class GuardedBlock:
    """`arrays` are copies of those given, or None for None. All other bytes are `filler`.

    Each starts on a cache line, or with `skewed` one element past it.
    """

    def __init__(
        self, originals: Sequence[Array | None], filler: int = 0, *, skewed: bool = False
    ) -> None:
        self.spans: list[slice] = []
        end = _MARGIN
        for array in originals:
            start = end + (array.itemsize if skewed and array is not None else 0)
            self.spans.append(slice(start, start + (0 if array is None else array.nbytes)))
            end = self.spans[-1].stop + _MARGIN + -self.spans[-1].stop % ALIGNMENT
        self.memory = allocate(end)
        self.memory.fill(filler)
        self.arrays = [
            None if array is None else self._copy(array, span)
            for array, span in zip(originals, self.spans, strict=True)
        ]

    def _copy(self, array: Array, span: slice) -> Array:
        copy = self.memory[span].view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy
