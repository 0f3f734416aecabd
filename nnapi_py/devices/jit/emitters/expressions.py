"""Formulas over a space of indexes: the bodies of loops, and the epilogues of the other kernels.

Everything is computed in float32. A quantised tensor counts as its number of steps from zero.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from nnapi_py.core.shapes import Dims
from nnapi_py.devices.jit.codegen import maths, memory
from nnapi_py.devices.jit.codegen.builder import (
    FLOAT,
    INT32,
    INT64,
    Function,
    Index,
    Offset,
    Type,
    Value,
)
from nnapi_py.devices.jit.codegen.target import TARGETS
from nnapi_py.devices.jit.emitters.kernel import Kernel
from nnapi_py.devices.jit.emitters.views import View

# Independent sums hide the latency of adding.
_PARTIAL_TOTALS = 4
_WRITTEN_OUT = 32


@dataclass
class Point:
    """A vector's worth of a space: `lanes` elements along `vector_axis`, from `index` on."""

    kernel: Kernel
    shape: Dims
    index: tuple[Index, ...]
    vector_axis: int
    width: int
    lanes: int = 1
    head: Value | Load | None = None

    def value(self, expression: Expression) -> Value:
        """An expression here, computed once for all the points at which it is the same."""
        where = [(axis, str(self.index[axis])) for axis in expression.axes]
        return self.kernel.remember((expression, *where), lambda: expression.emit(self))

    def number(self, number: float) -> Value:
        """A constant."""
        return self.kernel.literal(Type(FLOAT, self.width), number)

    def moved(self, axis: int, position: Index) -> Point:
        """The point with another index along one axis."""
        return replace(self, index=(*self.index[:axis], position, *self.index[axis + 1 :]))

    def along(self, axis: int, lanes: int) -> Point:
        """With the same start, but the lanes along another axis."""
        return replace(self, vector_axis=axis, lanes=lanes)

    def each_lane(self) -> Iterator[Point]:
        """The points at which the lanes start."""
        start = self.index[self.vector_axis]
        return (self.moved(self.vector_axis, start + lane) for lane in range(self.lanes))

    def sweep(self, axis: int, unroll: int, *carried: list[Value]) -> Iterator[Point]:
        """Loops along an axis.

        Unrolled, a short one is written out, so that passes share results.
        """
        size, step = self.shape[axis], self.width if axis == self.vector_axis else 1

        def at(position: Index, length: int) -> Point:
            point = self.moved(axis, position)
            return replace(point, lanes=length) if axis == self.vector_axis else point

        block = unroll * step
        turns = size // block if size > _WRITTEN_OUT * step or unroll == 1 else 0
        for turn in self.kernel.loop(turns, *carried):
            for start in range(0, block, step):
                yield at(turn * block + start, step)
        for start in range(turns * block, size, step):
            yield at(start, min(step, size - start))


class Expression:
    """A number for each index. It changes only along `axes`, and reads `views` itself."""

    views: Sequence[View] = ()

    def __init__(self, *operands: Expression) -> None:
        self.operands = operands
        self.axes: frozenset[int] = frozenset[int]().union(*(operand.axes for operand in operands))

    def emit(self, point: Point) -> Value:
        """The instructions that compute it."""
        raise NotImplementedError

    def instructions(self) -> int:
        """About how many it takes, without its operands."""
        return 1

    def terms(self) -> list[Expression]:
        """Itself and all that it is made of, each once and after its operands."""
        return list(self._gather({}))

    def _gather(self, found: dict[Expression, None]) -> dict[Expression, None]:
        if self not in found:
            for operand in self.operands:
                operand._gather(found)
            found[self] = None
        return found


class Number(Expression):
    """The same everywhere."""

    def __init__(self, number: float) -> None:
        super().__init__()
        self.number = number

    def emit(self, point: Point) -> Value:
        return point.number(self.number)


class Apply(Expression):
    """A function of vectors."""

    def __init__(self, function: Callable[..., Value], *operands: Expression) -> None:
        super().__init__(*operands)
        self.function = function

    def instructions(self) -> int:
        trial = Function(TARGETS[0])
        vector = Type(FLOAT, trial.target.lanes)
        self.function(*(Value(trial, vector, f"%{n}") for n in range(len(self.operands))))
        return len(trial.lines) - 1

    def emit(self, point: Point) -> Value:
        return self.function(*map(point.value, self.operands))


class Head(Expression):
    """What the kernel that this is the epilogue of has just computed, for an NHWC image."""

    def __init__(self) -> None:
        super().__init__()
        self.axes = frozenset(range(4))

    def emit(self, point: Point) -> Value:
        assert point.head is not None
        if isinstance(point.head, Load):
            return point.head.emit(point)
        return point.head.cast("sitofp", FLOAT)


