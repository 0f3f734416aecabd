"""The one model form: numbered operands and operations, with parameters among the operands.

The C API, the Python builder and the loaders all make it; captures and export read it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from graphlib import TopologicalSorter
from itertools import zip_longest
from typing import NamedTuple, final

import numpy as np

from nnapi_py.core.derived_types import sample_type
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import one_of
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


class Variable(NamedTuple):
    """A resource variable, which signatures share by name. By default it starts as zeros."""

    container: str
    name: str
    initial: Array | None = None


class SignatureSpec(NamedTuple):
    """A named entry point: the positions of a model's inputs and outputs, by the author's names.

    `spec` is that model, or None if it is the one that has the signature.
    """

    inputs: Mapping[str, int]
    outputs: Mapping[str, int]
    spec: ModelSpec | None = None


class StoredMetadata(NamedTuple):
    """A file's metadata, unparsed: its named buffers, and the files of the zip appended to it."""

    description: str = ""
    buffers: Mapping[str, Array] = {}
    files: Mapping[str, bytes] = {}


@dataclass(eq=False, repr=False)
class ModelSpec:
    """The operations may stand in any order.

    The last `state_count` inputs and outputs are hidden from users: each such output is fed back
    to its input in the next run. The first of them are the `variables`, and the rest the state of
    recurrent layers. `android_rules` refuses at the run all that Android refuses there, even what
    the kernels could do. Looking up one of the `signatures` may translate it, and so may fail.
    """

    operands: list[Operand] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()
    relaxed: bool = False
    android_rules: bool = False
    state_count: int = 0
    variables: tuple[Variable, ...] = ()
    signatures: Mapping[str, SignatureSpec] = field(default_factory=dict)
    metadata: StoredMetadata = field(default_factory=StoredMetadata)

    def add_operand(
        self, type: OperandType, value: Array | ModelSpec | Omitted | None = None, name: str = ""
    ) -> int:
        """Append an operand and give its number."""
        self.operands.append(Operand(type, value, name))
        return len(self.operands) - 1

    def types(self, indexes: Sequence[int]) -> tuple[OperandType, ...]:
        """The types of these operands."""
        return tuple([self.operands[index].type for index in indexes])

    def use_counts(self) -> Counter[int]:
        """Return how often each operand is read. To be an output of the model counts as once."""
        return Counter([*self.outputs, *(n for each in self.operations for n in each.inputs)])

    @property
    def interface(self) -> Interface:
        """The types of the inputs and the outputs."""
        return Interface(self.types(self.inputs), self.types(self.outputs))

    @property
    def state_types(self) -> tuple[OperandType, ...]:
        """The types of the hidden inputs."""
        return self.types(self.inputs[len(self.inputs) - self.state_count :])

    def initial_state(self) -> list[Array]:
        """Return the hidden inputs of the first run: the variables' values, and real zeros."""
        values = [variable.initial for variable in self.variables]
        return [
            np.full(sample_type(like).dims, like.zero_point, like.dtype) if value is None else value
            for like, value in zip_longest(self.state_types, values)
        ]

    def find_signature(self, name: str) -> SignatureSpec:
        """Return a signature, or raise an error that lists those that there are."""
        if name not in self.signatures:
            listed = one_of(map(repr, self.signatures)) if self.signatures else ""
            choices = f"expected {listed:.1000}" if listed else "it has none"
            raise BadDataError(f"the model has no signature {name!r}; {choices}")
        return self.signatures[name]

    def for_signature(self, name: str) -> ModelSpec:
        """Return the model that a signature runs, with its inputs and outputs so named."""
        inputs, outputs, own = self.find_signature(name)
        spec = own or self
        operands = [*spec.operands]
        for names, indexes in (outputs, spec.outputs), (inputs, spec.inputs):
            for alias, position in names.items():
                operands[indexes[position]] = replace(operands[indexes[position]], name=alias)
        return replace(spec, operands=operands, signatures={name: SignatureSpec(inputs, outputs)})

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
