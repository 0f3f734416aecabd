"""Lowers a graph to stages, a group of nodes at a time."""

import math
from collections.abc import Sequence
from functools import partial

from nnapi_py.devices.jit.expressions.encoding import Read, computed_type
from nnapi_py.devices.jit.expressions.ir import BOOL, Argument, Expression
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import Encoding, View
from nnapi_py.devices.jit.fusion.control_flow import CONTROL_FLOW
from nnapi_py.devices.jit.fusion.factors import sink_factors
from nnapi_py.devices.jit.fusion.groups import Group, fuse
from nnapi_py.devices.jit.fusion.joins import place_inside_joins
from nnapi_py.devices.jit.fusion.widening import widen_for_products
from nnapi_py.devices.jit.lowering.lookups import LOOKUPS
from nnapi_py.devices.jit.lowering.moves import MOVES
from nnapi_py.devices.jit.lowering.numbers import TypedExpression
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.lowering.tables import LAYERS, find, formula
from nnapi_py.devices.jit.lowering.updates import UPDATES
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.ir.graph import Graph, Node, Value


def lower_graph(
    builder: ScheduleBuilder,
    graph: Graph,
    views: dict[Value, View],
    within: Node | None = None,
    path: str = "",
) -> Scope:
    """Add the stages that compute a graph. `views` has its inputs, and maybe its outputs.

    A nested graph is `within` a node of the partition, and `path` leads its errors' messages to it.
    """
    graph = sink_factors(graph)
    scope, groups = Scope(builder, views), fuse(graph)
    place_inside_joins(scope, graph, groups)
    widen_for_products(scope, graph, groups)
    for group in groups:
        node = group.nodes[0]
        builder.operations = [within.index] if within else [each.index for each in group.nodes]
        if control_flow := CONTROL_FLOW.get(node.kind):
            builder.label = path + node.label
            control_flow(
                scope, node.op, node, partial(_inline, builder, within or node, builder.label)
            )
        else:
            _lower_group(scope, group, path)
    return scope


def _inline(
    builder: ScheduleBuilder,
    within: Node,
    label: str,
    role: str,
    graph: Graph,
    inputs: Sequence[View],
) -> list[View]:
    views = dict(zip(graph.inputs, inputs, strict=True))
    scope = lower_graph(builder, graph, views, within, f"{label}: {role} model: ")
    return [scope.view(value) for value in graph.outputs]


def _lower_group(scope: Scope, group: Group, path: str) -> None:
    first, last = group.nodes[0], group.nodes[-1]
    if not any(value.type.size for value in last.outputs):
        return
    scope.builder.label = path + first.label
    if move := find(MOVES, last.kind) or find(UPDATES, last.kind):
        move(scope, last.op, last)
    elif layer := find(LAYERS, first.kind):

        def epilogue(numbers: Expression) -> Store:
            store, dims = (
                _store(scope, group, path, {first.outputs[0]: numbers}),
                first.outputs[0].type.dims,
            )
            return (
                store if dims == group.space else store.arranged(lambda view: view.reshape(*dims))
            )

        layer(scope, first.op, first, epilogue)
    else:
        scope.builder.evaluate(_store(scope, group, path, {}))


def _store(scope: Scope, group: Group, path: str, numbers: dict[Value, Expression]) -> Store:
    """The store of a group's output. Results are rounded even where they are not stored."""

    def operand(value: Value) -> TypedExpression:
        if value not in numbers:
            numbers[value] = _read(scope, value)
        return TypedExpression(numbers[value], value.type)

    for node in group.nodes[len(numbers) :]:
        scope.builder.label = path + node.label
        if lookup := find(LOOKUPS, node.kind):
            numbers[node.outputs[0]] = lookup(scope, node.op, node)
        else:
            numbers[node.outputs[0]] = formula(node, [operand(value) for value in node.reads])
    output, shape = group.nodes[-1].outputs[0], group.space
    if output.type.size != math.prod(shape):
        shape = tuple(1 if axis in group.reduced else size for axis, size in enumerate(shape))
    return Store(scope.view(output).reshape(*shape).broadcast_to(group.space), numbers[output])


def _read(scope: Scope, value: Value) -> Expression:
    dtype = computed_type(Encoding.of(value.type))
    if value.data is None or value.type.size > 1 or dtype == BOOL or value.type.is_packed:
        return Read(scope.view(value))
    return Argument(value.data.item() - value.type.zero_point, dtype)
