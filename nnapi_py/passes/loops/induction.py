"""Finds a loop's induction variables, which change by a fixed step, and its trip count."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.limits import MAX_RANK
from nnapi_py.core.types import Array
from nnapi_py.ir.control_flow import Loop
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Add, Mul, Sub
from nnapi_py.ops.comparison import Greater, GreaterEqual, Less, LessEqual, LogicalAnd
from nnapi_py.ops.indexing import Gather
from nnapi_py.ops.joining import Joining
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.ops.slicing import Slicing
from nnapi_py.passes.propagation import evaluate

# `a` and `b` compare as true while `sign * (b - a) + slack` is positive.
_COMPARISONS: dict[type[Op], tuple[int, int]] = {
    Less: (1, 0),
    LessEqual: (1, 1),
    Greater: (-1, 0),
    GreaterEqual: (-1, 1),
}


class Progression(NamedTuple):
    """An integer tensor that is `start + turn * step` on each turn of a loop."""

    start: Array
    step: Array

    def at(self, turn: int) -> Array | None:
        """Return its value on a turn, or None if it has overflowed by then."""
        exact = self.start.astype(object) + turn * self.step.astype(object)
        bounds = np.iinfo(self.start.dtype)
        fits = np.all((bounds.min <= exact) & (exact <= bounds.max))
        return np.asarray(exact, self.start.dtype) if fits else None


Progressions: TypeAlias = Mapping[Value, Progression]


class TripCount(NamedTuple):
    """A loop makes at most `turns` turns, and with `is_exact` just so many."""

    turns: int
    is_exact: bool


def find_counters(loop: Loop, initial: Sequence[Value]) -> dict[int, Progression]:
    """Return, by position, the inputs that start at a constant and gain a constant on each turn."""
    counters = {}
    carried = zip(initial, loop.body.inputs, loop.body.outputs, strict=False)
    for position, (first, before, after) in enumerate(carried):
        if first.data is not None and _is_index(first) and first.type.size == 1:
            identity = Progression(np.zeros_like(first.data), np.ones_like(first.data))
            update = _derive(loop.body, {before: identity}).get(after)
            if update and update.step.shape == first.data.shape and update.step == 1:
                counters[position] = Progression(first.data, update.start)
    return counters


def find_progressions(graph: Graph, counters: Mapping[int, Progression]) -> Progressions:
    """Return the values of a loop's condition or body that are affine in the turn's number."""
    return _derive(graph, {graph.inputs[position]: x for position, x in counters.items()})


def find_trip_count(condition: Graph, counters: Mapping[int, Progression]) -> TripCount | None:
    """Return the number of turns after which a comparison of counters ends the loop, if any."""
    known, producers = find_progressions(condition, counters), condition.producers()
    bounds = [_bound(node, known) for node in _conjuncts(condition.outputs[0], producers)]
    turns = min((bound for bound in bounds if bound is not None), default=None)
    return None if turns is None else TripCount(turns, is_exact=None not in bounds)


def _is_index(value: Value) -> bool:
    operand = value.type
    is_integer = operand.dtype in (np.int32, np.int64) and not operand.scale
    return is_integer and operand.is_static and operand.size <= MAX_RANK


def _is_affine(node: Node) -> bool:
    if isinstance(node.op, Add | Sub | Mul):
        is_linear = not isinstance(node.op, Mul) or any(x.is_constant for x in node.reads)
        return is_linear and node.op.activation is FuseCode.NONE
    if isinstance(node.op, Gather):
        return node.reads[1].is_constant
    return isinstance(node.op, Reshaping | Joining | Slicing)


@np.errstate(over="ignore")  # sums wrap round as the kernels' do, which `Progression.at` detects
def _derive(graph: Graph, inputs: Progressions) -> Progressions:
    known = {
        value: Progression(value.data, np.zeros_like(value.data))
        for value in graph.values()
        if value.data is not None and _is_index(value)
    } | dict(inputs)
    for node in graph.nodes:
        if _is_affine(node) and _is_index(node.outputs[0]) and all(x in known for x in node.reads):
            starts = [known[x].start for x in node.reads]
            seconds = [np.asarray(known[x].start + known[x].step) for x in node.reads]
            start, second = (_result(node, arrays) for arrays in (starts, seconds))
            known[node.outputs[0]] = Progression(start, np.asarray(second - start))
    return known


def _result(node: Node, arrays: Sequence[Array]) -> Array:
    inputs = [Value(value.type, array) for value, array in zip(node.reads, arrays, strict=True)]
    return evaluate(replace(node, inputs=[*inputs]))[0]


def _conjuncts(flag: Value, producers: Mapping[Value, Node]) -> Iterator[Node | None]:
    """Yield the nodes whose results must all be true for `flag` to be."""
    pending, seen = [flag], set()
    while pending:
        node = producers.get(pending.pop())
        if node is None or not isinstance(node.op, LogicalAnd | Reshaping):
            yield node
        elif node not in seen:
            seen.add(node)
            pending += node.reads


def _bound(node: Node | None, known: Progressions) -> int | None:
    """Return the first turn on which a comparison is false, if that is certain to come."""
    if node is None or type(node.op) not in _COMPARISONS or node.outputs[0].type.size != 1:
        return None
    a, b = map(known.get, node.reads)
    if a is None or b is None:
        return None
    sign, slack = _COMPARISONS[type(node.op)]
    gap = sign * (b.start.item() - a.start.item()) + slack
    closing = sign * (a.step.item() - b.step.item())
    if gap <= 0 or closing <= 0:
        return 0 if gap <= 0 else None
    turns: int = -(-gap // closing)
    return None if a.at(turns) is None or b.at(turns) is None else turns
