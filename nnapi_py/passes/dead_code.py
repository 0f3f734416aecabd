"""Removes operations whose results nothing needs."""

from nnapi_py.ir.graph import Graph


def remove_dead_code(graph: Graph) -> None:
    """An unresolved node stays, because its failure has to fail the run."""
    needed = set(graph.outputs)
    kept = []
    for node in reversed(graph.nodes):
        if not (node.is_resolved and node.op.is_pure and needed.isdisjoint(node.outputs)):
            kept.append(node)
            needed.update(node.reads)
    graph.nodes = kept[::-1]
