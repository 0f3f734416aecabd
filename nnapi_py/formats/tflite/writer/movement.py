"""Writers of the operations that move elements about."""

from dataclasses import replace

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.shapes import extend_rank
from nnapi_py.formats.tflite.call import INDEX
from nnapi_py.formats.tflite.writer.elements import element_number
from nnapi_py.formats.tflite.writer.rows import by_row
from nnapi_py.formats.tflite.writer.step import PendingStep, SubgraphWriter, rank_of
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.generation import BroadcastArgs, Shape
from nnapi_py.ops.reshaping import Reshape


def copy_of(scope: SubgraphWriter, x: Operand) -> Operand:
    """Append an operator that copies a tensor, and return the copy."""
    step = PendingStep(scope, Reshape(shape=()), (x,), (x.type,))
    return step.emit("RESHAPE", [x, step.apply(Shape(), x, like=INDEX)])[0]


def quantized_as_output(step: PendingStep) -> PendingStep:
    """Give the first input the output's scale and zero point, and keep its stored integers."""
    x, *others = step.inputs
    if not x.type.is_quantized or x.type.quantization == step.output.quantization:
        return step
    return replace(step, inputs=(step.apply(Cast(), x, like=step.output), *others))


def with_rank_of_constants(step: PendingStep) -> PendingStep:
    """Give a lone computed input the axes that constants of one element would add to it.

    XNNPACK turns such steps between 8-bit tensors into a table, which keeps its input's shape.
    """
    tensors = [x for x in step.inputs if x.value is None]
    constants = [x.type for x in step.inputs if x.value is not None]
    if len(tensors) != 1 or not constants or any(x.size != 1 for x in constants):
        return step
    (x,), rank = tensors, max(x.rank for x in constants)
    if rank <= (1 if x.type.shape is None else len(x.type.shape)):
        return step
    if x.type.is_static:
        extended = step.apply(Reshape(shape=extend_rank(x.type.dims, rank)), x)
    else:
        own = step.apply(Shape(), x, like=INDEX)
        sizes = step.apply(BroadcastArgs(a=(), b=(1,) * rank), like=INDEX, a=own)
        (extended,) = step.emit("RESHAPE", [x, sizes], [x.type.with_shape(step.output.shape)])
    return replace(step, inputs=tuple(extended if each is x else each for each in step.inputs))


def strided_slice(step: PendingStep) -> list[Operand]:
    """Write STRIDED_SLICE. LiteRT takes the element of an axis that shrinks only going forward."""
    op = step.op
    has_known_entries = step.types[0].is_static and not step.computed
    if has_known_entries and (op.ellipsis_mask or op.new_axis_mask or op.end_is_offset):
        raise BadDataError("LiteRT's misreads some masks and offsets")  # so it is written plainly
    if not op.shrink_axis_mask or "strides" in step.computed:
        return by_row(step)
    strides = tuple(1 if op.shrink_axis_mask >> i & 1 else x for i, x in enumerate(op.strides))
    return by_row(replace(step, op=replace(op, strides=strides)))


def transpose(step: PendingStep) -> list[Operand]:
    """Write TRANSPOSE, with its axes spelled out."""
    if step.computed:
        return by_row(step)
    x = step.inputs[0]
    axes = step.op.order(len(step.op.axes or ()) or rank_of(x.type))
    (result,) = by_row(replace(step, op=replace(step.op, axes=axes)))
    step.scope.transpositions[result] = x, axes
    return [result]


def reverse(step: PendingStep) -> list[Operand]:
    """Write REVERSE one axis at a time, since LiteRT takes several only if they are neighbours."""
    if step.computed or len(step.op.axes) == 1:
        return by_row(step)
    x = step.inputs[0]
    for axis in step.op.axes:
        x = step.apply(replace(step.op, axes=(axis,)), x)
    return [x]


def batch_to_space(step: PendingStep) -> list[Operand]:
    """Write BATCH_TO_SPACE_ND, which in LiteRT always has crops."""
    op = step.op
    if op.crops is None:
        blocks = step.computed.get("block_shape") or constant(op.block_shape)
        op = replace(op, crops=((0, 0),) * blocks.type.size)
    return by_row(replace(step, op=op))


def pack(step: PendingStep) -> list[Operand]:
    """Write PACK."""
    return by_row(step, valuesCount=len(step.inputs))


def split_v(step: PendingStep) -> list[Operand]:
    """Write SPLIT_V."""
    return by_row(step, numSplits=len(step.outputs))


def shape(step: PendingStep) -> list[Operand]:
    """Write SHAPE."""
    options = {"outType": element_number(step.output)}
    return step.emit("SHAPE", step.inputs, table="ShapeOptions", options=options)
