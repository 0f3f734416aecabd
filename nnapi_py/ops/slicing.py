"""Takes a part of a tensor."""

from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.core.unknown_size import UnknownSize
from nnapi_py.declare.decomposition import (
    Builder,
    Symbol,
    always,
    decomposition,
)
from nnapi_py.declare.rules import up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, flag, scalar
from nnapi_py.declare.vectors import require_length, row
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reshaping import MOVABLE_REALS

Subscript: TypeAlias = tuple[slice | int | EllipsisType | None, ...]


class Slicing(Rearrangement):
    """What numpy would write as `x[subscript]`."""

    begin: tuple[int, ...]

    def subscript(self, dims: Dims) -> Subscript:
        """The checked numpy index for an input of this shape."""
        raise NotImplementedError

    def _entries(self, x: OperandType) -> list[slice | int | None]:
        """Return the subscript with an entry for every axis, and no `...`."""
        entries: list[Any] = list(self.subscript(x.dims))
        spare = x.rank - sum(entry not in (None, ...) for entry in entries)
        require(
            spare >= 0 and entries.count(...) <= 1,
            f"the input {x} has no such slice: there are too many entries",
        )
        at = entries.index(...) if ... in entries else len(entries)
        return [*entries[:at], *[slice(None)] * spare, *entries[at + 1 :]]

    def ranges(self, x: OperandType) -> list[range]:
        """Return the indexes that it takes along each axis of the input."""
        entries = (entry for entry in self._entries(x) if entry is not None)
        taken = (range(size)[entry] for size, entry in zip(x.dims, entries, strict=True))
        return [range(each, each + 1) if isinstance(each, int) else each for each in taken]

    def infer(self, x: OperandType) -> Dims:
        sizes, dims = iter(x.dims), []
        for entry in self._entries(x):
            size: Any = 1 if entry is None else next(sizes)
            if isinstance(entry, int):
                require(
                    -size <= entry < size, f"the input {x} has no index {entry} along that axis"
                )
            elif isinstance(size, UnknownSize):
                dims.append(size.another())
            else:
                dims.append(len(range(size)[entry or slice(None)]))
        return tuple(dims)

    @decomposition(exact=always)
    def as_plain_strided_slice(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        ranges = self.ranges(x.type)
        if not (out.size and ranges):
            return None
        # A negative end counts from the back, so this one stands for "past the first".
        ends = (
            each[-1] + 1 if each.step > 0 else each[-1] - 1 if each[-1] else -size - 1
            for each, size in zip(ranges, x.type.dims, strict=True)
        )
        begin, strides = tuple(each.start for each in ranges), tuple(each.step for each in ranges)
        return b.strided_slice(x, begin=begin, end=tuple(ends), strides=strides)

    @decomposition(exact=always)
    def as_gathers(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        for axis, taken in enumerate(self.ranges(x.type)):
            if taken != range(x.type.dims[axis]):
                x = b.gather(x, b.constant(taken), axis=axis)
        return x


class Slice(Slicing, code=OperationCode.SLICE, level=3):
    """`size[axis]` elements from `begin[axis]` on, along each axis. A size of -1 takes the rest."""

    size: tuple[int, ...]

    forms = (Form((INPUT, row("begin"), row("size"))),)
    android_checks = ()
    accepts_empty = True

    def subscript(self, dims: Dims) -> Subscript:
        require_length(self.begin, "begin", len(dims))
        require_length(self.size, "size", len(dims))
        slices = []
        for axis, (begin, size) in enumerate(zip(self.begin, self.size, strict=True)):
            end = dims[axis] if size == -1 else begin + size
            if not 0 <= begin <= end <= dims[axis]:
                found = f"along axis {axis} the begin is {begin} and the size {size}"
                raise OpFailedError(f"{found}; expected a range within 0 to {dims[axis]}")
            slices.append(slice(begin, end))
        return tuple(slices)


_STRIDED = Form(
    (
        INPUT_UP_TO_4D,
        *map(row, ("begin", "end", "strides")),
        *map(scalar, ("begin_mask", "end_mask", "shrink_axis_mask")),
    )
)
_RARE_MASKS = (scalar("ellipsis_mask"), scalar("new_axis_mask"))


def _with_absolute_ends(entries: Subscript, dims: Dims) -> Subscript:
    """Return the subscript with the index at which each slice begins added to its end."""
    skipped = len(dims) - sum(entry not in (..., None) for entry in entries)
    result, axis = [*entries], 0
    for number, entry in enumerate(entries):
        if isinstance(entry, slice) and entry.stop is not None and 0 <= axis < len(dims):
            start, _, _ = entry.indices(dims[axis])
            result[number] = slice(entry.start, start + entry.stop, entry.step)
        axis += skipped if entry is ... else entry is not None
    return tuple(result)


class StridedSlice(Slicing, code=OperationCode.STRIDED_SLICE, level=2):
    """`x[begin:end:stride]` along each axis, as Python reads that.

    Bit i of a mask changes entry i: it leaves out the begin or the end, or takes only the element
    at the begin and drops the axis. Beyond NNAPI it can make the entry `...` or a new axis.
    With `end_is_offset`, each end counts from where its slice begins.
    """

    end: tuple[int, ...]
    strides: tuple[int, ...]
    begin_mask: int = 0
    end_mask: int = 0
    shrink_axis_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    end_is_offset: bool = False

    forms = (
        _STRIDED,
        _STRIDED.extended(*_RARE_MASKS, level=BEYOND_NNAPI),
        _STRIDED.extended(*_RARE_MASKS, flag("end_is_offset"), level=BEYOND_NNAPI),
    )
    types = MOVABLE_REALS
    android_checks = (up_to_4d,)

    def subscript(self, dims: Dims) -> Subscript:
        require_length(self.end, "end", len(self.begin))
        require_length(self.strides, "strides", len(self.begin))
        require(all(self.strides), "there is 0 in the strides; expected steps forward or back")
        entries = tuple(map(self._entry, range(len(self.begin))))
        return _with_absolute_ends(entries, dims) if self.end_is_offset else entries

    def _range(self, i: int) -> slice:
        begin = None if self.begin_mask >> i & 1 else self.begin[i]
        end = None if self.end_mask >> i & 1 else self.end[i]
        return slice(begin, end, self.strides[i])

    def _entry(self, i: int) -> slice | int | EllipsisType | None:
        if self.ellipsis_mask >> i & 1:
            return ...
        if self.new_axis_mask >> i & 1:
            return np.newaxis
        return (self._range(i).start or 0) if self.shrink_axis_mask >> i & 1 else self._range(i)

    def check_as_android(self, inputs: OperandTypes) -> None:
        require_length(self.begin, "begin", inputs[0].rank)
        for axis, size in enumerate(inputs[0].dims):
            taken = range(size)[self._range(axis)]
            if self.shrink_axis_mask >> axis & 1 and (len(taken) != 1 or taken.step < 0):
                found = f"axis {axis} is to shrink, but its slice is {taken}"
                raise OpFailedError(f"{found}; expected one element and a stride above 0")

    @decomposition(exact=always)
    def as_slice(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        ranges = self.ranges(x.type)
        if not ranges or any(each.step != 1 for each in ranges):
            return None
        return b.slice(x, begin=tuple(each.start for each in ranges), size=tuple(map(len, ranges)))
