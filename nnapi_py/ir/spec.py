"""The one model form: numbered operands and operations, with parameters among the operands.

The C API, the Python builder and the loaders all make it; captures and export read it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from graphlib import TopologicalSorter
from typing import NamedTuple, final

from nnapi_py.core.types import Array, Interface, OperandType
from nnapi_py.declare import signature
from nnapi_py.ops import Op


class Omitted(Enum):
    """The value of an optional operand that was left out."""

    OMITTED = 0


OMITTED = Omitted.OMITTED


@final
@dataclass(slots=True, eq=False)
class Operand:
    """A model input or a result has no value. A constant's array has its type's shape."""

    type: OperandType
    value: Array | ModelSpec | Omitted | None = None
    name: str = ""


class Operation(NamedTuple):
    """An operation on numbered operands."""

    kind: type[Op]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


@dataclass(eq=False, repr=False)
class ModelSpec:
    """The operations may stand in any order.

    The last `state_count` inputs and outputs are hidden from users: each such output is fed back
    to its input in the next run. `android_rules` refuses at the run all that Android refuses
    there, even what the kernels could do.
    """

    operands: list[Operand] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()
    relaxed: bool = False
    android_rules: bool = False
    state_count: int = 0

    def add_operand(
        self, type: OperandType, value: Array | ModelSpec | Omitted | None = None, name: str = ""
    ) -> int:
        """Append an operand and give its number."""
        self.operands.append(Operand(type, value, name))
        return len(self.operands) - 1

    def types(self, indexes: Sequence[int]) -> tuple[OperandType, ...]:
        """The types of these operands."""
        return tuple([self.operands[index].type for index in indexes])

    @property
    def interface(self) -> Interface:
        """The types of the inputs and the outputs."""
        return Interface(self.types(self.inputs), self.types(self.outputs))

    def need(self, operation: Operation) -> signature.Need:
        """The feature level that one of the operations needs."""
        kind, inputs, outputs = operation
        return signature.need(kind, self.types(inputs), self.types(outputs))

    def callees_first(self) -> list[ModelSpec]:
        """The models of `walk`, each after those that it refers to."""
        callees = {
            model: [x.value for x in model.operands if isinstance(x.value, ModelSpec)]
            for model in self.walk()
        }
        return list(TopologicalSorter(callees).static_order())

    def walk(self) -> Iterator[ModelSpec]:
        """This model and, once each, all that it refers to at any depth."""
        found = {self: None}
        pending = [self]
        while pending:
            model = pending.pop()
            yield model
            for operand in model.operands:
                if isinstance(operand.value, ModelSpec) and operand.value not in found:
                    found[operand.value] = None
                    pending.append(operand.value)
