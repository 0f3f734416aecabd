"""Replaces each STABLEHLO_COMPOSITE with the operators of its decomposition."""

from collections.abc import Sequence

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_NESTING
from nnapi_py.formats.files import corrupt
from nnapi_py.formats.tflite.reader import ABSENT, Subgraph, item, require_same_type

COMPOSITE = "STABLEHLO_COMPOSITE"
# Composites that call composites could double the model at every level.
_MAX_GROWTH = 100
_ALWAYS_INLINED = 100_000


def inline_composites(subgraphs: Sequence[Subgraph]) -> list[Subgraph]:
    """Return the same subgraphs without composites."""
    inliner = _Inliner(subgraphs)
    return [inliner.subgraph(index, 0) for index in range(len(subgraphs))]


class _Inliner:
    def __init__(self, subgraphs: Sequence[Subgraph]) -> None:
        self._stored = subgraphs
        self._inlined: dict[int, Subgraph] = {}
        self._budget = max(_ALWAYS_INLINED, _MAX_GROWTH * sum(x.size for x in subgraphs))

    def subgraph(self, index: int, depth: int) -> Subgraph:
        stored: Subgraph = item(self._stored, index, "subgraph")
        if depth > MAX_NESTING:
            raise BadDataError(f"a composite calls itself, or lies over {MAX_NESTING} deep")
        if index not in self._inlined:
            has_composite = any(operator.name == COMPOSITE for operator in stored.operators)
            self._inlined[index] = self._inline(stored, depth) if has_composite else stored
        return self._inlined[index]

    def _inline(self, outer: Subgraph, depth: int) -> Subgraph:
        tensors, operators = [*outer.tensors], []
        results: dict[int, int] = {}
        for stored in outer.operators:
            call = stored.renumbered(results)
            if call.name != COMPOSITE:
                operators.append(call)
                continue
            inner = self.subgraph(call.options.get("decompositionSubgraphIndex", 0), depth + 1)
            self._budget -= inner.size
            if self._budget < 0:
                raise BadDataError(f"its composites make it over {_MAX_GROWTH} times as large")
            counts = (len(call.inputs), len(call.outputs))
            if ABSENT in call.inputs or counts != (len(inner.inputs), len(inner.outputs)):
                raise corrupt(f"the composite at {call.place} does not match its decomposition")
            first = len(tensors)
            numbers = {index: first + index for index in range(len(inner.tensors))}
            numbers.update(zip(inner.inputs, call.inputs, strict=True))
            tensors += inner.tensors
            operators += [operator.renumbered(numbers) for operator in inner.operators]
            for own, given in zip(
                inner.inputs + inner.outputs, call.inputs + stored.outputs, strict=True
            ):
                require_same_type(inner.tensors[own], tensors[given], call)
            for own, given in zip(inner.outputs, stored.outputs, strict=True):
                results[given] = numbers[own]
                tensors[first + own] = inner.tensors[own]._replace(name=tensors[given].name)
        outputs = tuple(results.get(index, index) for index in outer.outputs)
        return Subgraph(tensors, operators, outer.inputs, outputs)
