"""Shapes. None stands for what is unknown, so that 0 always means empty."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from nnapi_py.core.codes import Layout
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.unknown_size import UnknownSize

Dims: TypeAlias = tuple[int, ...]
Shape: TypeAlias = tuple[int | None, ...] | None

_Item = TypeVar("_Item")

# The transposition that brings an image from the other layout into this one.
AXES_INTO = {Layout.NHWC: (0, 2, 3, 1), Layout.NCHW: (0, 3, 1, 2)}


def describe(shape: Sequence[int | None] | None) -> str:
    """Format a shape, as in '[1, ?, 3]'."""
    if shape is None:
        return "[unknown rank]"
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def agree(a: Shape, b: Shape) -> bool:
    """Whether one tensor could have both shapes."""
    if a is None or b is None or a == b:
        return True
    return len(a) == len(b) and all(
        x is None or y is None or x == y for x, y in zip(a, b, strict=True)
    )


def merge(a: Shape, b: Shape) -> Shape:
    """Combine the known dimensions of two shapes that agree."""
    if a is None or b is None:
        return b if a is None else a
    return tuple(y if x is None else x for x, y in zip(a, b, strict=True))


def extend_rank(dims: Dims, rank: int) -> Dims:
    """Put ones in front until there are `rank` dimensions."""
    return (1,) * (rank - len(dims)) + dims


def broadcast(a: Dims, b: Dims) -> Dims:
    """The shape of an elementwise result."""
    rank = max(len(a), len(b))
    sizes = []
    for pair in zip(extend_rank(a, rank), extend_rank(b, rank), strict=True):
        known = {size for size in pair if not isinstance(size, UnknownSize)} - {1}
        if len(known) > 1:
            raise OpFailedError(f"shapes {describe(a)} and {describe(b)} do not broadcast")
        unknown: list[Any] = [size for size in pair if isinstance(size, UnknownSize)]
        sizes.append(known.pop() if known else unknown[0].another() if unknown else 1)
    return tuple(sizes)


def normalize_axis(axis: int, rank: int) -> int:
    """Count a possibly negative axis from the front."""
    if not -rank <= axis < rank:
        raise OpFailedError(f"axis is {axis}; expected {-rank} to {rank - 1} for rank {rank}")
    return axis % rank


def permute(items: Sequence[_Item], axes: Sequence[int]) -> tuple[_Item, ...]:
    """`items` in the order that a transposition by `axes` leaves them."""
    return tuple(items[axis] for axis in axes)


def as_nhwc(dims: Dims, layout: Layout) -> Dims:
    """The batch, height, width and depth of an image in `layout`."""
    return dims if layout is Layout.NHWC else permute(dims, AXES_INTO[Layout.NHWC])


def from_nhwc(dims: Dims, layout: Layout) -> Dims:
    """The shape in `layout` of an image with this batch, height, width and depth."""
    return dims if layout is Layout.NHWC else permute(dims, AXES_INTO[Layout.NCHW])
