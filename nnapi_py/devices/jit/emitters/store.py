"""Writes an expression to a view."""

from __future__ import annotations

from collections.abc import Sequence

from nnapi_py.devices.jit.codegen import maths, memory
from nnapi_py.devices.jit.codegen.builder import FLOAT, INT32, Index, Value
from nnapi_py.devices.jit.emitters.expressions import Expression, Head, Load, Point, Reduce, Rounded
from nnapi_py.devices.jit.emitters.kernel import Kernel
from nnapi_py.devices.jit.emitters.views import Place, View

_LONG = 20


class Store:
    """`destination[index] = expression(index)`. All the views have the shape of the space.

    An epilogue that runs apart from its kernel finds its head in `sums`.
    """

    def __init__(self, destination: View, expression: Expression, sums: View | None = None) -> None:
        self.destination, self.expression, self.sums = destination, expression, sums
        self.terms = expression.terms()
        self.sources = list(dict.fromkeys(view for term in self.terms for view in term.views))
        self.reduced = {
            axis for term in self.terms if isinstance(term, Reduce) for axis in term.over
        }

    @property
    def views(self) -> list[View]:
        """What a kernel needs for it."""
        return [self.destination, *self.sources, *filter(None, [self.sums])]

    @property
    def is_long(self) -> bool:
        """Whether a CPU would wait on its chain of instructions, and be short of registers."""
        return sum(term.instructions() for term in self.terms) > _LONG

    @property
    def moved(self) -> Load | None:
        """The expression, if it is elements that need at most widening and another zero point."""
        if not isinstance(self.expression, Load):
            return None
        old, new = self.expression.view.encoding, self.destination.encoding
        is_recoded = old.steps and new.dtype.kind != "f" and old.dtype.itemsize == 1
        return self.expression if old == new or is_recoded else None

    def into(self, destination: View) -> Store:
        """The same values, for a part of the space or in another encoding."""
        return Store(destination, self.expression)

    def places(self, destination: View, origin: Sequence[int]) -> list[Place]:
        """The arguments for `views`, to fill `destination` with the part from `origin` on."""
        return [destination.place(), *(view.place(origin) for view in self.sources)]

    def finish(self, kernel: Kernel, index: Sequence[Index], lanes: int, head: Value) -> None:
        """Act as the epilogue of a kernel, for `lanes` channels of one pixel."""
        shape = self.destination.shape
        self.emit(Point(kernel, shape, tuple(index), 3, kernel.target.lanes, lanes, head))

    def emit(self, point: Point) -> None:
        """Compute and write one vector."""
        view, value = self.destination, self.encoded(point)
        if point.lanes == 1 or view.strides[point.vector_axis] == view.array.itemsize:
            memory.store(point.kernel.address(view, point.index), value, point.lanes)
            return
        for lane, single in enumerate(point.each_lane()):
            memory.store(point.kernel.address(view, single.index), value.shuffle([lane]), 1)

    def encoded(self, point: Point) -> Value:
        """One vector, as the destination holds it."""
        dtype, zero_point, steps = self.destination.encoding
        element = memory.element_of(dtype)
        if load := self.moved:
            return load.whole(point, element) + (zero_point - load.view.encoding.zero_point)
        if isinstance(self.expression, Head) and isinstance(point.head, Value) and steps is None:
            return point.head.cast("sitofp", element)
        if element == FLOAT or steps is None:
            return point.value(self.expression).cast("fptosi", element)
        if isinstance(self.expression, Rounded):
            shifted = self.expression.plus_rounder(point)
        else:
            shifted = point.value(self.expression) + maths.ROUNDER
        return (shifted.cast("bitcast", INT32) + zero_point).cast("trunc", element)
