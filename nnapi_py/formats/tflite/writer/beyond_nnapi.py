"""Writers of operations that only a loaded file has."""

from dataclasses import replace

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import INT64
from nnapi_py.formats.tflite.call import INDEX
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.writer.elements import element_number
from nnapi_py.formats.tflite.writer.records import OperatorRecord, SubgraphRecord
from nnapi_py.formats.tflite.writer.rows import by_row, parameter, row_of
from nnapi_py.formats.tflite.writer.step import PendingStep, rank_of
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.combining import Combiner
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.joining import Pack
from nnapi_py.ops.reshaping import ExpandDims

# For each combiner: its name in UNSORTED_SEGMENT_, its ReduceWindowFunction, and its operator.
_COMBINERS = {
    Combiner.ADD: ("SUM", 1, "STABLEHLO_ADD"),
    Combiner.MUL: ("PROD", 2, "STABLEHLO_MULTIPLY"),
    Combiner.MIN: ("MIN", 3, "STABLEHLO_MINIMUM"),
    Combiner.MAX: ("MAX", 4, "STABLEHLO_MAXIMUM"),
}
_REQUANTIZED = {("int32", "int8"), ("int32", "int16"), ("int16", "int32")}


def wrapping_cast(step: PendingStep) -> list[Operand]:
    """Write WRAPPING_CAST, which is LiteRT's CAST."""
    return step.emit("CAST", step.inputs)


def bitcast(step: PendingStep) -> list[Operand]:
    """Write BITCAST, whose result's type tells its item size."""
    return step.emit("BITCAST", step.inputs)


def as_scalar(step: PendingStep) -> list[Operand]:
    """Write AS_SCALAR. In a file, a scalar is a tensor of rank 0."""
    return step.emit("RESHAPE", [step.apply(Cast(), step.inputs[0], like=INDEX), constant(())])


def requantize(step: PendingStep) -> list[Operand]:
    """Write REQUANTIZE as a QUANTIZE between tensors that have its scales and zero points."""
    step.require_constant()
    op, x = step.op, step.inputs[0]
    if (x.type.dtype.name, step.output.dtype.name) not in _REQUANTIZED:
        raise BadDataError(f"LiteRT does not requantise {x.type.dtype} to {step.output.dtype}")
    source = replace(x.type, scale=op.input_scale, zero_point=op.input_zero_point)
    target = replace(step.output, scale=op.output_scale, zero_point=op.output_zero_point)
    (result,) = step.emit("QUANTIZE", step.emit("CAST", [x], [source]), [target])
    return [step.apply(Cast(), result, like=step.output)]


def interior_pad(step: PendingStep) -> list[Operand]:
    """Write STABLEHLO_PAD, or DILATE and PADV2 if the model computes the amounts."""
    if not step.computed:
        return by_row(step)
    (x, value), row, spread = step.inputs, row_of(step.op), step.output.with_shape(None)
    before, after, between = (
        step.apply(Cast(), parameter(step, row, field), like=INDEX)
        for field in ("before", "after", "between")
    )
    (x,) = step.emit("DILATE", [x, step.apply(Add(), between, constant([1])), value], [spread])
    return step.emit("PADV2", [x, step.apply(Pack(axis=1), before, after), value])


def unique(step: PendingStep) -> list[Operand]:
    """Write UNIQUE."""
    options = {"idxOutType": element_number(step.outputs[1])}
    return step.emit("UNIQUE", step.inputs, table="UniqueOptions", options=options)


def segment_reduce(step: PendingStep) -> list[Operand]:
    """Write SEGMENT_REDUCE as the operator of its combiner."""
    row = OPERATORS[f"UNSORTED_SEGMENT_{_COMBINERS[step.op.combiner][0]}"]
    return by_row(step, row, spoken_for=["combiner"])


def reduce_window(step: PendingStep) -> list[Operand]:
    """Write REDUCE_WINDOW, whose lists are int64."""
    row, wide = row_of(step.op), OperandType(INT64, None)
    lists = (step.apply(Cast(), parameter(step, row, x), like=wide) for x in row.inputs[2:])
    options = {"reduceFunction": _COMBINERS[step.op.combiner][1]}
    return step.emit(row.operator, [*step.inputs, *lists], table=row.options.table, options=options)


def _with_vector_axis(step: PendingStep) -> PendingStep:
    """Give the indices a last axis if it is only implied, since LiteRT would read past them."""
    x, indices, *others = step.inputs
    if step.op.vector_axis == rank_of(indices.type):
        indices = step.apply(ExpandDims(axis=step.op.vector_axis), indices)
    return replace(step, inputs=(x, indices, *others))


def gather_slices(step: PendingStep) -> list[Operand]:
    """Write STABLEHLO_GATHER."""
    return by_row(_with_vector_axis(step))


def scatter_slices(step: PendingStep) -> list[Operand]:
    """Write STABLEHLO_SCATTER, whose combiner is a subgraph."""
    step = _with_vector_axis(step)
    old, new, result = (Operand(step.output.with_shape(())) for _ in range(3))
    body = SubgraphRecord("", [old, new], [new], [])
    if step.op.combiner is not Combiner.REPLACE:
        body.operators.append(OperatorRecord(_COMBINERS[step.op.combiner][2], [old, new], [result]))
        body.outputs = [result]
    return by_row(step, spoken_for=["combiner"], updateComputationSubgraphIndex=body)


def random_stream(step: PendingStep) -> list[Operand]:
    """Write an operator that draws random numbers. LiteRT keeps its place in the stream itself."""
    *tensors, position = step.inputs
    if position.value is None and position not in step.scope.states:
        raise BadDataError("its place in the stream is a tensor of the model, which LiteRT hides")
    row, (seed, seed2) = row_of(step.op), step.op.seeds
    results = step.emit(
        row.operator,
        [*tensors, parameter(step, row, row.inputs[-1])],
        step.outputs[:1],
        table=row.options.table,
        options={"seed": seed, "seed2": seed2},
    )
    return [*results, position]


def random_bits(step: PendingStep) -> list[Operand]:
    """Write STABLEHLO_RNG_BIT_GENERATOR, whose shape only its result tells."""
    return by_row(step, spoken_for=["shape"])
