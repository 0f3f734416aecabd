"""Changes the layout of operations, and puts a Permute on each image that they read or write."""

from collections.abc import Mapping

from nnapi_py.core.codes import Layout
from nnapi_py.core.shapes import AXES_INTO
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ops.permute import Permute
from nnapi_py.passes.folding import Accepts
from nnapi_py.passes.relayout import relaid


def insert_permutes(
    graph: Graph, changes: Mapping[Node, Layout], accepts: Accepts, host: str
) -> None:
    """A Permute goes to its operation's device if that accepts it, and else to `host`."""
    nodes = []

    def add_permute(user: Node, source: Value, target: Value, into: Layout) -> None:
        node = Node(Permute(axes=AXES_INTO[into]), [source], [target], user.index, user.device)
        if not accepts(node):
            node.device = host
        nodes.append(node)

    for node in graph.nodes:
        changed = relaid(node, changes[node]) if node in changes else None
        if changed is None:
            nodes.append(node)
            continue
        for old, new in zip(node.reads, changed.reads, strict=True):
            if new is not old and not new.is_constant:
                add_permute(node, old, new, changes[node])
        nodes.append(changed)
        add_permute(node, changed.outputs[0], node.outputs[0], Layout(not changes[node]))
    graph.nodes = nodes
