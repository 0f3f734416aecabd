"""Readers of the operators that compute element by element, or along axes."""

from functools import reduce

from nnapi_py.core.codes import FuseCode
from nnapi_py.declare.dtypes import BOOL8, FLOATS, INT32, INTEGERS
from nnapi_py.formats.tflite.call import INDEX, REAL, Call
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.ir.builder import constant
from nnapi_py.ops.activation import Relu
from nnapi_py.ops.arithmetic import Add, FloorDiv, Maximum, Minimum, Mul, Sub
from nnapi_py.ops.combining import Combiner, SegmentReduce
from nnapi_py.ops.comparison import Select
from nnapi_py.ops.conversion import Cast, Dequantize
from nnapi_py.ops.generation import Shape
from nnapi_py.ops.normalization import InstanceNormalization
from nnapi_py.ops.rearrangement import Reverse
from nnapi_py.ops.reduction import Mean, ReduceAll, ReduceAny, ReduceMax, ReduceSum, TopkV2
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.slicing import StridedSlice
from nnapi_py.ops.suppression import NonMaxSuppression
from nnapi_py.ops.unary import Abs, Rsqrt, Sign

_SEGMENT_COMBINERS = {
    "SUM": Combiner.ADD,
    "PROD": Combiner.MUL,
    "MIN": Combiner.MIN,
    "MAX": Combiner.MAX,
}


def divide(call: Call, row: Row) -> None:
    """Read DIV."""
    if call.output.type.code not in INTEGERS:
        row.append(call)
        return
    # TensorFlow Lite rounds towards zero, and NNAPI down.
    magnitude = call.step(FloorDiv(), *[call.step(Abs(), x) for x in call.inputs])
    sign = call.step(Mul(), *[call.step(Sign(), x) for x in call.inputs])
    call.finish(Mul(**row.fields(call)), magnitude, sign)


def add_all(call: Call, row: Row) -> None:
    """Read ADD_N as a chain of ADDs."""
    first, *others = call.inputs
    partial = reduce(lambda total, x: call.step(Add(), total, x), others[:-1], first)
    call.finish(Add(), partial, *others[-1:])


def relu_0_to_1(call: Call, row: Row) -> None:
    """Read RELU_0_TO_1 as RELU and MINIMUM."""
    x = call.real(call.input(0))
    call.finish(Minimum(), call.step(Relu(), x, like=x.type), constant(1, x.type))


def dequantize(call: Call, row: Row) -> None:
    """Read DEQUANTIZE, which for a float is a CAST."""
    widens = call.input(0).type.code in FLOATS
    call.finish(Cast() if widens else Dequantize(), *call.inputs)


def select_rows(call: Call, row: Row) -> None:
    """In the first SELECT, a condition of rank 1 goes with the first axis and not the last."""
    condition, rank = call.input(0), len(call.dims(1))
    if len(call.dims(0)) == 1 < rank:
        column = Reshape(shape=(-1, *[1] * (rank - 1)))
        condition = call.step(column, condition, like=condition.type)
    call.finish(Select(), condition, *call.inputs[1:])


def reduction(call: Call, row: Row) -> None:
    """Read a sum, product, maximum or minimum, which of truth values is REDUCE_ANY or _ALL."""
    if call.output.type.code is BOOL8:
        row = row._replace(kind=ReduceAny if row.kind in (ReduceSum, ReduceMax) else ReduceAll)
    row.append(call)


def top_k(call: Call, row: Row) -> None:
    """Of equal elements TensorFlow Lite takes the first and NNAPI the last, so search backwards."""
    x, k = call.input(0), call.input(1)
    values, indexes = call.output, call.result(1)
    if x.type.is_static:
        last = constant([size - 1 for size in x.type.dims[-1:]])
    else:
        tail = StridedSlice(begin=(-1,), end=(0,), strides=(1,), end_mask=1)
        length = call.step(tail, call.step(Shape(), x, like=INDEX), like=INDEX)
        last = call.step(Sub(), length, constant([1]), like=INDEX)
    backwards = call.step(Reverse(axes=(len(call.dims(0)) - 1,)), x)
    from_end = call.temporary(INDEX)
    call.add(
        TopkV2,
        [backwards, call.indexes(1) if k.value is None else call.integer(1)],
        [values, from_end],
    )
    if indexes.type.code is INT32:
        call.add(Sub(), [last, from_end], [indexes])
    else:
        call.add(Cast(), [call.step(Sub(), last, from_end, like=INDEX)], [indexes])


def segment_sum(call: Call, row: Row) -> None:
    """Read SEGMENT_SUM, which has a segment for each id up to the greatest."""
    x, ids = call.input(0), call.indexes(1)
    greatest = call.step(ReduceMax(axes=(0,), keep_dims=True), ids, like=INDEX)
    last = call.step(Maximum(), greatest, constant([-1]), like=INDEX)
    count = call.step(Add(), last, constant([1]), like=INDEX)
    call.add(SegmentReduce(count=0), [x, ids], call.outputs, {"count": count})


def unsorted_segments(call: Call, row: Row) -> None:
    """Read UNSORTED_SEGMENT_SUM, _PROD, _MIN or _MAX."""
    row.append(call, combiner=_SEGMENT_COMBINERS[row.operator.rpartition("_")[2]])


def non_max_suppression(call: Call, row: Row) -> None:
    """Read NON_MAX_SUPPRESSION_V4, which is V5 without a sigma or scores."""
    outputs = [call.output, call.temporary(REAL), call.result(1)]
    call.add(NonMaxSuppression, [*call.inputs, constant(0, REAL)], outputs)


def instance_norm(call: Call, row: Row) -> None:
    """NNAPI's has one gamma and one beta, where Circle's has them for each channel."""
    x, gamma, beta = (call.real(call.input(position)) for position in range(3))
    normal = call.step(InstanceNormalization(epsilon=call.options["epsilon"]), x, like=REAL)
    activation = call.choice("fusedActivationFunction", FuseCode)
    call.finish(Add(activation=activation), call.step(Mul(), normal, gamma, like=REAL), beta)


def rms_norm(call: Call, row: Row) -> None:
    """Read RMS_NORM as its formula."""
    x, gamma = (call.real(call.input(position)) for position in range(2))
    mean = call.step(Mean(axes=(-1,), keep_dims=True), call.step(Mul(), x, x, like=REAL), like=REAL)
    floored = call.step(Add(), mean, constant(call.options["epsilon"], REAL), like=REAL)
    call.finish(
        Mul(), call.step(Mul(), x, call.step(Rsqrt(), floored, like=REAL), like=REAL), gamma
    )