class Position(Expression):
    """The index along an axis."""

    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis, self.axes = axis, frozenset({axis})

    def emit(self, point: Point) -> Value:
        first = point.kernel.integer(point.index[self.axis]).cast("sitofp", FLOAT)
        lanes = point.kernel.sequence(FLOAT, range(point.width))
        return first.splat(point.width) + (lanes if self.axis == point.vector_axis else 0)


class Load(Expression):
    """A view's elements. Each of `jumps` is a view of int32 and the bytes that 1 in it moves on."""

    def __init__(self, view: View, jumps: Sequence[tuple[View, int]] = ()) -> None:
        super().__init__()
        self.view, self.jumps = view, jumps
        self.views = [view, *(table for table, _ in jumps)]
        self.axes = frozenset[int]().union(*(each.axes for each in self.views))

    def emit(self, point: Point) -> Value:
        if self.view.array.itemsize >= 4:
            return self.stored(point).cast("sitofp", FLOAT)
        return (self.whole(point, INT32) - self.view.encoding.zero_point).cast("sitofp", FLOAT)

    def whole(self, point: Point, element: str) -> Value:
        """The stored whole numbers, as elements that are at least as wide."""
        is_signed = self.view.encoding.dtype.kind == "i"
        return self.stored(point).cast("sext" if is_signed else "zext", element)

    def is_adjacent(self, axis: int) -> bool:
        """Whether the elements along an axis follow each other in memory."""
        is_regular = all(axis not in table.axes for table, _ in self.jumps)
        return is_regular and self.view.strides[axis] == self.view.array.itemsize

    def stored(self, point: Point) -> Value:
        """The elements as they are in memory."""
        scalar = Type(memory.element_of(self.view.encoding.dtype))
        vector = Type(scalar.element, point.width)
        if point.vector_axis not in self.axes:
            return memory.load(self._address(point), scalar).splat(point.width)
        if self.is_adjacent(point.vector_axis):
            return memory.load(self._address(point), vector, point.lanes)
        gathered = point.kernel.literal(vector, 0)
        for lane, single in enumerate(point.each_lane()):
            gathered = gathered.with_lane(lane, memory.load(self._address(single), scalar))
        return gathered

    def _address(self, point: Point) -> Offset:
        address = point.kernel.address(self.view, point.index)
        for table, stride in self.jumps:
            entry = memory.load(point.kernel.address(table, point.index), Type(INT32))
            address += Offset(entry.cast("sext", INT64)) * stride
        return address


class Rounded(Expression):
    """The nearest whole number from `low` to `high`."""

    def __init__(self, operand: Expression, low: float, high: float) -> None:
        super().__init__(operand)
        self.low, self.high = low, high

    def instructions(self) -> int:
        return 4

    def plus_rounder(self, point: Point) -> Value:
        """The result plus a number so large that adding it does the rounding."""
        # Never fused with a product, so that CPUs with and without that instruction agree.
        shifted = point.value(self.operands[0]).binary("fadd", maths.ROUNDER)
        return maths.clamp(shifted, self.low + maths.ROUNDER, self.high + maths.ROUNDER)

    def emit(self, point: Point) -> Value:
        return self.plus_rounder(point) - maths.ROUNDER


class Reduce(Expression):
    """All the values along the axes `over`, combined. `identity` changes nothing."""

    def __init__(
        self,
        combine: Callable[[Value, Value], Value],
        identity: float,
        operand: Expression,
        over: Sequence[int],
    ) -> None:
        super().__init__(operand)
        self.combine, self.identity, self.over = combine, identity, over
        self.axes -= set(over)

    def emit(self, point: Point) -> Value:
        axes = [axis for axis in self.over if point.shape[axis] > 1]
        totals = [point.number(self.identity)] * _PARTIAL_TOTALS
        used = self._accumulate(point, axes, totals)
        total, *others = totals[:used]
        for other in others:
            total = self.combine(total, other)
        distance = point.width if point.vector_axis in axes else 1
        while distance := distance // 2:
            swapped = total.shuffle([lane ^ distance for lane in range(point.width)])
            total = self.combine(total, swapped)
        return total

    def _accumulate(
        self, point: Point, axes: Sequence[int], totals: list[Value], turn: int = 0
    ) -> int:
        """Returns the number of the next turn; each turn takes the next of the totals."""
        if axes:
            for inner in point.sweep(axes[0], 1 if axes[1:] else len(totals), totals):
                turn = self._accumulate(inner, axes[1:], totals, turn)
            return turn
        term = point.value(self.operands[0])
        if point.vector_axis in self.over and point.lanes < point.width:
            is_used = point.kernel.sequence(INT32, range(point.width)) < point.lanes
            term = term.where(is_used, self.identity)
        totals[turn % len(totals)] = self.combine(totals[turn % len(totals)], term)
        return turn + 1
