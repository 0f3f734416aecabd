"""Fuses pairs of neighbouring nodes on the same device."""

from collections.abc import Callable
from typing import TypeAlias

from nnapi_py.ir.graph import Graph, Node

# Whether the device that a node names can run it.
Accepts: TypeAlias = Callable[[Node], bool]


def fold_pairs(graph: Graph, fold: Callable[[Node, Node], Node | None], accepts: Accepts) -> None:
    """Offer `fold` each pair in which the second alone reads the first, as its first input."""
    producers, readers, outputs = graph.producers(), graph.readers(), set(graph.outputs)
    nodes = dict.fromkeys(graph.nodes)
    replacements: dict[Node, Node] = {}
    for second in graph.nodes:
        link = second.inputs[0] if second.inputs else None
        if link not in producers or link in outputs or len(readers[link]) > 1:
            continue
        first = producers[link]
        if first.device != second.device or len(first.outputs) > 1 or first in replacements:
            continue
        folded = fold(first, second)
        if folded is not None and accepts(folded):
            folded.absorbed = tuple({*first.operations, *second.operations} - {folded.index})
            replacements[second] = folded
            del nodes[first]
    graph.nodes = [replacements.get(node, node) for node in nodes]
