"""Emits the expressions of a store, a vector at a time."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import INT32, INT64, Index, Offset, Register, Type
from nnapi_py.devices.jit.emitters.kernel import KernelBuilder
from nnapi_py.devices.jit.emitters.primitives import PRIMITIVES, cast
from nnapi_py.devices.jit.expressions.ir import (
    Accumulator,
    Argument,
    Expression,
    Load,
    Number,
    Reduce,
)
from nnapi_py.devices.jit.expressions.store import ARGUMENT_BYTES, Store
from nnapi_py.devices.jit.expressions.views import View

# Independent sums hide the latency of adding.
_PARTIAL_TOTALS = 4
_WRITTEN_OUT = 32


class Point(NamedTuple):
    """A vector's worth of a store's space: `lanes` elements along `vector_axis`, from `at` on."""

    kernel: KernelBuilder
    store: Store
    shape: Dims
    at: tuple[Index, ...]
    vector_axis: int
    width: int
    lanes: int = 1
    accumulator: Register | None = None

    def moved(self, axis: int, position: Index) -> Point:
        """The point with another index along one axis."""
        return self._replace(at=(*self.at[:axis], position, *self.at[axis + 1 :]))

    def along(self, axis: int, lanes: int) -> Point:
        """With the same start, but the lanes along another axis."""
        return self._replace(vector_axis=axis, lanes=lanes)

    def each_lane(self) -> Iterator[Point]:
        """The points at which the lanes start."""
        start = self.at[self.vector_axis]
        return (self.moved(self.vector_axis, start + lane) for lane in range(self.lanes))

    def sweep(self, axis: int, unroll: int, *carried: list[Register]) -> Iterator[Point]:
        """Loop along an axis. A short unrolled loop is written out, so passes share results."""
        size, step = self.shape[axis], self.width if axis == self.vector_axis else 1

        def at(position: Index, length: int) -> Point:
            point = self.moved(axis, position)
            return point._replace(lanes=length) if axis == self.vector_axis else point

        block = unroll * step
        turns = size // block if size > _WRITTEN_OUT * step or unroll == 1 else 0
        for turn in self.kernel.loop(turns, *carried):
            for start in range(0, block, step):
                yield at(turn * block + start, step)
        for start in range(turns * block, size, step):
            yield at(start, min(step, size - start))

    def write(self) -> None:
        """Compute and store one vector."""
        view, value = self.store.destination, self._in_order(self.store.value)
        if self.lanes == 1 or view.is_adjacent(self.vector_axis):
            memory.store(self._address(view, self.store.offset), value, self.lanes)
            return
        for lane, single in enumerate(self.each_lane()):
            memory.store(single._address(view, self.store.offset), value.shuffle([lane]), 1)

    def value(self, term: Expression) -> Register:
        """A term here, computed once for all the points at which it is the same."""
        where = [str(self.at[axis]) for axis in self.store.axes[term]]
        return self.kernel.remember((term, *where), lambda: self._emit(term))

    def _in_order(self, term: Expression) -> Register:
        """Like `value`, without a recursion as deep as the expression."""
        return [self.value(each) for each in term.terms(within_reductions=False)][-1]

    def _emit(self, term: Expression) -> Register:
        vector = Type(memory.element_of(term.dtype), self.width)
        match term:
            case Number():
                return self.kernel.literal(vector, term.number)
            case Argument():
                assert self.store.argument_block
                block = self.kernel.address(self.store.argument_block, ())
                address = block + self.store.arguments.index(term) * ARGUMENT_BYTES
                return memory.load(address, Type(vector.element)).splat(self.width)
            case Accumulator() if self.accumulator:
                return self.accumulator
            case Accumulator() if self.store.sums:
                return self._load(self.store.sums, None, vector)
            case Load():
                return self._load(self.store.loads[term], term.offset, vector)
            case Reduce():
                return self._reduce(term, vector)
        operands = [self.value(operand) for operand in term.operands]
        if term.name == "cast":
            return cast(operands[0], term.operands[0].dtype, term.dtype)
        if term.name == "bitcast":
            return operands[0].cast("bitcast", vector.element)
        return PRIMITIVES[term.name](*operands)

    def _address(self, view: View, offset: Expression | None) -> Offset:
        address = self.kernel.address(view, self.at)
        if offset is None:
            return address
        return address + Offset(self.value(offset).lane(0).cast("sext", INT64))

    def _load(self, view: View, offset: Expression | None, vector: Type) -> Register:
        scalar, axis = Type(vector.element), self.vector_axis
        if offset and axis in self.store.axes[offset]:
            offsets = self.value(offset)
            if axis in view.axes:
                strides = [lane * view.strides[axis] for lane in range(self.width)]
                offsets += self.kernel.sequence(offsets.type.element, strides)
            return memory.gather(self._address(view, None), offsets, vector, self.lanes)
        if axis not in view.axes:
            return memory.load(self._address(view, offset), scalar).splat(self.width)
        if view.is_adjacent(axis):
            return memory.load(self._address(view, offset), vector, self.lanes)
        gathered = self.kernel.literal(vector, 0)
        for lane, single in enumerate(self.each_lane()):
            gathered = gathered.with_lane(lane, memory.load(single._address(view, offset), scalar))
        return gathered

    def _reduce(self, term: Reduce, vector: Type) -> Register:
        combine = PRIMITIVES[term.combine]
        axes = [axis % len(self.shape) for axis in term.axes if self.shape[axis] > 1]
        totals = [self.kernel.literal(vector, _identity(term))]
        if not term.in_order:
            totals *= max(1, _PARTIAL_TOTALS * self.kernel.target.lanes // self.width)
        used = self._accumulate(term, axes, totals)
        total: Register = functools.reduce(combine, totals[:used])
        distance = self.width if self.vector_axis in axes else 1
        while distance := distance // 2:
            total = combine(total, total.shuffle([lane ^ distance for lane in range(self.width)]))
        return total

    def _accumulate(
        self, term: Reduce, axes: Sequence[int], totals: list[Register], turn: int = 0
    ) -> int:
        """Return the number of the next turn; each turn takes the next of the totals."""
        if axes:
            for inner in self.sweep(axes[0], 1 if axes[1:] else len(totals), totals):
                turn = inner._accumulate(term, axes[1:], totals, turn)
            return turn
        value = self._in_order(term.operands[0])
        if self.vector_axis - len(self.shape) in term.axes and self.lanes < self.width:
            is_used = self.kernel.sequence(INT32, range(self.width)) < self.lanes
            value = value.where(is_used, _identity(term))
        totals[turn % len(totals)] = PRIMITIVES[term.combine](totals[turn % len(totals)], value)
        return turn + 1


def _identity(term: Reduce) -> float:
    if term.combine in ("maximum", "minimum"):
        least = -math.inf if term.dtype.kind == "f" else np.iinfo(term.dtype).min
        return least if term.combine == "maximum" else -least - 1
    return {"add": 0, "or": 0, "multiply": 1, "and": -1}[term.combine]


def emit_epilogue(
    kernel: KernelBuilder, store: Store, index: Sequence[Index], lanes: int, sums: Register
) -> None:
    """Finish and store `lanes` channels of one pixel."""
    shape = store.destination.shape
    Point(kernel, store, shape, tuple(index), 3, kernel.target.lanes, lanes, sums).write()
