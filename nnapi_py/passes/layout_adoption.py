"""Chooses each operation's layout. Those that do not care take a neighbour's."""

from collections.abc import Mapping

from nnapi_py.core.codes import Layout
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ops.window import ImageOp
from nnapi_py.passes.folding import Accepts
from nnapi_py.passes.relayout import needs_relayout, relaid


def adopt_layouts(
    graph: Graph, wanted: Mapping[str, Layout | None], accepts: Accepts
) -> dict[Node, Layout]:
    """The nodes that change layout, and into which. `wanted` is each device's.

    A change spreads from the image operations that need it to their neighbours on devices that
    want the same. It spreads to a device that takes either only downstream, where that puts off
    a Permute rather than adds one.
    """
    changes = {
        node: layout
        for node in graph.nodes
        if (layout := wanted[node.device]) is not None and needs_relayout(node, layout)
    }
    if not changes:
        return changes
    producers, readers = graph.producers(), graph.readers()
    pending = list(changes)
    while pending:
        node = pending.pop()
        layout = changes[node]
        before = [producers[value] for value in node.reads if value in producers]
        neighbours = [other for other in before if wanted[other.device] is layout]
        neighbours += [n for n in readers[node.outputs[0]] if wanted[n.device] in (layout, None)]
        for other in neighbours:
            if other in changes or isinstance(other.op, ImageOp):
                continue
            if (changed := relaid(other, layout)) and accepts(changed):
                changes[other] = layout
                pending.append(other)
    return changes
