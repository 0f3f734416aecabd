"""Folds RELU, RELU1 and RELU6 into the operation before them."""

from dataclasses import replace

from nnapi_py.core.codes import FuseCode
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ops.activation import Clamp
from nnapi_py.ops.arithmetic import Arithmetic
from nnapi_py.ops.matmul import FullyConnected
from nnapi_py.ops.window import WindowOp
from nnapi_py.passes.folding import Accepts, fold_pairs


def fold_activations(graph: Graph, accepts: Accepts) -> None:
    """A clamp that also requantises stays, as it would round differently."""
    fold_pairs(graph, _fold, accepts)


def _fold(first: Node, clamp: Node) -> Node | None:
    op = first.op
    if (
        isinstance(clamp.op, Clamp)
        and isinstance(op, Arithmetic | FullyConnected | WindowOp)
        and op.activation is FuseCode.NONE
        and first.outputs[0].type == clamp.outputs[0].type
    ):
        return replace(first, op=replace(op, activation=clamp.op.fuse_code), outputs=clamp.outputs)
    return None
