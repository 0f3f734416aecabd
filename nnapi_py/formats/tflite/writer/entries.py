"""Writes the subgraphs that users run, with their signatures and their state."""

from collections import Counter
from collections.abc import Sequence

from nnapi_py.core.types import Array
from nnapi_py.formats.tflite.variables import VariableKey
from nnapi_py.formats.tflite.writer.elements import RESOURCE
from nnapi_py.formats.tflite.writer.lowering import File, Lowering
from nnapi_py.formats.tflite.writer.records import (
    OperatorRecord,
    SignatureRecord,
    SubgraphRecord,
    needed,
)
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import ModelSpec, Operand, SignatureSpec

_DEFAULT_SIGNATURE = "serving_default"


def lower_entries(spec: ModelSpec) -> tuple[SubgraphRecord, dict[str, SignatureRecord]]:
    """Return the main subgraph and the signatures. A model that has none gets the usual one."""
    signatures = dict(spec.signatures) or {_DEFAULT_SIGNATURE: _default_signature(spec)}
    entries = _Entries()
    subgraphs = {spec: entries.subgraph(spec, "main")}
    for name, signature in signatures.items():
        if signature.spec and signature.spec not in subgraphs:
            subgraphs[signature.spec] = entries.subgraph(signature.spec, name)
    entries.file.require_all()
    return subgraphs[spec], {
        name: SignatureRecord(subgraphs[own or spec], inputs, outputs)
        for name, (inputs, outputs, own) in signatures.items()
    }


def _visible(spec: ModelSpec, numbers: Sequence[int]) -> Sequence[int]:
    return numbers[: len(numbers) - spec.state_count]


def _names(spec: ModelSpec, numbers: Sequence[int], side: str) -> list[str]:
    return [spec.operands[number].name or f"{side}_{n}" for n, number in enumerate(numbers)]


def _default_signature(spec: ModelSpec) -> SignatureSpec:
    def positions(numbers: Sequence[int], side: str) -> dict[str, int]:
        names = _names(spec, _visible(spec, numbers), side)
        if len(set(names)) < len(names):
            names = [f"{side}_{n}" for n in range(len(names))]
        return {name: n for n, name in enumerate(names)}

    return SignatureSpec(positions(spec.inputs, "input"), positions(spec.outputs, "output"))


def _private_states(spec: ModelSpec) -> list[int]:
    """Return the positions of the hidden inputs that one operation turns into their next value."""
    uses = Counter(number for operation in spec.operations for number in operation.inputs)
    uses.update(spec.outputs)
    readers = {number: x for x in spec.operations for number in x.inputs}
    return [
        position
        for position in range(len(spec.variables) - spec.state_count, 0)
        if uses[before := spec.inputs[position]] == uses[after := spec.outputs[position]] == 1
        and after in getattr(readers.get(before), "outputs", ())
    ]


def _handle(key: VariableKey) -> OperatorRecord:
    options = {"container": key[0], "sharedName": key[1]}
    return OperatorRecord("VAR_HANDLE", [], [Operand(RESOURCE)], 1, "VarHandleOptions", options)


class _Entries:
    def __init__(self) -> None:
        self.file = File()
        self._initializer = SubgraphRecord("initializer", [], [], [])
        self._initialized: set[VariableKey] = set()
        self._private_count = 0

    def subgraph(self, spec: ModelSpec, name: str) -> SubgraphRecord:
        """Hidden state becomes a resource variable, unless an operator updates it in place."""
        names = _names(spec, spec.inputs, "input")
        values = [
            Operand(x, None, own) for x, own in zip(spec.interface.inputs, names, strict=True)
        ]
        scope = Lowering(self.file, {values[position] for position in _private_states(spec)})
        results = scope.inline(spec, values)
        input_count, output_count = (len(x) - spec.state_count for x in (values, results))
        outputs = scope.distinct(results[:output_count])
        for output, own in zip(outputs, _names(spec, spec.outputs, "output"), strict=False):
            output.name = own

        hidden = dict(zip(values[input_count:], results[output_count:], strict=True))
        in_place = {x for x in scope.states if hidden[x] is x}
        operators = needed(scope.operators, [*outputs, *hidden.values()], in_place)
        read = {x for operator in operators for x in operator.inputs}
        read.update(after for before, after in hidden.items() if after is not before)
        reads, writes = [], []
        for (before, after), key, initial in zip(
            hidden.items(), self._keys(spec), spec.initial_state(), strict=True
        ):
            if before in in_place:
                continue
            self._initialize(key, before, initial)
            reads.append(handle := _handle(key))
            if before in read:
                reads.append(OperatorRecord("READ_VARIABLE", handle.outputs, [before]))
            if after is not before:
                writes.append(OperatorRecord("ASSIGN_VARIABLE", [*handle.outputs, after], []))
        if reads:
            options = {"initSubgraphIndex": self._initializer}
            reads.insert(0, OperatorRecord("CALL_ONCE", [], [], 1, "CallOnceOptions", options))
        return SubgraphRecord(
            name, values[:input_count], outputs, reads + operators + writes, in_place
        )

    def _keys(self, spec: ModelSpec) -> list[VariableKey]:
        """Return the variable of each hidden input. A layer's state is shared with no other."""
        first = self._private_count
        self._private_count += spec.state_count - len(spec.variables)
        private = (("recurrent", f"state_{n}") for n in range(first, self._private_count))
        return [*((x.container, x.name) for x in spec.variables), *private]

    def _initialize(self, key: VariableKey, variable: Operand, initial: Array) -> None:
        if key not in self._initialized:
            self._initialized.add(key)
            handle = _handle(key)
            assign = OperatorRecord(
                "ASSIGN_VARIABLE", [*handle.outputs, constant(initial, variable.type)], []
            )
            self._initializer.operators += [handle, assign]
