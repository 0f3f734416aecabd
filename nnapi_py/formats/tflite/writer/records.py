"""What a file is to hold, before its tensors and subgraphs are numbered."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nnapi_py.core.types import OperandType
from nnapi_py.ir.spec import Operand


class OperatorRecord(NamedTuple):
    """`options` go into the schema's `table`. One that refers to a subgraph holds its record."""

    name: str
    inputs: Sequence[Operand | None]
    outputs: Sequence[Operand]
    version: int = 1
    table: str = ""
    options: Mapping[str, Any] = {}
    intermediates: Sequence[Operand] = ()
    custom_options: bytes = b""

    @property
    def types(self) -> list[OperandType]:
        """The types of the inputs that are there, and of the outputs."""
        return [x.type for x in (*self.inputs, *self.outputs) if x]

    @property
    def rank(self) -> int:
        """The greatest known rank among its tensors."""
        return max(len(x.shape or ()) for x in self.types)

    def input_type(self, position: int) -> OperandType:
        """Return the type of an input that is there."""
        tensor = self.inputs[position]
        assert tensor is not None
        return tensor.type


@dataclass(eq=False)
class SubgraphRecord:
    """`states` are the tensors that recurrent operators update in place."""

    name: str
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    operators: list[OperatorRecord]
    states: Collection[Operand] = ()


class SignatureRecord(NamedTuple):
    """A named entry point: the positions of a subgraph's inputs and outputs, by name."""

    subgraph: SubgraphRecord
    inputs: Mapping[str, int]
    outputs: Mapping[str, int]


def needed(
    operators: Sequence[OperatorRecord],
    results: Iterable[Operand],
    states: Collection[Operand] = (),
) -> list[OperatorRecord]:
    """Return the operators that lead to `results`, or that update one of the `states`."""
    wanted: set[Operand | None] = set(results)
    kept = []
    for operator in reversed(operators):
        if not wanted.isdisjoint(operator.outputs) or any(x in states for x in operator.inputs):
            wanted.update(operator.inputs)
            kept.append(operator)
    return kept[::-1]
