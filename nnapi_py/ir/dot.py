"""A graph as a picture, in Graphviz's language."""

from itertools import cycle
from typing import Any

from nnapi_py.core import shapes
from nnapi_py.core.text import printable
from nnapi_py.ir.graph import Graph, Value
from nnapi_py.ir.text import value_names
from nnapi_py.ops.permute import Permute

_COLOURS = ("#a6cee3", "#fdbf6f", "#b2df8a", "#cab2d6", "#fb9a99", "#ffff99")
_LONGEST_LINE = 80
_FONT = {"fontname": "Helvetica", "fontsize": "11"}


def as_dot(graph: Graph) -> str:
    """Operations are boxes, coloured by device. Tensors are arrows, and constants are left out."""
    import graphviz

    picture = graphviz.Digraph(
        node_attr={"shape": "box", "style": "rounded,filled", "fillcolor": "white", **_FONT},
        edge_attr=_FONT | {"fontsize": "9"},
    )
    devices = sorted({node.device for node in graph.nodes if node.device}, reverse=True)
    colours = dict(zip(devices, cycle(_COLOURS), strict=False))
    names = value_names(graph)
    sources: dict[Value, str] = {}

    def add_end(role: str, position: int, value: Value) -> str:
        title = _label(f"{role} {position}", value.name, value.type.code.name)
        picture.node(f"{role}{position}", title, shape="ellipse")
        return f"{role}{position}"

    def add_arrow(value: Value, target: str) -> None:
        if value in sources:
            title = f" {names[value]} {shapes.describe(value.type.shape)}"
            name = f" {value.name}" * bool(value.name and value not in ends)
            picture.edge(sources[value], target, _label(title, name))

    ends = {*graph.inputs, *graph.outputs}
    for position, value in enumerate(graph.inputs):
        sources[value] = add_end("input", position, value)
    for position, node in enumerate(graph.nodes):
        numbers = "" if node.kind is Permute else f"{'+'.join(map(str, sorted(node.operations)))}: "
        title = _label(numbers + node.kind.name, node.device)
        picture.node(f"node{position}", title, fillcolor=colours.get(node.device))
        for value in dict.fromkeys(node.reads):
            add_arrow(value, f"node{position}")
        sources.update(dict.fromkeys(node.outputs, f"node{position}"))
    for position, value in enumerate(graph.outputs):
        add_arrow(value, add_end("output", position, value))
    return str(picture.source)


def _label(*lines: str) -> Any:
    """Text in which Graphviz finds no markup, no escape and no entity."""
    import graphviz

    plain = (printable(line[:_LONGEST_LINE]).replace("&", "&amp;") for line in lines if line)
    return graphviz.nohtml(r"\n".join(map(graphviz.escape, plain)))
