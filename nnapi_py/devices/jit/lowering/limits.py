"""Why the JIT declines a node: it has no lowering, or the node is past one of its limits."""

import math

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.types import ELEMENTS
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.devices.jit.lowering.layers import may_not_be_finite
from nnapi_py.devices.jit.lowering.moves import MOVES
from nnapi_py.devices.jit.lowering.tables import LAYERS, find, has_lowering
from nnapi_py.ir.graph import Node
from nnapi_py.ops import (
    Op,
    arithmetic,
    convolution,
    fixed_point,
    generation,
    indexing,
    joining,
    lookup,
    matmul,
    padding,
    reduction,
)
from nnapi_py.ops.pooling import Pool
from nnapi_py.ops.spectral import Rfft2D
from nnapi_py.ops.window import WindowOp

# Each is a stage with kernels of its own, which take time to generate.
_MAX_PIECES = 256
# Each has calls of its own, which take time to list.
_MAX_IMAGES = 1 << 16
_MAX_IDLE_PADDING = 64

# It computes with these types and with quantised ones. Others of up to 8 bytes it can only move.
_COMPUTED = {np.dtype(name) for name in ("bool", "int32", "int64", "float16", "float32")}
_QUANTIZED = {code for code, element in ELEMENTS.items() if element.is_quantized}
_FOR_WEIGHTS = WEIGHT_FORMATS.keys() - {OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL}
# The types on which it could not repeat the reference's roundings, or has no instruction.
_DECLINED: dict[type[Op], set[OperandCode]] = {
    reduction.ReduceProd: _QUANTIZED,
    arithmetic.Pow: {OperandCode.TENSOR_INT32, OperandCode.TENSOR_INT64},
}


def why_not_type(kind: type[Op], code: OperandCode) -> str | None:
    """Why it cannot run an operation that has an operand of some type, if there is a reason."""
    if not has_lowering(kind):
        return "it has no code generator for this operation"
    dtype = ELEMENTS[code].dtype
    if code in _FOR_WEIGHTS:
        is_taken = bool(find(LAYERS, kind)) or issubclass(kind, lookup.EmbeddingLookup)
    elif dtype in _COMPUTED or code in _QUANTIZED:
        is_taken = code not in (find(_DECLINED, kind) or ())
    else:
        is_move = find(MOVES, kind) and not issubclass(kind, padding.Padding | generation.Fill)
        is_taken = bool(is_move or kind in (indexing.Gather, Rfft2D)) and 0 < dtype.itemsize <= 8
    return None if is_taken else f"it does not run this operation on {code.name}"


def why_not(node: Node) -> str | None:
    """Why it cannot run a node, if there is a reason."""
    operands = node.reads if node.is_resolved else node.reads[:1]
    for code in dict.fromkeys(value.type.code for value in (*operands, *node.outputs)):
        if reason := why_not_type(node.kind, code):
            return reason
    if not node.is_resolved:
        return None
    if node.kind is fixed_point.Rescale:
        mantissa, shift = (value.data for value in node.reads[1:])
        if mantissa is None or shift is None or (mantissa < 0).any() or (abs(shift) > 31).any():
            return "its multiplier is not a constant that Android could have made"
    return _why_not_these_weights(node) or _why_not_these_sizes(node)


def _why_not_these_weights(node: Node) -> str | None:
    if not (find(LAYERS, node.kind) or node.kind is lookup.EmbeddingLookup) or not node.reads[1:]:
        return None
    data, weights = node.reads[1].data, node.reads[1].type
    if weights.code in _FOR_WEIGHTS and (data is None or weights.zero_point):
        return f"it takes {weights.code.name} only as a constant whose zero point is 0"
    if getattr(node.op, "input_quantization", None) and not weights.is_quantized:
        return "it quantises the input only for quantised weights"
    if isinstance(node.op, matmul.BatchMatmul) and weights.channels:
        columns = weights.rank - 1 - node.op.transpose_b
        if weights.channels.axis != columns:
            return "the scales of its weights do not run along the columns of the result"
    if weights.blocks and weights.blocks.size % 2:
        return "its blocks of weights have an odd length"
    return None


def _why_not_these_sizes(node: Node) -> str | None:
    op, types = node.op, [value.type for value in node.reads]
    if not any(value.type.size for value in node.outputs):
        return None
    if not all(each.size for each in types) and not isinstance(op, joining.Joining):
        return "its input is empty"
    if isinstance(op, convolution.Convolution | Pool):
        window = op.window(*types[:2])
        if any(max(axis.before, axis.after) > 2 * axis.size + _MAX_IDLE_PADDING for axis in window):
            return "its image is mostly padding, which it would have to go through"
    if isinstance(op, Rfft2D):
        height, width = op.fft_length
        if height > 1 or width < 2 or width.bit_count() > 1:
            return "it transforms only single rows whose length is a power of two"
    pieces = _pieces(node)
    if pieces > _MAX_PIECES:
        return f"it has {pieces} parts, more than {_MAX_PIECES}"
    if find(LAYERS, node.kind):
        images = math.prod(node.outputs[0].type.dims[: 1 if isinstance(op, WindowOp) else -2])
        if images > _MAX_IMAGES // pieces:
            return f"its batch of {images} is more than {_MAX_IMAGES // pieces}"
    return None


def _pieces(node: Node) -> int:
    if isinstance(node.op, convolution.TransposeConv2D):
        window = node.op.window(*(value.type for value in node.reads[:2]))
        by_tap = may_not_be_finite(node.reads[1])
        return math.prod(axis.taps if by_tap else min(axis.taps, axis.stride) for axis in window)
    if isinstance(node.op, convolution.GroupedConv2D) and node.reads[1].type.dims[3] > 1:
        return node.op.groups
    if isinstance(node.op, joining.Joining | joining.Splitting):
        return max(len(node.inputs), len(node.outputs))
    return 1
