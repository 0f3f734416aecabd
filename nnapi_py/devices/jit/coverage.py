"""What the JIT can run. Asking this loads neither the code generator nor LLVM."""

import math

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.text import one_of
from nnapi_py.core.types import ELEMENTS
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.dtypes import (
    BOOL8,
    COMPLEX128,
    FLOAT32,
    INT32,
    PER_CHANNEL,
    QUANT8_SYMM,
    QUANT8S,
)
from nnapi_py.declare.op import BY_NAME
from nnapi_py.ir.graph import Node
from nnapi_py.ops import (
    Op,
    activation,
    arithmetic,
    blocks,
    comparison,
    conversion,
    convolution,
    joining,
    matmul,
    normalization,
    padding,
    pooling,
    rearrangement,
    reduction,
    resize,
    softmax,
    unary,
)
from nnapi_py.ops.indexing import Gather
from nnapi_py.ops.lookup import EmbeddingLookup
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.ops.slicing import Slicing
from nnapi_py.ops.window import WindowOp

_REALS = frozenset({FLOAT32, *QUANT8S})
_ANY = frozenset(code for code, each in ELEMENTS.items() if each.is_tensor) - {
    OperandCode.EXTENSION,
    *WEIGHT_FORMATS,
    COMPLEX128,
}
# Indexes and counts pass through float32.
_MAX_EXACT = 1 << 24
# Each is a stage with kernels of its own, which take time to generate.
_MAX_PIECES = 256
# Each has calls of its own, which take time to list.
_MAX_IMAGES = 1 << 16
_MAX_IDLE_PADDING = 64

_FAMILIES: dict[frozenset[OperandCode], tuple[type[Op], ...]] = {
    _REALS: (
        *(convolution.Convolution, convolution.TransposeConv2D),
        *(matmul.FullyConnected, matmul.BatchMatmul, pooling.Pool, reduction.ReduceProd),
        *(arithmetic.Arithmetic, arithmetic.Extremum, arithmetic.SquaredDifference),
        *(unary.Abs, unary.Neg, unary.Square, unary.Sqrt, unary.Rsqrt, unary.Exp, unary.Log),
        *(unary.Floor, unary.Ceil, activation.ClassicActivation, activation.HardSwish),
        *(activation.Elu, activation.LeakyRelu, activation.Gelu, activation.Prelu),
        *(reduction.Mean, reduction.ReduceSum, reduction.ReduceMax, reduction.ReduceMin),
        *(reduction.ArgExtremum, softmax.Distribution, resize.Resize, padding.Padding),
        *(normalization.L2Normalization, normalization.InstanceNormalization, conversion.Quantize),
        *(blocks.BatchBlocks, arithmetic.Pow, comparison.Comparison, unary.Sin, unary.Cos),
    ),
    _REALS | {QUANT8_SYMM, PER_CHANNEL}: (conversion.Dequantize,),
    _REALS | {INT32, BOOL8}: (conversion.Cast,),
    frozenset({BOOL8}): (
        *(comparison.LogicalAnd, comparison.LogicalOr, comparison.LogicalNot, comparison.Select),
        *(reduction.ReduceAll, reduction.ReduceAny),
    ),
    frozenset({INT32}): (EmbeddingLookup,),
    _ANY: (
        *(Reshaping, Slicing, Gather, joining.Joining, joining.Splitting, blocks.DepthBlocks),
        *(rearrangement.Transpose, rearrangement.Reverse, rearrangement.ChannelShuffle),
        *(rearrangement.Tile, rearrangement.BroadcastTo),
    ),
}
# Where the first input's type does not settle it, the types that the result may have.
_RESULTS = {
    conversion.Cast: frozenset({FLOAT32}),
    conversion.Conversion: _REALS,
    comparison.Select: _REALS,
    comparison.Comparison: frozenset({BOOL8}),
}
# The types of the first input with which each operation runs.
COVERAGE = {
    kind: codes
    for codes, bases in _FAMILIES.items()
    for kind in BY_NAME.values()
    if issubclass(kind, bases)
}


def why_not(node: Node) -> str | None:
    """The reason why the JIT cannot run a node, if there is one."""
    codes = COVERAGE.get(node.kind)
    if codes is None:
        return "it has no code generator for this operation"
    data = next((value for value in node.reads if value.type.is_tensor), None)
    results = next((each for base, each in _RESULTS.items() if issubclass(node.kind, base)), None)
    if results and (code := node.outputs[0].type.code) not in results:
        return f"it gives no {code.name} from this operation"
    if data is None or data.type.code not in codes:
        return f"it runs this operation on {one_of(sorted(code.name for code in codes))}"
    return _why_not_these_operands(node) if node.is_resolved else None


def _why_not_these_operands(node: Node) -> str | None:
    op, (x, *others) = node.op, node.reads
    if not x.type.size and any(value.type.size for value in node.outputs):
        return None if isinstance(op, joining.Joining) else "its input is empty"
    is_layer = op.multiply_adds([value.type for value in node.reads], node.outputs[0].type) > 0
    is_hybrid = is_layer and others[0].type.is_quantized > x.type.is_quantized
    if is_hybrid and any(value.data is None for value in others):
        return "its weights are quantised, but they or its bias are not constant"
    if isinstance(op, Gather) and op.batch_dims:
        return "it gathers with batch dimensions"
    if isinstance(op, EmbeddingLookup) and not 0 < others[0].type.dims[0] <= _MAX_EXACT:
        return f"its table is empty, or longer than {_MAX_EXACT}"
    if isinstance(op, Gather | reduction.ArgExtremum) and x.type.dims[op.axis] > _MAX_EXACT:
        return f"its axis is longer than {_MAX_EXACT}"
    if isinstance(op, convolution.Convolution | pooling.Pool):
        window = op.window(x.type, *(value.type for value in others[:1]))
        if any(max(axis.before, axis.after) > 2 * axis.size + _MAX_IDLE_PADDING for axis in window):
            return "its image is mostly padding, which it would have to go through"
    pieces = _pieces(node)
    if pieces > _MAX_PIECES:
        return f"it has {pieces} parts, more than {_MAX_PIECES}"
    if is_layer or isinstance(op, pooling.Pool):
        images = math.prod(node.outputs[0].type.dims[: 1 if isinstance(op, WindowOp) else -2])
        if images > _MAX_IMAGES // pieces:
            return f"its batch of {images} is more than {_MAX_IMAGES // pieces}"
    return None


def _pieces(node: Node) -> int:
    if isinstance(node.op, convolution.TransposeConv2D):
        window = node.op.window(*(value.type for value in node.reads[:2]))
        return math.prod(min(axis.taps, axis.stride) for axis in window)
    if isinstance(node.op, convolution.GroupedConv2D) and node.reads[1].type.dims[3] > 1:
        return node.op.groups
    if isinstance(node.op, joining.Joining | joining.Splitting):
        return max(len(node.inputs), len(node.outputs))
    return 1
