"""Folds a PAD into the convolution or pool after it, where the results stay the same."""

from dataclasses import replace
from functools import partial

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout
from nnapi_py.core.shapes import AXES_INTO, permute
from nnapi_py.core.types import OperandType
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ops.activation import Clamp
from nnapi_py.ops.convolution import Convolution
from nnapi_py.ops.padding import Pad, PadV2
from nnapi_py.ops.pooling import AveragePool2D, MaxPool2D
from nnapi_py.ops.window import Edges, WindowOp
from nnapi_py.passes.folding import Accepts, fold_pairs


def fold_pads(graph: Graph, accepts: Accepts) -> None:
    """Only the rows and columns may be padded, and by less than the window spans."""
    rectified = {node.outputs[0] for node in graph.nodes if _rectifies(node)}
    fold_pairs(graph, partial(_fold, rectified), accepts)


def _fold(rectified: set[Value], pad: Node, user: Node) -> Node | None:
    op = user.op
    if not (isinstance(pad.op, Pad | PadV2) and isinstance(op, _WINDOWS)):
        return None
    source, padded = pad.reads[0], pad.outputs[0].type
    if source.type.quantization != padded.quantization or not source.type.size:
        return None
    window = op.window(*(value.type for value in user.reads[:2]))
    is_zero = pad.op.fill(padded) == padded.zero_point
    if isinstance(op, MaxPool2D):
        # The padding never wins, or wins only where the activation gives a zero anyway.
        hidden = is_zero and (source in rectified or _rectifies(user))
        is_same = hidden or pad.op.fill(padded) <= _lowest(padded)
    elif isinstance(op, AveragePool2D):
        # The divisor has to count either all the padding or none.
        is_same = is_zero and (op.count_padding or not any(a.before or a.after for a in window))
        op = replace(op, count_padding=True)
    else:
        is_same = is_zero
    margins = pad.op.paddings
    if op.layout is Layout.NCHW:
        margins = permute(margins, AXES_INTO[Layout.NHWC])
    rows, columns = (
        axis._replace(before=axis.before + before, after=axis.after + after)
        for axis, (before, after) in zip(window, margins[1:3], strict=True)
    )
    is_inside = all(max(axis.before, axis.after) < axis.span for axis in (rows, columns))
    if not (is_same and is_inside) or any(margins[0]) or any(margins[3]):
        return None
    edges = Edges(columns.before, columns.after, rows.before, rows.after)
    return replace(user, op=replace(op, padding=edges), inputs=[source, *user.inputs[1:]])


_WINDOWS = (Convolution, AveragePool2D, MaxPool2D)


def _rectifies(node: Node) -> bool:
    """Whether its results are never negative."""
    op = node.op
    if isinstance(op, Clamp):
        return op.fuse_code in (FuseCode.RELU, FuseCode.RELU6)
    return isinstance(op, WindowOp) and op.activation in (FuseCode.RELU, FuseCode.RELU6)


def _lowest(operand: OperandType) -> float:
    return float((np.iinfo if operand.is_quantized else np.finfo)(operand.dtype).min)
