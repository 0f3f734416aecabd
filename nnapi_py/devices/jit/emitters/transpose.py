"""Copies between views that are contiguous along different axes, a square at a time."""

from collections.abc import Sequence

from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import Value
from nnapi_py.devices.jit.emitters.expressions import Point
from nnapi_py.devices.jit.emitters.store import Store


def transposed_axis(store: Store, axes: Sequence[int]) -> int | None:
    """The axis along which to read, if writing is along the last of `axes` and cannot be."""
    load, written = store.moved, axes[-1]
    if not load or load.jumps or load.is_adjacent(written) or written not in load.axes:
        return None
    if store.destination.strides[written] != store.destination.array.itemsize:
        return None
    return next(filter(load.is_adjacent, axes), None)


def emit_squares(store: Store, point: Point, read_axis: int) -> None:
    """Loops over `read_axis` and the point's vector axis."""
    kernel, write_axis = point.kernel, point.vector_axis
    # With the shorter axis inside, each line of the cache is used up before it is left.
    outer, inner = sorted((read_axis, write_axis), key=lambda axis: -point.shape[axis])
    for first, length in kernel.blocks(point.shape[outer], point.width):
        for second, breadth in kernel.blocks(point.shape[inner], point.width):
            corner = point.moved(outer, first).moved(inner, second)
            sizes = {outer: length, inner: breadth}
            sources = corner.along(write_axis, sizes[write_axis]).each_lane()
            lines = [store.encoded(each.along(read_axis, sizes[read_axis])) for each in sources]
            destinations = corner.along(read_axis, sizes[read_axis]).each_lane()
            for each, line in zip(destinations, _transposed(lines), strict=False):
                memory.store(kernel.address(store.destination, each.index), line, sizes[write_axis])


def _transposed(lines: list[Value]) -> list[Value]:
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
