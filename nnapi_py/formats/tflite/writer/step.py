"""One operation on its way into a file, and the means that its writer has."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.declare.parameters import decode
from nnapi_py.declare.resolution import output_types
from nnapi_py.declare.signature import match
from nnapi_py.formats.tflite.writer.records import OperatorRecord, SubgraphRecord
from nnapi_py.formats.tflite.writer.support import version_of
from nnapi_py.ir.builder import value_of
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand
from nnapi_py.ops import Op


class SubgraphWriter(Protocol):
    """The subgraph that is being written."""

    operators: list[OperatorRecord]
    # For each result of a TRANSPOSE: its input, and the order of the axes.
    transpositions: dict[Operand, tuple[Operand, Dims]]
    # The hidden inputs that a recurrent operator may update in place.
    states: Collection[Operand]

    def write(self, step: PendingStep) -> list[Operand]:
        """Append operators that compute a step, and return its results."""

    def callee(
        self, spec: ModelSpec, arguments: Sequence[OperandType | Operand], *, is_body: bool = False
    ) -> SubgraphRecord:
        """Return a model's subgraph. It has an input for each type, and holds each constant."""


@dataclass(frozen=True)
class PendingStep:
    """An operation on its tensors. `computed` has an operand for each field that is no constant."""

    scope: SubgraphWriter
    op: Any
    inputs: tuple[Any, ...]
    outputs: tuple[OperandType, ...]
    computed: Mapping[str, Operand] = field(default_factory=dict)

    @classmethod
    def decoded(
        cls,
        scope: SubgraphWriter,
        kind: type[Op],
        operands: list[Operand],
        outputs: Sequence[OperandType],
    ) -> PendingStep:
        """Return the step of an operation with its whole operand list."""
        tensors, known, computed = [], [], {}
        slots = match(kind, [x.type for x in operands], outputs).inputs
        for slot, x in zip(slots, operands, strict=True):
            if slot.optional and x.value is None and not x.type.is_static:
                found = f"its optional {slot.role} tensor has an open size"
                raise BadDataError(f"{found}; if runs omit it, use `nnapi export` on a capture")
            if slot.parameter is None:
                if x.value is OMITTED and not slot.optional:
                    raise BadDataError(f"its {slot.role} is omitted; it is required")
                tensors.append(None if x.value is OMITTED else x)
            elif x.value is not None:
                known.append((slot, value_of(x)))
            elif slot.parameter.group:
                raise not_constant(slot.role)
            else:
                computed[slot.parameter.field] = x
        op = decode(kind, [slot for slot, _ in known], [value for _, value in known], computed)
        return cls(scope, op, tuple(tensors), tuple(outputs), computed)

    @property
    def types(self) -> tuple[Any, ...]:
        """The types of the inputs, with None for an omitted one."""
        return tuple(x and x.type for x in self.inputs)

    @property
    def output(self) -> OperandType:
        """The type of the first result."""
        return self.outputs[0]

    def require_constant(self, *allowed: str) -> None:
        """Raise if a field other than these is computed."""
        for name in self.computed:
            if name not in allowed:
                raise not_constant(name.replace("_", " "))

    def apply(
        self, op: Op, *inputs: Operand, like: OperandType | None = None, **computed: Operand
    ) -> Operand:
        """Write another operation, and return its result, whose elements are as `like`'s."""
        outputs = [like.with_shape(None)] if like else output_types(op, [x.type for x in inputs])
        return self.scope.write(PendingStep(self.scope, op, inputs, tuple(outputs), computed))[0]

    def emit(
        self,
        name: str,
        inputs: Sequence[Operand | None],
        outputs: Sequence[OperandType] | None = None,
        **others: Any,
    ) -> list[Operand]:
        """Append an operator, if LiteRT has it for these tensors. `others` are its other fields."""
        results = [Operand(x) for x in (self.outputs if outputs is None else outputs)]
        operator = OperatorRecord(name, inputs, results, **others)
        self.scope.operators.append(operator._replace(version=version_of(operator)))
        return results


def not_constant(role: str) -> BadDataError:
    """Return the error for a parameter that a file can only hold as a constant."""
    return BadDataError(f"its parameter '{role}' is computed at the run; expected a constant")


def rank_of(tensor: OperandType) -> int:
    """Return the rank of a tensor whose sizes may be unknown."""
    if tensor.shape is None:
        raise BadDataError(f"a tensor is {tensor}; expected a known rank")
    return len(tensor.shape)
