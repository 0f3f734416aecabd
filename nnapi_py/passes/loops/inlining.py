"""Replaces an IF or a WHILE whose shapes are all fixed with a Branch or a Loop."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import TypeAlias, cast

from nnapi_py.core import shapes
from nnapi_py.core.errors import Error, require
from nnapi_py.declare.resolution import fit
from nnapi_py.ir.control_flow import Branch, Loop
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.control_flow import If
from nnapi_py.passes.loops.growth import find_accumulators, preallocate
from nnapi_py.passes.loops.hoisting import hoist_products
from nnapi_py.passes.loops.indexing import rewrite_indexing
from nnapi_py.passes.loops.induction import find_counters, find_progressions, find_trip_count
from nnapi_py.passes.loops.nodes import NodeList

# Propagates shapes and constants through an inner graph, and inlines the control flow in it.
Simplify: TypeAlias = Callable[[Graph], None]


def inline(node: Node, outer: Graph, simplify: Simplify) -> list[Node] | None:
    """Return nodes that do the work of an IF or a WHILE of `outer`, and set its outputs' shapes.

    Return None if some shape is not fixed, or is wrong: the run then has to find that out.
    """
    try:
        return (_branch if node.kind is If else _loop)(node, outer, simplify)
    except Error:
        return None


def _branch(node: Node, outer: Graph, simplify: Simplify) -> list[Node]:
    flag, then, otherwise, *arguments = node.reads
    if flag.data is not None:  # the other model may not even suit these shapes
        then = otherwise = then if flag.data.all() else otherwise
    graphs = [_instantiate(model, arguments, outer) for model in (then, otherwise)]
    variables = [place for place, value in enumerate(arguments) if not value.is_constant]
    for graph in graphs:
        _bind_constants(graph, arguments, variables)
        graph.inputs = [graph.inputs[place] for place in variables]
        simplify(graph)
    _require_fixed(graphs, graphs[0].outputs, graphs[1].outputs)
    require(flag.type.size == 1, "the flag is not one element")
    _set_shapes(node.outputs, graphs[0].outputs)
    inputs = [flag, *(arguments[place] for place in variables)]
    return [replace(node, op=Branch(then=graphs[0], otherwise=graphs[1]), inputs=[*inputs])]


def _loop(node: Node, outer: Graph, simplify: Simplify) -> list[Node]:
    condition_model, body_model, *arguments = node.reads
    condition, body = (_instantiate(x, arguments, outer) for x in (condition_model, body_model))
    carried = [place for place, value in enumerate(body.outputs) if value is not body.inputs[place]]
    invariants = [place for place in range(len(arguments)) if place not in carried]
    kept = carried + [place for place in invariants if not arguments[place].is_constant]
    for graph in (condition, body):
        _bind_constants(graph, arguments, kept)
        graph.inputs = [graph.inputs[place] for place in kept]
    body.outputs = [body.outputs[place] for place in carried]
    loop = Loop(condition=condition, body=body, has_timeout=node.origin is None)
    initial, nodes = [arguments[place] for place in kept], NodeList(node)

    accumulators = find_accumulators(loop)
    simplify(condition)
    simplify(body)
    counters = find_counters(loop, initial)
    if trips := find_trip_count(condition, counters):
        while rewrite_indexing(body, find_progressions(body, counters), trips.turns):
            simplify(body)
    if trips and trips.is_exact and trips.turns:
        hoist_products(loop, initial, find_progressions(body, counters), trips.turns, nodes)
        for position, join in accumulators.items():
            if _may_grow(join, carried[position], condition_model, body_model):
                preallocate(loop, initial, position, join, trips.turns, nodes)
    _require_fixed([condition, body], body.inputs, body.outputs)
    require(condition.outputs[0].type.size == 1 and carried, "it has no flag, or changes nothing")

    finals = dict(enumerate(arguments)) | dict(zip(carried, body.outputs, strict=False))
    _set_shapes(node.outputs, list(finals.values()))
    outputs = [Value(value.type) for value in body.outputs]
    for place, output in enumerate(node.outputs):
        if place in carried:
            outputs[carried.index(place)] = output
        else:
            nodes.add_copy(arguments[place], output)
    return [*nodes, replace(node, op=loop, inputs=[*initial], outputs=outputs)]


def _instantiate(operand: Value, arguments: Sequence[Value], outer: Graph) -> Graph:
    """Return the graph of a referenced model, with the shapes of these arguments."""
    model = cast("ModelSpec", operand.model)
    graph = Graph.from_spec(model)
    for value, argument in zip(graph.inputs, arguments, strict=True):
        require(shapes.agree(value.type.shape, argument.type.dims), "an argument does not fit")
        value.type = value.type.with_shape(argument.type.dims)
    return replace(graph, relaxed=graph.relaxed or outer.relaxed, constant_pool=outer.constant_pool)


def _bind_constants(graph: Graph, arguments: Sequence[Value], variables: Container[int]) -> None:
    for place, (value, argument) in enumerate(zip(graph.inputs, arguments, strict=True)):
        if place not in variables:
            value.data = argument.data


def _may_grow(join: Node, place: int, condition: Value, body: Value) -> bool:
    """Whether the models' declarations allow any length for the value that `join` extends."""
    if not join.is_resolved:
        return False
    takes, gives = cast("ModelSpec", body.model).interface
    declared = (
        cast("ModelSpec", condition.model).interface.inputs[place],
        takes[place],
        gives[place],
    )
    # They have accepted the first length; the declared output has accepted the second.
    return all(x.shape is None or x.shape[vars(join.op)["axis"]] is None for x in declared)


def _require_fixed(graphs: Sequence[Graph], a: Sequence[Value], b: Sequence[Value]) -> None:
    """Raise unless all the graphs' nodes are resolved, and `a` and `b` have the same shapes."""
    require(all(node.is_resolved for graph in graphs for node in graph.nodes), "a node is deferred")
    require(all(x.type.dims == y.type.dims for x, y in zip(a, b, strict=False)), "a shape changes")


def _set_shapes(outputs: Sequence[Value], results: Sequence[Value]) -> None:
    shaped = list(zip(outputs, (result.type.dims for result in results), strict=False))
    for position, (output, dims) in enumerate(shaped):
        require(fit(position, output.type, dims).dims == dims, "an output has another rank")
    for output, dims in shaped:
        output.type = output.type.with_shape(dims)
