"""Removes the Permutes that undo or repeat another, and those that a reshaping does not need."""

from nnapi_py.core.shapes import permute
from nnapi_py.ir.graph import Graph, Value
from nnapi_py.ops.permute import Permute
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.passes.dead_code import remove_dead_code


def eliminate_permutes(graph: Graph) -> None:
    """Readers go straight to a value that has what they need; the Permutes are then dead."""
    # What permuting a value by some axes is known to give.
    known: dict[tuple[Value, tuple[int, ...]], Value] = {}
    equals: dict[Value | None, Value] = {}
    same_bytes: dict[Value | None, Value] = {}
    for node in graph.nodes:
        node.inputs = [equals.get(value, value) for value in node.inputs]
        if isinstance(node.op, Reshape):
            node.inputs = [same_bytes.get(value, value) for value in node.inputs]
        if not isinstance(node.op, Permute):
            continue
        (source,), (target,) = node.reads, node.outputs
        axes = node.op.order(source.type.rank)
        if (source, axes) in known:
            equals[target] = known[source, axes]
            continue
        known[source, axes] = target
        known[target, tuple(map(axes.index, range(len(axes))))] = source
        sizes = permute(source.type.dims, axes)
        moved = [axis for axis, size in zip(axes, sizes, strict=True) if size != 1]
        if moved == sorted(moved):
            same_bytes[target] = source
    remove_dead_code(graph)
