"""Readers of the operators that move elements about, or make tensors from parameters."""

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import FLOAT16, FLOAT32, INT32, INTEGERS
from nnapi_py.formats.tflite.call import INDEX, Call
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.ir.builder import constant, value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Sub
from nnapi_py.ops.blocks import BatchToSpaceNd
from nnapi_py.ops.generation import Fill, Shape
from nnapi_py.ops.indexing import Gather
from nnapi_py.ops.joining import Pack
from nnapi_py.ops.padding import InteriorPad, Pad, PadV2
from nnapi_py.ops.rearrangement import BroadcastTo
from nnapi_py.ops.reshaping import Reshape

_SCALAR_OF = {FLOAT32: OperandCode.FLOAT32, FLOAT16: OperandCode.FLOAT16}
# The tensors whose every element fits a scalar operand.
_SCALAR_DTYPES = ("float32", "float16", "int32", "int16", "uint16", "int8", "uint8")


def _scalar(call: Call, position: int) -> Operand:
    """A constant tensor of one element, as the scalar that NNAPI has in its place."""
    code = _SCALAR_OF.get(call.input(position).type.code, OperandCode.INT32)
    if code is OperandCode.INT32:
        return constant(call.integer(position), OperandType(code))
    return constant(call.number(position), OperandType(code))


def join(call: Call, row: Row) -> None:
    """Read CONCATENATION or PACK."""
    # Android takes no negative axis here.
    axis, shape = call.options["axis"], call.input(0).type.shape
    if shape is not None and axis < 0:
        axis += len(shape) + (row.kind is Pack)
    row.append(call, axis=axis)


def split(call: Call, row: Row) -> None:
    """Read SPLIT or UNPACK, with a part for each output."""
    row.append(call, count=len(call.outputs))


def reshape(call: Call, row: Row) -> None:
    """Read RESHAPE, whose shape is an input or else an option."""
    given = call.optional(1)
    if given and given.type.code in INTEGERS and (given.value is None or given.type.rank == 1):
        shape = call.indexes(1)
    else:
        sizes = call.options["newShape"] or ()
        shape = constant(() if sizes == (0,) else sizes)  # how early converters wrote a scalar
    call.finish(Reshape, call.input(0), shape)


def pad(call: Call, row: Row) -> None:
    """Read PAD or PADV2. Either may have a value."""
    if call.optional(2) is None:
        call.finish(Pad, call.input(0), call.indexes(1))
    elif call.input(2).value is not None and call.output.type.dtype in _SCALAR_DTYPES:
        call.finish(PadV2, call.input(0), call.indexes(1), _scalar(call, 2))
    else:
        paddings = call.indexes(1)
        before, after = (
            call.step(Gather(axis=1), paddings, constant(side), like=INDEX) for side in (0, 1)
        )
        between = call.step(Sub(), before, before, like=INDEX)
        call.finish(InteriorPad, call.input(0), call.input(2), before, after, between)


def dilate(call: Call, row: Row) -> None:
    """Read DILATE, as padding between the elements."""
    dilations = call.indexes(1)
    between = call.step(Sub(), dilations, constant([1]), like=INDEX)
    edge = call.step(Sub(), dilations, dilations, like=INDEX)
    call.finish(InteriorPad, call.input(0), call.input(2), edge, edge, between)


def batch_to_space(call: Call, row: Row) -> None:
    """Read BATCH_TO_SPACE_ND, in NNAPI's own form if it crops nothing."""
    crops = call.indexes(2)
    amounts = value_of(crops)
    cropping = (False, crops) if amounts is None or amounts.any() else ()
    call.finish(BatchToSpaceNd, call.input(0), call.indexes(1), *cropping)


def gather(call: Call, row: Row) -> None:
    """Read GATHER or GATHER_ND, with its indices narrowed to 32 bits."""
    call.finish(row.op(call), call.input(0), call.indexes(1))


def fill(call: Call, row: Row) -> None:
    """Read FILL, as BROADCAST_TO if NNAPI's cannot hold the value."""
    value = call.input(1)
    if value.value is not None and value.type.code in (*_SCALAR_OF, INT32):
        call.finish(Fill, call.indexes(0), _scalar(call, 1))
    else:
        call.finish(BroadcastTo, value, call.indexes(0))


def zeros_like(call: Call, row: Row) -> None:
    """Read ZEROS_LIKE as a broadcast zero."""
    zero = constant(call.output.type.zero_point, call.output.type)
    call.finish(BroadcastTo, zero, call.step(Shape(), *call.inputs, like=INDEX))


def rank(call: Call, row: Row) -> None:
    """Read RANK, which here gives a tensor and not a scalar."""
    call.finish(Reshape(shape=()), call.step(Shape(), call.step(Shape(), *call.inputs)))


def densify(call: Call, row: Row) -> None:
    """Sparse constants are expanded as they are read."""
    if call.input(0).value is None:
        raise BadDataError("input 0 is computed; expected a sparse constant")
    call.scope.assign(call.operator.outputs[0], call.input(0))
