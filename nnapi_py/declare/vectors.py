"""Reads and checks parameters that arrive as small tensors: axes, sizes and paddings."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.limits import MAX_RANK
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.declare.slots import N, Slot, SlotType, vector

# What to add, or to cut off, before and after each axis.
Margins: TypeAlias = tuple[tuple[int, int], ...]


def _as_row(value: Any) -> tuple[int, ...]:
    return tuple(map(int, value if isinstance(value, list) else [value]))


def _as_pairs(value: Any) -> Margins:
    return tuple((int(before), int(after)) for before, after in value)


def row(field: str, *, optional: bool = False) -> Slot:
    """A tensor of rank 1 that becomes a tuple of integers."""
    return vector(field, N, _as_row, optional=optional)


def flattened(field: str) -> Slot:
    """Like `row`, where Android reads the elements whatever their rank."""
    return vector(field, N, lambda value: tuple(np.ravel(value).tolist()))


def margins(field: str) -> Slot:
    """A tensor of shape [axes, 2] that becomes Margins."""
    return vector(field, N, _as_pairs)


def single(field: str, type: SlotType) -> Slot:
    """A tensor of one element that becomes a number."""
    return vector(field, type, lambda value: np.asarray(value).item())


def require_length(values: Sequence[object], role: str, length: int) -> None:
    """Fail the computation unless there is one of `values` for each of `length` axes."""
    if len(values) != length:
        raise OpFailedError(f"the length of the {role} is {len(values)}; expected {length}")


def checked_sizes(sizes: Sequence[int], role: str, least: int = 0) -> Dims:
    """`sizes`, if a tensor can have that many dimensions and none is below `least`."""
    require(
        len(sizes) <= MAX_RANK,
        f"the length of the {role} is {len(sizes)}; expected {MAX_RANK} at most",
    )
    if min(sizes, default=least) < least:
        raise OpFailedError(f"there is {min(sizes)} in the {role}; expected {least} or more")
    return tuple(sizes)


def margin_totals(pairs: Margins, role: str, length: int) -> Dims:
    """What each of `length` axes gains or loses at its two ends together."""
    require_length(pairs, role, length)
    return tuple(sum(checked_sizes(pair, role)) for pair in pairs)


def around_axis(dims: Dims, axis: int) -> Dims:
    """Return the shape of rank 3 that merges the axes before `axis`, and those after it."""
    return math.prod(dims[:axis]), dims[axis], math.prod(dims[axis + 1 :])


def with_axis(dims: Dims, axis: int, *sizes: int) -> Dims:
    """`dims` with `sizes` in place of the size of `axis`, which is not negative."""
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def require_indexes(indexes: Array, count: int, role: str) -> None:
    """Fail the computation unless each of `indexes` picks one of `count` things."""
    if (strays := np.flatnonzero((indexes < 0) | (indexes >= count))).size:
        found = f"{role} {strays[0]} is {indexes[strays[0]]}"
        raise OpFailedError(f"{found}; expected 0 to {count - 1}")
