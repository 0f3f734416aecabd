"""Lets kernels write straight into the concatenation that is the only reader of their results."""

from collections.abc import Sequence

from nnapi_py.devices.jit.fusion.groups import Group
from nnapi_py.devices.jit.lowering.moves import parts
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.lowering.tables import LAYERS, find
from nnapi_py.ir.graph import Graph
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.window import ImageOp


def place_inside_joins(scope: Scope, graph: Graph, groups: Sequence[Group]) -> None:
    """Call it before any group is lowered."""
    readers = graph.readers()
    movable = {group.nodes[-1].outputs[0] for group in groups if _takes_any_strides(group)}
    movable.difference_update(graph.outputs)
    for node in graph.nodes:
        if isinstance(node.op, Concatenation) and (whole := node.outputs[0]).type.size:
            shapes = [value.type.dims for value in node.reads]
            places = parts(scope.view(whole), node.op.axis, shapes)
            for value, place in zip(node.reads, places, strict=True):
                is_alike = value.type.quantization == whole.type.quantization
                if value in movable and readers[value] == [node] and is_alike:
                    scope.views[value] = place


def _takes_any_strides(group: Group) -> bool:
    """A matrix product does not: it cuts its output into other rows."""
    first, last = group.nodes[0], group.nodes[-1]
    if find(LAYERS, first.kind):
        return isinstance(first.op, ImageOp)
    return group.is_open and last.outputs[0].type.dims == group.space
