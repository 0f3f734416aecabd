"""Lowers IF and WHILE to jumps. Their copies are removed later, where that is safe."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from nnapi_py.devices.jit.expressions.views import Storage, View
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.devices.jit.scheduling.control import Jump, Label
from nnapi_py.ir.control_flow import Branch, Loop
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ops import Op

# Lowers one of a node's graphs, named by its role, from these inputs to its outputs.
Inline: TypeAlias = Callable[[str, Graph, Sequence[View]], list[View]]


def _copy_all(
    builder: ScheduleBuilder, sources: Sequence[View], destinations: Sequence[View]
) -> None:
    """Copy as if all at once: a source may be a view of any destination."""
    written = {view.buffer for view in destinations}
    moves = []
    for source, destination in zip(sources, destinations, strict=True):
        saved = source
        if source.buffer is destination.buffer and source.is_whole:
            continue
        if source.buffer in written:
            saved = View.new(source.shape, source.encoding, Storage.ARENA)
            builder.copy(source, saved)
        moves.append((saved, destination))
    for move in moves:
        builder.copy(*move)


def _branch(scope: Scope, op: Branch, node: Node, inline: Inline) -> None:
    builder, (flag, *arguments) = scope.builder, map(scope.view, node.reads)
    results, otherwise, end = list(map(scope.view, node.outputs)), Label(), Label()
    builder.add(Jump(otherwise, unless=flag))
    _copy_all(builder, inline("then", op.then, arguments), results)
    builder.items += Jump(end), otherwise
    _copy_all(builder, inline("else", op.otherwise, arguments), results)
    builder.add(end)


def _loop(scope: Scope, op: Loop, node: Node, inline: Inline) -> None:
    builder, given = scope.builder, list(map(scope.view, node.reads))
    carried = list(map(scope.temporary, op.body.outputs))
    _copy_all(builder, given[: len(carried)], carried)
    arguments, start, end = [*carried, *given[len(carried) :]], Label(), Label()
    timed_as = builder.label if op.has_timeout else None
    builder.add(start)
    builder.add(Jump(end, unless=inline("condition", op.condition, arguments)[0]))
    _copy_all(builder, inline("body", op.body, arguments), carried)
    builder.items += Jump(start, timed_as=timed_as), end
    for value, view in zip(node.outputs, carried, strict=False):
        scope.alias(value, view)


CONTROL_FLOW: dict[type[Op], Callable[[Scope, Any, Node, Inline], None]] = {
    Branch: _branch,
    Loop: _loop,
}
