"""Checks that the passes have left a graph that still makes sense."""

from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.shapes import agree
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ops.resolution import infer_shapes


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
    inferred = infer_shapes(node.op, [value and value.type for value in node.inputs])
    pairs = zip(node.outputs, inferred, strict=False)
    return all(value.type.is_static and agree(value.type.shape, shape) for value, shape in pairs)


def _broken(complaint: str) -> OpFailedError:
    return OpFailedError(f"the compiler has broken the graph: {complaint}")
