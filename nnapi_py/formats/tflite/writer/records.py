"""What a file is to hold, before its tensors and subgraphs are numbered."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
