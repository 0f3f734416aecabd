"""Replaces an operation that a device declines with parts that it accepts."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ir.parts import exact_parts
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops import Op
from nnapi_py.passes.dead_code import remove_dead_code
from nnapi_py.passes.propagation import propagate

# Whether a device takes a node, which is an operation of this model, as it is.
Takes: TypeAlias = Callable[[Node, ModelSpec], bool]

# Parts may hold a table with an entry for each place of an axis. An operation that makes a longer
# axis than this, from smaller inputs, stays whole so that compiling it takes little memory.
_MAX_NEW_AXIS = 2**24


def decompose(
    node: Node, graph: Graph, takes: Takes, within: frozenset[type[Op]] = frozenset()
) -> list[Node] | None:
    """Return parts that can stand in for a node of `graph`, or None. Neither is changed.

    A part that the device declines is decomposed in turn, unless it is `within` one of its kind.
    """
    if not node.is_resolved or node.kind in within or _makes_huge_axis(node):
        return None
    types = [value and value.type for value in node.inputs], [y.type for y in node.outputs]
    for model in exact_parts(node.op, *types):
        inlined = _inline(model, node, graph)
        if (parts := _taken(inlined, model, takes, within | {node.kind})) is not None:
            return [replace(x, index=node.index, origin=node.origin or node.kind) for x in parts]
    return None


def _makes_huge_axis(node: Node) -> bool:
    limit = max([_MAX_NEW_AXIS, *(x.type.size for x in node.reads if x.type.is_static)])
    return any(size > limit for y in node.outputs if y.type.is_static for size in y.type.dims)


def _taken(
    graph: Graph, model: ModelSpec, takes: Takes, within: frozenset[type[Op]]
) -> list[Node] | None:
    """Return the graph's nodes, with parts for those that are declined, or None if that fails."""
    nodes = []
    for node in graph.nodes:
        parts = [node] if takes(node, model) else decompose(node, graph, takes, within)
        if parts is None:
            return None
        for callee in (value.model for value in node.reads if value.model):
            propagate(body := Graph.from_spec(callee))
            if _taken(body, callee, takes, within) is None:
                return None
        nodes += parts
    return nodes


def _inline(model: ModelSpec, node: Node, outer: Graph) -> Graph:
    """Return the model's simplified graph, between the inputs and the outputs of `node`."""
    inner = Graph.from_spec(model)
    for value in inner.values():
        value.index = None
    graph = replace(outer, nodes=inner.nodes, inputs=[], outputs=inner.outputs)
    _substitute(graph, dict(zip(inner.inputs, node.reads, strict=True)))
    writers = graph.producers()
    propagate(graph)
    # Other nodes have been scheduled on the outputs as variables, so those are not folded.
    folded = [writers[value] for value in graph.outputs if value.data is not None]
    graph.nodes[:0] = dict.fromkeys(folded)
    remove_dead_code(graph)
    _substitute(graph, dict(zip(inner.outputs, node.outputs, strict=True)))
    return graph


def _substitute(graph: Graph, values: dict[Value, Value]) -> None:
    for node in graph.nodes:
        node.inputs = [value and values.get(value, value) for value in node.inputs]
        node.outputs = [values.get(value, value) for value in node.outputs]
