"""Rules for the operators that move elements about, or make tensors from parameters."""

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.slots import FLOAT16, FLOAT32, INT32, INTEGERS
from nnapi_py.formats.tflite.call import INDEX, Call, Rule, same
from nnapi_py.ir.builder import constant, value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.blocks import (
    BatchToSpaceNd,
    DepthBlocks,
    DepthToSpace,
    SpaceToBatchNd,
    SpaceToDepth,
)
from nnapi_py.ops.generation import Fill, Range, Shape
from nnapi_py.ops.indexing import Gather, GatherNd, OneHot, ScatterNd, Where
from nnapi_py.ops.joining import Concatenation, Pack, Split, SplitV, Unpack
from nnapi_py.ops.padding import MirrorPad, Pad, PadV2
from nnapi_py.ops.rearrangement import BroadcastTo, Reverse, Tile, Transpose
from nnapi_py.ops.reshaping import ExpandDims, Reshape, Squeeze
from nnapi_py.ops.slicing import Slice, StridedSlice

_SCALAR_OF = {FLOAT32: OperandCode.FLOAT32, FLOAT16: OperandCode.FLOAT16}


def _by_vectors(kind: type[Op], count: int = 1) -> Rule:
    """The rule where a tensor is followed by `count` vectors of sizes or axes, as in NNAPI."""
    return lambda call: call.finish(kind, call.input(0), *map(call.indexes, range(1, 1 + count)))


def _scalar(call: Call, position: int) -> Operand:
    """A constant tensor of one element, as the scalar that NNAPI has in its place."""
    code = _SCALAR_OF.get(call.input(position).type.code, OperandCode.INT32)
    if code is OperandCode.INT32:
        return constant(call.integer(position), OperandType(code))
    return constant(call.number(position), OperandType(code))


def _axis_from_front(call: Call, new_axes: int = 0) -> int:
    """Android takes no negative axis where it joins tensors."""
    axis: int = call.options["axis"]
    shape = call.input(0).type.shape
    return axis + len(shape) + new_axes if shape is not None and axis < 0 else axis


def _reshape(call: Call) -> None:
    given = call.optional(1)
    if given and given.type.code in INTEGERS and (given.value is None or given.type.rank == 1):
        shape = call.indexes(1)
    else:
        sizes = call.options["newShape"] or ()
        shape = constant(() if sizes == (0,) else sizes)  # how early converters wrote a scalar
    call.finish(Reshape, call.input(0), shape)


def _strided_slice(call: Call) -> None:
    begin, end, strides = map(call.indexes, (1, 2, 3))
    if call.options["offset"]:
        end = call.step(Add(), begin, end, like=INDEX)
    masks = [call.options[name] for name in ("beginMask", "endMask", "shrinkAxisMask")]
    rare = [call.options[name] for name in ("ellipsisMask", "newAxisMask")]
    call.finish(StridedSlice, call.input(0), begin, end, strides, *masks, *rare * any(rare))


def _pad(call: Call) -> None:
    if call.optional(2) is None:
        call.finish(Pad, call.input(0), call.indexes(1))
    else:
        call.finish(PadV2, call.input(0), call.indexes(1), _scalar(call, 2))


def _batch_to_space(call: Call) -> None:
    crops = call.indexes(2)
    amounts = value_of(crops)
    cropping = (False, crops) if amounts is None or amounts.any() else ()
    call.finish(BatchToSpaceNd, call.input(0), call.indexes(1), *cropping)


def _depth_blocks(kind: type[DepthBlocks]) -> Rule:
    return lambda call: call.finish(kind(block_size=call.options["blockSize"]), *call.inputs)


def _gather(call: Call) -> None:
    op = Gather(axis=call.options["axis"], batch_dims=call.options["batchDims"])
    call.finish(op, call.input(0), call.indexes(1))


def _one_hot(call: Call) -> None:
    on, off = call.input(2), call.input(3)
    call.finish(OneHot, call.input(0), call.integer(1), on, off, call.options["axis"])


def _fill(call: Call) -> None:
    value = call.input(1)
    if value.value is not None and value.type.code in (*_SCALAR_OF, INT32):
        call.finish(Fill, call.indexes(0), _scalar(call, 1))
    else:
        call.finish(BroadcastTo, value, call.indexes(0))


def _zeros_like(call: Call) -> None:
    zero = constant(call.output.type.zero_point, call.output.type)
    call.finish(BroadcastTo, zero, call.step(Shape(), *call.inputs, like=INDEX))


def _rank(call: Call) -> None:
    call.finish(Reshape(shape=()), call.step(Shape(), call.step(Shape(), *call.inputs)))


def _densify(call: Call) -> None:
    """Sparse constants are expanded as they are read."""
    if call.input(0).value is None:
        raise BadDataError("input 0 is computed; expected a sparse constant")
    call.scope.assign(call.operator.outputs[0], call.input(0))


RULES: dict[str, Rule] = {
    "RESHAPE": _reshape,
    "SQUEEZE": lambda call: call.finish(
        Squeeze(axes=call.options["squeezeDims"] or None), *call.inputs
    ),
    "EXPAND_DIMS": lambda call: call.finish(ExpandDims(axis=call.integer(1)), call.input(0)),
    "TRANSPOSE": _by_vectors(Transpose),
    "REVERSE_V2": _by_vectors(Reverse),
    "TILE": _by_vectors(Tile),
    "BROADCAST_TO": _by_vectors(BroadcastTo),
    "SLICE": _by_vectors(Slice, 2),
    "STRIDED_SLICE": _strided_slice,
    "PAD": _pad,
    "PADV2": _pad,
    "MIRROR_PAD": lambda call: call.finish(
        MirrorPad, call.input(0), call.indexes(1), call.options["mode"]
    ),
    "SPACE_TO_BATCH_ND": _by_vectors(SpaceToBatchNd, 2),
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "SPACE_TO_DEPTH": _depth_blocks(SpaceToDepth),
    "DEPTH_TO_SPACE": _depth_blocks(DepthToSpace),
    "CONCATENATION": lambda call: call.finish(
        Concatenation(axis=_axis_from_front(call)), *call.inputs
    ),
    "PACK": lambda call: call.finish(Pack(axis=_axis_from_front(call, new_axes=1)), *call.inputs),
    "UNPACK": lambda call: call.finish(
        Unpack(axis=call.options["axis"], count=len(call.outputs)), *call.inputs
    ),
    "SPLIT": lambda call: call.finish(
        Split(axis=call.integer(0), count=len(call.outputs)), call.input(1)
    ),
    "SPLIT_V": lambda call: call.finish(SplitV, call.input(0), call.indexes(1), call.integer(2)),
    "GATHER": _gather,
    "GATHER_ND": same(GatherNd()),
    "SCATTER_ND": same(ScatterNd),
    "ONE_HOT": _one_hot,
    "WHERE": same(Where()),
    "FILL": _fill,
    "ZEROS_LIKE": _zeros_like,
    "RANGE": same(Range),
    "SHAPE": same(Shape()),
    "RANK": _rank,
    "DENSIFY": _densify,
}
