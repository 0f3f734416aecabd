"""Plain loops over a space: elementwise operations, reductions and copies."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from nnapi_py.core.shapes import Dims
from nnapi_py.devices.jit.codegen.builder import BOOL, Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import transpose
from nnapi_py.devices.jit.emitters.expressions import Point
from nnapi_py.devices.jit.emitters.kernel import KernelBuilder
from nnapi_py.devices.jit.expressions.store import Store

# Past this many instructions a CPU waits on their chain, unless several chains run side by side.
LONG_EXPRESSION = 20
# A vector of several registers makes as many chains.
_FORMULA_REGISTERS, _COPY_REGISTERS = 4, 4
_MAX_INSTRUCTIONS_IN_FLIGHT = 200


def emit_loops(target: Target, store: Store) -> Source:
    """A kernel of `store.operands`, which fills the whole destination."""
    kernel = KernelBuilder(target, store.operands)
    is_needed = None
    if store.is_plain_copy:  # which has nothing to do for a tensor that is updated in place
        destination, source = (kernel.address(view, ()).value for view in store.views)
        is_needed = source.binary("icmp ne", destination, BOOL)
    with kernel.when(is_needed):
        _fill(_origin(kernel, store))
    return kernel.finish()


def emit_rows(target: Target, store: Store) -> Source:
    """Like `emit_loops` for one row of an image. The kernel's count says how many to fill."""
    kernel = KernelBuilder(target, store.operands, counts=1)
    for row in kernel.loop(kernel.counts[0]):
        _fill(_origin(kernel, store).moved(1, row))
    return kernel.finish()


def _origin(kernel: KernelBuilder, store: Store) -> Point:
    shape, width = _merged(store), kernel.target.lanes
    axis, most = _axes(shape)[-1], 1
    if store.copied and all(view.is_adjacent(axis) for view in store.views):
        width, most = width * 4 // min(store.destination.array.itemsize, 4), _COPY_REGISTERS
    elif axis not in store.reduced and (store.reduced or store.instructions > LONG_EXPRESSION):
        most = _FORMULA_REGISTERS
    # A power of two, of which the axis fills more than half.
    while most > 1 and width < shape[axis] and store.instructions < _MAX_INSTRUCTIONS_IN_FLIGHT:
        width, most = width * 2, most // 2
    return Point(kernel, store, shape, (0,) * len(shape), axis, width)


def _axes(shape: Dims) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size > 1] or [len(shape) - 1]


def _fill(start: Point) -> None:
    store, axes = start.store, _axes(start.shape)
    if (across := transpose.transposed_axis(store, axes)) is not None:
        for point in _points(start, [axis for axis in axes[:-1] if axis != across]):
            transpose.emit_squares(point, across)
        return
    # With the reduced axes innermost, each reduction is done once.
    written = sorted(store.destination.axes & {*axes}, key=lambda a: (a in store.reduced, a))
    _nest(start, written, axes)


def _points(start: Point, axes: Sequence[int]) -> Iterator[Point]:
    if not axes:
        yield start
        return
    for point in start.sweep(axes[0], 1):
        yield from _points(point, axes[1:])


def _nest(point: Point, axes: Sequence[int], unbound: Sequence[int]) -> None:
    """Loop over `axes`, with each term hoisted out of the loops that it does not depend on."""
    store = point.store
    for term in store.terms:
        if store.axes[term].isdisjoint(unbound):
            point.value(term)
    if not axes:
        point.write()
        return
    axis, *inner_axes = axes
    unroll = 4 if not inner_axes and axis in store.reduced else 1
    for inner in point.sweep(axis, unroll):
        _nest(inner, inner_axes, [other for other in unbound if other != axis])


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
