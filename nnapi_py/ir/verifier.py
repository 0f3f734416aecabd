"""Verifies a graph's data flow and shapes after the passes."""

from nnapi_py.core.errors import OpFailedError
from nnapi_py.declare.resolution import infer_types
from nnapi_py.ir.graph import Graph, Node


def verify(graph: Graph) -> None:
    """Each value has one source, which comes before its readers, and the shape that it gives."""
    written = set(graph.inputs)
    for node in graph.nodes:
        for value in node.reads:
            if not value.is_constant and value not in written:
                raise _broken(f"{node.label} reads {value.type} before anything writes it")
        for value in node.outputs:
            if value.is_constant or value in written:
                raise _broken(f"{node.label} writes {value.type}, which has another source")
            written.add(value)
        if node.is_resolved and not _has_inferred_shapes(node):
            raise _broken(f"the outputs of {node.label} do not have the shapes that it computes")
    for position, value in enumerate(graph.outputs):
        if not value.is_constant and value not in written:
            raise _broken(f"nothing writes output {position}")


def _has_inferred_shapes(node: Node) -> bool:
    declared = [value.type for value in node.outputs]
    try:
        infer_types(node.op, [value and value.type for value in node.inputs], declared)
    except OpFailedError:
        return False
    return all(output.is_static for output in declared)


def _broken(complaint: str) -> OpFailedError:
    return OpFailedError(f"the compiler has broken the graph: {complaint}")
