"""Collects the stages of a partition, and knows where each value lives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.expressions import Expression, Head, Load, Number
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import FLOATS, Encoding, Home, View
from nnapi_py.devices.jit.lowering.stages import LateEpilogue, Loops, Stage
from nnapi_py.ir.graph import Graph, Node, Value

_LEAST_SPARE_BYTES = 2 << 20


class Check(NamedTuple):
    """A float that is 0 after a run, unless the run has failed with this message."""

    flag: View
    message: str


class Assembly:
    """The stages stand in an order in which they can run."""

    def __init__(self, target: Target, graph: Graph) -> None:
        self.target = target
        self.stages: list[Stage] = []
        self.checks: list[Check] = []
        # The operations that the stages added from now on belong to.
        self.operations: Sequence[int] = ()
        self._has_many_nodes = len(graph.nodes) > 1
        constants = {v for node in graph.nodes for v in node.reads if v.data is not None}
        self._spare_bytes = _LEAST_SPARE_BYTES + sum(value.type.nbytes for value in constants)
        self._views = {
            value: View.new(value.type.dims, Encoding.of(value.type), Home.CALLER)
            for value in (*graph.inputs, *graph.outputs)
        }

    def spend(self, size: int, leaving: int = 0) -> bool:
        """Whether weights may grow by so many bytes for the sake of speed: to double, in all.

        The first layers are served first; they use each weight the most often.
        """
        is_granted = size + leaving <= self._spare_bytes
        self._spare_bytes -= size * is_granted
        return is_granted

    def view(self, value: Value) -> View:
        """All of a value, in its shape."""
        if value not in self._views:
            encoding = Encoding.of(value.type)
            if value.data is not None:
                view = View.constant(value.data.reshape(value.type.dims), encoding)
            elif encoding.dtype == np.int8:
                # The instruction that multiplies bytes wants activations without a sign.
                view = View.new(value.type.dims, encoding.stored_as(np.uint8), Home.ARENA)
            else:
                view = View.new(value.type.dims, encoding, Home.ARENA)
            self._views[value] = view
        return self._views[value]

    def place(self, value: Value, view: View) -> None:
        """Have a value that is yet to be computed live in this view."""
        self._views[value] = view

    def alias(self, value: Value, view: View) -> None:
        """Let a value be these contiguous elements. Only an output needs a copy of them."""
        if value in self._views:
            self.copy(view.reshape(-1), self._views[value].reshape(-1))
        else:
            self._views[value] = view.reshape(*value.type.dims)

    def check(self, flag: View, node: Node, complaint: str) -> None:
        """Fail a run that leaves `flag` set. The plan names the partition, and so a lone node."""
        self.checks.append(Check(flag, f"{node.label}: " * self._has_many_nodes + complaint))

    def add(self, stage: Stage) -> None:
        """Run it after those that are there."""
        stage.operations = self.operations
        self.stages.append(stage)

    @contextmanager
    def epilogue(self, store: Store) -> Iterator[Store]:
        """The store for the stage that is added inside. A long one follows it instead."""
        if not store.is_long:
            yield store
            return
        sums = View.new(store.destination.shape, FLOATS, Home.ARENA)
        yield Store(sums, Head())
        self.add(LateEpilogue(self.target, sums, store))

    def evaluate(self, expression: Expression, destination: View) -> None:
        """Fill a view."""
        if destination.array.size:
            self.add(Loops(self.target, Store(destination, expression)))

    def fill(self, steps: float, destination: View) -> None:
        """Set each element. For a constant that is done at once."""
        if destination.is_constant:
            destination.array[...] = steps + destination.encoding.zero_point
        else:
            self.evaluate(Number(steps), destination)

    def copy(self, source: View, destination: View) -> None:
        """Copy between views of one shape, in any encodings. Into a constant, at once."""
        if destination.is_constant:
            shift = destination.encoding.zero_point - source.encoding.zero_point
            destination.array[...] = (
                source.array.astype(np.int16) + shift if shift else source.array
            )
            return
        # In the destination's order, so that the vectors are written whole.
        order = np.argsort([-abs(stride) for stride in destination.strides], stable=True)
        source, destination = (view.transpose(*order)[np.newaxis] for view in (source, destination))
        self.evaluate(Load(source), destination)

    def room_for(self, source: View, shape: Dims, encoding: Encoding) -> View:
        """A new buffer for something made from `source`; a constant if that is one."""
        return View.new(shape, encoding, Home.CONSTANT if source.is_constant else Home.ARENA)

    def converted(self, source: View, encoding: Encoding | None = None) -> View:
        """The same numbers, contiguous and in `encoding`."""
        encoding = encoding or source.encoding
        if source.array.flags.c_contiguous and source.encoding == encoding:
            return source
        result = self.room_for(source, source.shape, encoding)
        self.copy(source, result)
        return result
