"""Plain loops over a space: elementwise operations, reductions and copies."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from nnapi_py.core.shapes import Dims
from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import transpose
from nnapi_py.devices.jit.emitters.expressions import Load, Point
from nnapi_py.devices.jit.emitters.kernel import Kernel
from nnapi_py.devices.jit.emitters.store import Store

# A vector of several registers keeps as many chains of instructions going side by side.
_FORMULA_REGISTERS, _COPY_REGISTERS = 8, 4


def emit_loops(target: Target, store: Store, *, repeats_rows: bool = False) -> Source:
    """A kernel of `store.views`, which fills the whole destination.

    With `repeats_rows` that is one row of an image, and the kernel's count says how many to fill.
    """
    shape = _merged(store)
    axes = [axis for axis, size in enumerate(shape) if size > 1] or [len(shape) - 1]
    width = target.lanes
    if store.moved and store.moved.is_adjacent(axes[-1]):
        itemsize = store.destination.array.itemsize
        if store.destination.strides[axes[-1]] == itemsize:
            width = target.lanes * 4 // itemsize
            width *= _registers(shape[axes[-1]], width, _COPY_REGISTERS)
    elif store.is_long and not store.reduced:
        width *= _registers(shape[axes[-1]], width, _FORMULA_REGISTERS)
    kernel = Kernel(target, store.views, counts=int(repeats_rows))
    head = Load(store.sums) if store.sums else None
    start = Point(kernel, shape, (0,) * len(shape), axes[-1], width, head=head)
    if repeats_rows:
        for row in kernel.loop(kernel.counts[0]):
            _fill(store, start.moved(1, row), axes)
    else:
        _fill(store, start, axes)
    return kernel.finish()


def _registers(size: int, width: int, most: int) -> int:
    """A power of two, of which a run of `size` elements fills more than half."""
    return min(most, 1 << ((size - 1) // width).bit_length())


def _fill(store: Store, start: Point, axes: Sequence[int]) -> None:
    if (across := transpose.transposed_axis(store, axes)) is not None:
        for point in _points(start, [axis for axis in axes[:-1] if axis != across]):
            transpose.emit_squares(store, point, across)
        return
    # With the reduced axes innermost, each reduction is done once.
    written = sorted(store.destination.axes & {*axes}, key=lambda a: (a in store.reduced, a))
    _nest(store, start, written, axes)


def _points(start: Point, axes: Sequence[int]) -> Iterator[Point]:
    if not axes:
        yield start
        return
    for point in start.sweep(axes[0], 1):
        yield from _points(point, axes[1:])


def _nest(store: Store, point: Point, axes: Sequence[int], unbound: Sequence[int]) -> None:
    for term in store.terms[:-1]:
        if term.axes.isdisjoint(unbound):
            point.value(term)
    if not axes:
        store.emit(point)
        return
    axis, *inner_axes = axes
    unroll = 4 if not inner_axes and axis in store.reduced else 1
    for inner in point.sweep(axis, unroll):
        _nest(store, inner, inner_axes, [other for other in unbound if other != axis])


def _merged(store: Store) -> Dims:
    """The shape, with each axis folded into the next where all the views allow."""
    shape = list(store.destination.shape)
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    for outer, inner in pairwise(axes):
        size = store.destination.shape[inner]
        is_regular = all(view.strides[outer] == view.strides[inner] * size for view in store.views)
        if is_regular and (outer in store.reduced) == (inner in store.reduced):
            shape[outer], shape[inner] = 1, shape[outer] * size
    return tuple(shape)
