"""Replaces resource variables with ordinary tensors.

A subgraph that uses a variable gets an extra input, the variable's value before it runs, and an
extra output, the value after. IF and WHILE pass all the file's variables through their subgraphs.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_NESTING
from nnapi_py.core.shapes import Dims
from nnapi_py.formats.files import corrupt
from nnapi_py.formats.tflite.reader import (
    ABSENT,
    Operator,
    StoredTensor,
    Subgraph,
    item,
    require_same_type,
    shown,
)

# A variable is known by its container and its name.
VariableKey: TypeAlias = tuple[str, str]

_OPERAND_COUNTS = {"VAR_HANDLE": (0, 1), "READ_VARIABLE": (1, 1), "ASSIGN_VARIABLE": (2, 0)}
OPERATORS = (*_OPERAND_COUNTS, "CALL_ONCE")
_LOOP = ("condSubgraphIndex", "bodySubgraphIndex")
_CALLEES = {
    "IF": ("thenSubgraphIndex", "elseSubgraphIndex"),
    "WHILE": _LOOP,
    "STABLEHLO_WHILE": _LOOP,
}
_MAX_INITIALIZERS = 64
# Control flow copies subgraphs, and adds a tensor for each variable to each of them.
_MAX_GROWTH = 100
_ALWAYS_ALLOWED = 100_000


def initializers(subgraphs: Sequence[Subgraph]) -> list[int]:
    """Return the subgraphs that CALL_ONCE runs."""
    calls = (x for subgraph in subgraphs for x in subgraph.operators if x.name == "CALL_ONCE")
    indexes = list(dict.fromkeys(x.options.get("initSubgraphIndex", 0) for x in calls))
    if len(indexes) > _MAX_INITIALIZERS:
        raise BadDataError(f"CALL_ONCE runs {len(indexes)} subgraphs; {_MAX_INITIALIZERS} at most")
    return indexes


class VariableRemover:
    """Appends copies of a file's subgraphs, without variables, to `subgraphs`."""

    def __init__(self, subgraphs: Sequence[Subgraph]) -> None:
        self.subgraphs = [*subgraphs]
        self._stored = subgraphs
        # A tensor with the type of each variable: one that it is read into, if there is one.
        self.prototypes = _prototypes(subgraphs, "ASSIGN_VARIABLE")
        for key, read in _prototypes(subgraphs, "READ_VARIABLE").items():
            sized = read if read.shape or read.has_rank else self.prototypes.get(key, read)
            self.prototypes[key] = read._replace(shape=sized.shape, signature=sized.signature)
        self._budget = max(_ALWAYS_ALLOWED, _MAX_GROWTH * sum(x.size for x in subgraphs))
        self._uses: dict[int, bool] = {}
        self._copies: dict[tuple[object, ...], int] = {}

    def entry(self, index: int) -> tuple[int, list[VariableKey]]:
        """Return the copy of a subgraph that users run, and the variables at its inputs' end."""
        if not self.uses_variables(index):
            return index, []
        rewriter = _SubgraphRewriter(self, self._stored[index], {})
        self.subgraphs.append(rewriter.rewrite())
        return len(self.subgraphs) - 1, list(rewriter.initial)

    def callee(self, index: int, handles: Mapping[int, VariableKey], *, is_test: bool) -> int:
        """Return the copy of a subgraph of IF or WHILE, given the handles among its arguments."""
        key = (index, is_test, *handles.items())
        if key not in self._copies:
            self.spend(self._stored[index].size)
            rewriter = _SubgraphRewriter(self, self._stored[index], handles)
            before = [*map(rewriter.value, self.prototypes)]
            copy = rewriter.rewrite()
            if is_test:
                if before != [*map(rewriter.value, self.prototypes)]:
                    raise BadDataError("the condition of a WHILE assigns a variable")
                copy = copy._replace(outputs=copy.outputs[: len(copy.outputs) - len(before)])
            self._copies[key] = len(self.subgraphs)
            self.subgraphs.append(copy)
        return self._copies[key]

    def spend(self, size: int) -> None:
        """Charge the budget for what is about to be added to the model."""
        self._budget -= size
        if self._budget < 0:
            raise BadDataError(f"its variables make it over {_MAX_GROWTH} times as large")

    def uses_variables(self, index: int, depth: int = 0) -> bool:
        """Return whether a subgraph, or one that it calls, has anything to do with variables."""
        operators = item(self._stored, index, "subgraph").operators
        if depth > MAX_NESTING:
            raise BadDataError(f"subgraph {index} calls itself, or lies over {MAX_NESTING} deep")
        if index not in self._uses:
            callees = [x.options.get(key, 0) for x in operators for key in _CALLEES.get(x.name, ())]
            inner = [self.uses_variables(callee, depth + 1) for callee in callees]
            own = (x.name in OPERATORS for x in operators)
            self._uses[index] = any(inner) or any(own)
        return self._uses[index]


