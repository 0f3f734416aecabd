"""The pieces of work that a plan is made of."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import numpy as np

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.resolution import Deferred
from nnapi_py.devices.base import Executable
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.kernels import TypedArray
from nnapi_py.kernels.evaluation import Evaluator
from nnapi_py.memory.subtensors import Parent, parts
from nnapi_py.ops import Op

if TYPE_CHECKING:
    from nnapi_py.execution.plan import Plan

# Arrays, with None for an input that is omitted or a result whose shape is not known yet.
Arrays: TypeAlias = list[Any]

_KEPT_SPECIALIZATIONS = 8


class Timing(NamedTuple):
    """How long some operations, named by their numbers in the model, took together."""

    operations: tuple[int, ...]
    device: str
    seconds: float


class Step(ABC):
    """Does the work of some nodes. It is given the inputs that are not constants."""

    arena_bytes = 0

    def __init__(self, nodes: Sequence[Node]) -> None:
        more = f" and {len(nodes) - 1} more" * (len(nodes) > 1)
        self.label = nodes[0].label + more
        self.name = nodes[0].kind.name + more
        self.device = nodes[0].device
        self.operations = tuple(sorted({index for node in nodes for index in node.operations}))

    @abstractmethod
    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        """Fill each of `outputs`, and put a new array in the place of each None."""

    def profile(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> list[Timing]:
        """Run, and say where the time went."""
        start = time.perf_counter()
        self.run(inputs, outputs, limits)
        return [Timing(self.operations, self.device, time.perf_counter() - start)]


class CompiledStep(Step):
    """Calls what a device has compiled."""

    def __init__(self, nodes: Sequence[Node], executable: Executable) -> None:
        super().__init__(nodes)
        self.executable = executable
        self.arena_bytes = getattr(executable, "arena_bytes", 0)
        self._run = getattr(executable, "run", None)
        self._absorbed = {node.index: node.absorbed for node in nodes if node.absorbed}

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        if self._run:
            self._run(inputs, outputs, limits)
        else:
            self.executable(inputs, outputs)

    def profile(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> list[Timing]:
        if not hasattr(self.executable, "profile"):
            return super().profile(inputs, outputs, limits)
        timings = []
        for indexes, seconds in self.executable.profile(inputs, outputs):
            operations = {
                *indexes,
                *(i for index in indexes for i in self._absorbed.get(index, ())),
            }
            timings.append(Timing(tuple(sorted(operations)), self.device, seconds))
        return timings


class LateStep(Step):
    """A node whose shapes or parameters are known only once its inputs are."""

    def __init__(self, node: Node) -> None:
        super().__init__([node])
        self._node = node
        self._declared = [value.type for value in node.outputs]
        self._constants = {
            value: TypedArray(value.data, value.type)
            for value in node.reads
            if value.data is not None
        }
        self._variables = variables(node)
        self._evaluator = Evaluator(cast("Deferred", node.op), self._declared)

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        tensors: dict[Value | None, TypedArray] = {**self._constants}  # type: ignore[dict-item]
        for value, array in zip(self._variables, inputs, strict=True):
            tensors[value] = TypedArray(array, value.type.with_shape(array.shape))
        results = self.compute([tensors.get(value) for value in self._node.inputs], limits)
        for position, result in enumerate(results):
            deliver(result, outputs, position)

    @np.errstate(all="ignore")
    def compute(self, operands: list[TypedArray | None], limits: RunLimits) -> list[Array]:
        """The results, in new arrays."""
        return self._evaluator(operands)


class LateCompiledStep(LateStep):
    """A late node on a device that has to compile it: as a graph of its own, for each case seen."""

    def __init__(self, node: Node, compile_graph: Callable[[Graph], Plan]) -> None:
        super().__init__(node)
        deferred = self._deferred = cast("Deferred", node.op)
        self._tensors = deferred.tensors(node.inputs)
        tensors = self._tensors

        @lru_cache(_KEPT_SPECIALIZATIONS)
        def specialize(
            op: Op, inputs: tuple[OperandType | None, ...], outputs: tuple[OperandType, ...]
        ) -> Plan:
            pairs = zip(tensors, inputs, strict=True)
            reads = [
                Value(known, value.data) if value and known else None for value, known in pairs
            ]
            alone = Node(op, reads, list(map(Value, outputs)), node.index, node.device)
            return compile_graph(Graph([alone], variables(alone), list(alone.outputs)))

        self._specialize = specialize

    def compute(self, operands: list[TypedArray | None], limits: RunLimits) -> list[Array]:
        types = [tensor and tensor.type for tensor in operands]
        values = [tensor and tensor.data for tensor in operands]
        op, outputs = self._evaluator.resolve(operands)
        if op.sizes_depend_on_values:
            return super().compute(operands, limits)
        plan = self._specialize(op, tuple(self._deferred.tensors(types)), tuple(outputs))
        pairs = zip(self._tensors, self._deferred.tensors(values), strict=True)
        return plan.run(
            [array for value, array in pairs if value and value.data is None], None, limits
        )


class JoinStep(Step):
    """Lays its inputs' bytes end to end, but for those that were written there already."""

    def __init__(self, node: Node, parents: Mapping[Value, Parent]) -> None:
        super().__init__([node])
        positions = {value: position for position, value in enumerate(variables(node))}
        self._copies = [
            (positions.get(value, 0), value.data, parent.offset // value.type.dtype.itemsize)
            for value, parent in parts(node)
            if parents.get(value) != parent
        ]

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        for position, constant, start in self._copies:
            part = inputs[position] if constant is None else constant
            outputs[0].reshape(-1)[start : start + part.size] = part.reshape(-1)


class CopyStep(Step):
    """Fills a model output that is a constant, a model input or another output."""

    def __init__(self, position: int, constant: Array | None, device: str) -> None:
        self.label, self.name = f"output {position}", "COPY"
        self.device, self.operations = device, ()
        self._constant = constant

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        deliver(np.array(inputs[0] if inputs else self._constant, order="C"), outputs, 0)


def variables(node: Node) -> list[Value]:
    """The inputs that only a run can supply, once each."""
    return [value for value in dict.fromkeys(node.reads) if not value.is_constant]


def deliver(result: Array, outputs: Arrays, position: int) -> None:
    """Copy a new array into its output, or let it be the output if there is none."""
    if outputs[position] is None:
        outputs[position] = result
    else:
        outputs[position][...] = result
