"""Copies between views that are contiguous along different axes, a square at a time."""

from collections.abc import Sequence

from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import Register
from nnapi_py.devices.jit.emitters.expressions import Point
from nnapi_py.devices.jit.expressions.store import Store


def transposed_axis(store: Store, axes: Sequence[int]) -> int | None:
    """The axis along which to read, if writing is along the last of `axes` and cannot be."""
    if not store.copied or store.copied.offset or store.offset:
        return None
    source, written = store.loads[store.copied], axes[-1]
    if source.is_adjacent(written) or written not in source.axes:
        return None
    is_possible = store.destination.is_adjacent(written)
    return next(filter(source.is_adjacent, axes), None) if is_possible else None


def emit_squares(point: Point, read_axis: int) -> None:
    """Loops over `read_axis` and the point's vector axis."""
    kernel, store, write_axis = point.kernel, point.store, point.vector_axis
    # With the shorter axis inside, each line of the cache is used up before it is left.
    outer, inner = sorted((read_axis, write_axis), key=lambda axis: -point.shape[axis])
    for first, length in kernel.blocks(point.shape[outer], point.width):
        for second, breadth in kernel.blocks(point.shape[inner], point.width):
            corner = point.moved(outer, first).moved(inner, second)
            sizes = {outer: length, inner: breadth}
            sources = corner.along(write_axis, sizes[write_axis]).each_lane()
            lines = [each.along(read_axis, sizes[read_axis]).value(store.value) for each in sources]
            destinations = corner.along(read_axis, sizes[read_axis]).each_lane()
            for each, line in zip(destinations, _transposed(lines), strict=False):
                memory.store(kernel.address(store.destination, each.at), line, sizes[write_axis])


def _transposed(lines: list[Register]) -> list[Register]:
    """Swaps the corners of ever smaller squares. LLVM drops what feeds no store."""
    width = distance = lines[0].type.lanes
    lines = lines + lines[-1:] * (width - len(lines))
    while distance := distance // 2:
        low = [lane + width - distance if lane & distance else lane for lane in range(width)]
        high = [lane + distance for lane in low]
        for upper in (row for row in range(width) if not row & distance):
            a, b = lines[upper], lines[upper + distance]
            lines[upper], lines[upper + distance] = a.shuffle(low, b), a.shuffle(high, b)
    return lines
