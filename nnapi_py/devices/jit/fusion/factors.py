"""Moves a constant factor from a matrix product's second operand to its smaller result.

Attention often scales its keys. Left there, the factor would cost a pass over the whole cache.
"""

from dataclasses import replace

from nnapi_py.core.codes import FuseCode, OperandCode
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ops.arithmetic import Mul
from nnapi_py.ops.matmul import BatchMatmul
from nnapi_py.ops.rearrangement import Transpose
from nnapi_py.ops.reshaping import Reshape, Reshaping

# A factor this near to 1 changes only how results are rounded, and not whether they overflow.
_MOST_GAIN = 2.0**10


def sink_factors(graph: Graph) -> Graph:
    """Return a graph with the same results, but for rounding."""
    producers, readers = graph.producers(), graph.readers()

    def scaling(value: Value) -> Node | None:
        """The MUL from which a value stems, if nothing else uses that or what lies between."""
        while (node := producers.get(value)) and len(readers[value]) == 1:
            if value in graph.outputs or not isinstance(node.op, Reshaping | Transpose | Mul):
                break
            if isinstance(node.op, Mul):
                return node if _is_scaling(node, node.op) else None
            value = node.reads[0]
        return None

    changed: dict[Node, list[Node]] = {}
    for node in graph.nodes:
        if not isinstance(node.op, BatchMatmul):
            continue
        (_, operand), (result,) = node.reads, node.outputs
        if operand.type.size >= result.type.size and (mul := scaling(operand)):
            (x, factor), unscaled = mul.reads, Value(result.type)
            number = Value(factor.type.with_shape(()), factor.data)
            changed[mul] = [replace(mul, op=Reshape(shape=mul.outputs[0].type.dims), inputs=[x])]
            changed[node] = [
                replace(node, outputs=[unscaled]),
                replace(mul, inputs=[unscaled, number], outputs=[result]),
            ]
    return replace(graph, nodes=[new for node in graph.nodes for new in changed.get(node, [node])])


def _is_scaling(node: Node, op: Mul) -> bool:
    factor = node.reads[1]
    if factor.data is None or factor.data.size != 1 or op.activation is not FuseCode.NONE:
        return False
    is_float32 = factor.type.code is OperandCode.TENSOR_FLOAT32
    return is_float32 and 1 / _MOST_GAIN <= abs(factor.data.item()) <= _MOST_GAIN
