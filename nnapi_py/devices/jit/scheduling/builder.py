"""Collects the stages of a partition, in an order in which they can run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.loops import LONG_EXPRESSION
from nnapi_py.devices.jit.emitters.products import BYTE_PRODUCTS
from nnapi_py.devices.jit.expressions.encoding import Read, computed_type
from nnapi_py.devices.jit.expressions.ir import BOOL, Accumulator, Argument, Expression, Reduce
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import DType, Encoding, Storage, View
from nnapi_py.devices.jit.scheduling.control import Control, Failure, Jump, Label
from nnapi_py.devices.jit.scheduling.stages import LateEpilogue, Loops, Stage

_LEAST_SPARE_BYTES = 2 << 20


class ScheduleBuilder:
    """Appends stages and control flow. What is made from constants alone is computed at once."""

    def __init__(self, target: Target, constant_bytes: int, *, relaxed: bool) -> None:
        self.target, self.relaxed = target, relaxed
        self.items: list[Stage | Control] = []
        # The operations that the stages added from now on belong to, and how errors name the place.
        self.operations: Sequence[int] = ()
        self.label = ""
        self._spare_bytes = _LEAST_SPARE_BYTES + constant_bytes

    def temporary(self, shape: Dims, encoding: Encoding) -> View:
        """A new buffer in the arena. Quantised bytes get the sign that the byte product wants."""
        if encoding.steps and encoding.dtype.itemsize == 1:
            encoding = encoding.stored_as(BYTE_PRODUCTS[self.target.machine].activations)
        return View.new(shape, encoding, Storage.ARENA)

    def spend(self, size: int, leaving: int = 0) -> bool:
        """Whether weights may grow by so many bytes for the sake of speed: to double, in all.

        The first layers are served first; they use each weight the most often.
        """
        is_granted = size + leaving <= self._spare_bytes
        self._spare_bytes -= size * is_granted
        return is_granted

    def add(self, item: Stage | Control) -> None:
        """Run it after those that are there."""
        if isinstance(item, Stage):
            item.operations = self.operations
        self.items.append(item)

    @contextmanager
    def epilogue(self, store: Store, total: DType) -> Iterator[Store]:
        """The store for the stage that is added inside. A long one follows it instead."""
        if store.instructions <= LONG_EXPRESSION and not store.reduced:
            yield store
            return
        sums = View.new(store.destination.shape, Encoding(total), Storage.ARENA)
        yield Store(sums, Accumulator(total))
        self.add(LateEpilogue(self.target, sums, store))

    def evaluate(self, store: Store) -> None:
        """Add a stage that does a store in plain loops."""
        if store.destination.array.size:
            self.add(Loops(self.target, store))

    def computed(self, expression: Expression, shape: Dims, space: Dims | None = None) -> View:
        """A new buffer with an expression's values. If it reduces, `space` is what it spans."""
        result = View.new(shape, Encoding(expression.dtype), Storage.ARENA)
        self.evaluate(Store(result.broadcast_to(space or shape or (1,)), expression))
        return result

    def fill(self, number: float, destination: View) -> None:
        """Set each element to a number of steps, or to a plain number."""
        if destination.is_constant:
            destination.array[...] = number + destination.encoding.zero_point
        else:
            argument = Argument(number, computed_type(destination.encoding))
            self.evaluate(Store(destination[np.newaxis], argument))

    def copy(self, source: View, destination: View) -> None:
        """Copy between views of one shape, in any encodings."""
        if destination.is_constant:
            shift = destination.encoding.zero_point - source.encoding.zero_point
            destination.array[...] = (
                np.add(source.array, shift, dtype=np.int32) if shift else source.array
            )
            return
        # In the destination's order, so that the vectors are written whole.
        order = sorted(range(len(source.shape)), key=lambda axis: -abs(destination.strides[axis]))
        source, destination = (view.transpose(*order)[np.newaxis] for view in (source, destination))
        self.evaluate(Store(destination, Read(source)))

    def room_for(self, source: View, shape: Dims, encoding: Encoding) -> View:
        """A new buffer for something made from `source`; a constant if that is one."""
        return View.new(shape, encoding, Storage.CONSTANT if source.is_constant else Storage.ARENA)

    def converted(self, source: View, encoding: Encoding | None = None) -> View:
        """The same numbers, contiguous and in `encoding`."""
        encoding = encoding or source.encoding
        if source.array.flags.c_contiguous and source.encoding == encoding:
            return source
        result = self.room_for(source, source.shape, encoding)
        self.copy(source, result)
        return result

    def reshaped(self, source: View, *shape: int) -> View:
        """The same numbers in another shape, copied only if no strides give it."""
        try:
            return source.reshape(*shape)
        except ValueError:
            return self.converted(source).reshape(*shape)

    def require(self, holds: Expression, values: View, explain: Callable[[Array], object]) -> None:
        """Fail the run with `explain(values)`, unless a condition holds for each of the values."""
        space, passed = values.shape or (1,), Label()
        is_broken = Reduce("or", ~holds, range(-len(space), 0))
        flag = View.new((), Encoding(BOOL), Storage.ARENA)
        self.evaluate(Store(flag.broadcast_to(space), is_broken))
        self.items += Jump(passed, flag), Failure(self.label, values, explain), passed
