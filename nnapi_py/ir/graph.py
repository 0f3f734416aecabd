"""The compiler's form of a model: typed operations joined by values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import final

import numpy as np

from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare import signature
from nnapi_py.declare.resolution import Deferred
from nnapi_py.ir.constant_pool import ConstantPool
from nnapi_py.ir.order import operation_label, run_order
from nnapi_py.ir.spec import OMITTED, ModelSpec
from nnapi_py.ops import Op

# A node costs numpy about as much as this many multiply-adds, and an element of a result this many.
NODE_WORK, _ELEMENT_WORK = 20_000, 8


@final
@dataclass(slots=True, eq=False)
class Value:
    """An operand. A constant has `data`; `index` is its number in the model, if it has one."""

    type: OperandType
    data: Array | None = field(default=None, repr=False)
    name: str = ""
    index: int | None = None
    model: ModelSpec | None = None

    @property
    def is_constant(self) -> bool:
        """Whether it is known before the run: an array, or a referenced model."""
        return self.data is not None or self.model is not None


@dataclass(slots=True, eq=False)
class Node:
    """An operation; `index` is the number in the model of the one that it stems from.

    Once resolved, it has only tensors for inputs, and every shape is known. An omitted input is
    None.
    """

    op: Op
    inputs: list[Value | None]
    outputs: list[Value]
    index: int
    # The name of the device that it was given to.
    device: str = ""
    # The numbers of the model's operations that were folded into it.
    absorbed: tuple[int, ...] = ()
    # The model's operation, if this is one of its parts.
    origin: type[Op] | None = None

    @property
    def operations(self) -> tuple[int, ...]:
        """The numbers of all the model's operations whose work it does."""
        return self.index, *self.absorbed

    @property
    def is_resolved(self) -> bool:
        """False if the parameters or the shapes have to wait for the run."""
        return not isinstance(self.op, Deferred)

    @property
    def kind(self) -> type[Op]:
        """Which operation this is, resolved or not."""
        return self.op.kind if isinstance(self.op, Deferred) else type(self.op)

    @property
    def label(self) -> str:
        """Its name in messages."""
        return operation_label((self.origin or self.kind).name, self.index)

    @property
    def reads(self) -> list[Value]:
        """The inputs that are not omitted."""
        return [value for value in self.inputs if value is not None]

    @property
    def models(self) -> list[ModelSpec]:
        """The models that an IF or a WHILE refers to."""
        return [value.model for value in self.inputs if value and value.model]

    @property
    def work(self) -> int:
        """Its estimated time on the reference, in multiply-adds, without the models it runs."""
        tensors = (value.type for value in self.outputs)
        elements = sum(tensor.size for tensor in tensors if tensor.is_static)
        return NODE_WORK + elements * _ELEMENT_WORK + self.multiply_adds

    @property
    def multiply_adds(self) -> int:
        """The number of multiply-adds, or 0 if it is not resolved."""
        if not self.is_resolved:
            return 0
        return self.op.multiply_adds([value.type for value in self.reads], self.outputs[0].type)


@dataclass(eq=False)
class Graph:
    """The nodes stand in an order in which they can run."""

    nodes: list[Node]
    inputs: list[Value]
    outputs: list[Value]
    # Whether float32 may be computed with as little precision as float16 has.
    relaxed: bool = False
    # Set if the model has plans for several input shapes, which then share folded constants.
    constant_pool: ConstantPool | None = None

    @classmethod
    def from_spec(
        cls, spec: ModelSpec, inputs: Sequence[OperandType | None] | None = None
    ) -> Graph:
        """A graph of deferred nodes. `inputs` refine the model's input types; None omits one."""
        values = [
            Value(
                operand.type,
                operand.value if isinstance(operand.value, np.ndarray) else None,
                operand.name,
                index,
                operand.value if isinstance(operand.value, ModelSpec) else None,
            )
            for index, operand in enumerate(spec.operands)
        ]
        omitted = {i for i, operand in enumerate(spec.operands) if operand.value is OMITTED}
        for index, refined in zip(spec.inputs, inputs or (), strict=False):
            if refined is None:
                omitted.add(index)
            else:
                values[index].type = refined
        nodes = []
        for index in run_order(spec):
            kind, reads, writes = spec.operations[index]
            matched = signature.match(kind, spec.types(reads), spec.types(writes))
            op = Deferred(kind=kind, signature=matched, android_rules=spec.android_rules)
            read_values = [None if i in omitted else values[i] for i in reads]
            nodes.append(Node(op, read_values, [values[i] for i in writes], index))
        ends = [values[i] for i in spec.inputs], [values[i] for i in spec.outputs]
        return cls(nodes, *ends, spec.relaxed)

    def producers(self) -> dict[Value, Node]:
        """The node that writes each result, as the graph stands now."""
        return {value: node for node in self.nodes for value in node.outputs}

    def readers(self) -> defaultdict[Value, list[Node]]:
        """The nodes that read each value, once for each input that it fills."""
        found = defaultdict(list)
        for node in self.nodes:
            for value in node.reads:
                found[value].append(node)
        return found

    def values(self) -> list[Value]:
        """Every value once, in the order of first appearance."""
        inner = (value for node in self.nodes for value in (*node.reads, *node.outputs))
        return list(dict.fromkeys((*self.inputs, *inner, *self.outputs)))