def _key(operator: Operator) -> VariableKey:
    return operator.options.get("container", ""), operator.options.get("sharedName", "")


def _prototypes(subgraphs: Sequence[Subgraph], name: str) -> dict[VariableKey, StoredTensor]:
    found: dict[VariableKey, StoredTensor] = {}
    for subgraph in subgraphs:
        handles = {}
        for operator in subgraph.operators:
            if (counts := _OPERAND_COUNTS.get(operator.name)) is None:
                continue
            ends = operator.inputs + operator.outputs
            if ABSENT in ends or counts != (len(operator.inputs), len(operator.outputs)):
                raise corrupt(f"{operator.name} at {operator.place} has the wrong operands")
            if operator.name == "VAR_HANDLE":
                handles[ends[0]] = _key(operator)
            elif operator.name == name and ends[0] in handles:
                found.setdefault(handles[ends[0]], subgraph.tensors[ends[1]])
    return found


class _SubgraphRewriter:
    def __init__(
        self, file: VariableRemover, subgraph: Subgraph, arguments: Mapping[int, VariableKey]
    ) -> None:
        self._file, self._subgraph, self._arguments = file, subgraph, arguments
        self._tensors = [*subgraph.tensors]
        self._handles = {item(subgraph.inputs, at, "input"): key for at, key in arguments.items()}
        self._reads: dict[int, int] = {}
        self.initial: dict[VariableKey, int] = {}
        self._current: dict[VariableKey, int] = {}

    def value(self, key: VariableKey) -> int:
        """Return the tensor that holds a variable at this point."""
        if key not in self.initial:
            self.initial[key] = self._current[key] = self._new_tensor(key)
        return self._current[key]

    def rewrite(self) -> Subgraph:
        operators = []
        for stored in self._subgraph.operators:
            operator = stored.renumbered(self._reads)
            if operator.name == "VAR_HANDLE":
                self._handles[operator.outputs[0]] = _key(operator)
            elif operator.name in _OPERAND_COUNTS:
                self._access(operator)
            elif operator.name in _CALLEES:
                operators.append(self._control_flow(operator))
            elif operator.name != "CALL_ONCE":
                operators.append(operator)
        outputs = tuple(self._reads.get(index, index) for index in self._subgraph.outputs)
        for position, index in enumerate(outputs):
            if self._handles.get(index) not in (None, self._arguments.get(position)):
                raise BadDataError("a subgraph returns another variable's handle than it is given")
        return Subgraph(
            self._tensors,
            operators,
            (*self._without_handles(self._subgraph.inputs), *self.initial.values()),
            (*self._without_handles(outputs), *self._current.values()),
        )

    def _access(self, operator: Operator) -> None:
        handle, tensor = operator.inputs + operator.outputs
        if (key := self._handles.get(handle)) is None:
            raise BadDataError(f"{operator.name} at {operator.place} has no known variable")
        current = self.value(key)
        if operator.name == "READ_VARIABLE":
            require_same_type(self._tensors[current], self._tensors[tensor], operator)
            self._reads[tensor] = current
        elif self._tensors[tensor].element == self._tensors[current].element:
            self._current[key] = tensor
        else:
            raise BadDataError(f"{operator.place} changes the type of the variable {shown(key[1])}")

    def _control_flow(self, operator: Operator) -> Operator:
        callees = {role: operator.options.get(role, 0) for role in _CALLEES[operator.name]}
        is_loop = operator.name != "IF"
        arguments = operator.inputs if is_loop else operator.inputs[1:]
        handles = {at: self._handles[x] for at, x in enumerate(arguments) if x in self._handles}
        if not (handles or any(map(self._file.uses_variables, callees.values()))):
            return operator
        if is_loop:
            self._handles |= {item(operator.outputs, at, "output"): x for at, x in handles.items()}
        copies = {
            role: self._file.callee(index, handles, is_test=role == _LOOP[0])
            for role, index in callees.items()
        }
        before = [*map(self.value, self._file.prototypes)]
        after = {key: self._new_tensor(key) for key in self._file.prototypes}
        self._current |= after
        return operator._replace(
            inputs=(*self._without_handles(operator.inputs), *before),
            outputs=(*self._without_handles(operator.outputs), *after.values()),
            options=operator.options | copies,
        )

    def _new_tensor(self, key: VariableKey) -> int:
        if (prototype := self._file.prototypes.get(key)) is None:
            raise BadDataError(f"the type of the variable {shown(key[1])} is not known")
        self._file.spend(1)
        self._tensors.append(prototype._replace(name=key[1], data=prototype.data[:0]))
        return len(self._tensors) - 1

    def _without_handles(self, indexes: Dims) -> list[int]:
        return [index for index in indexes if index not in self._handles]
