"""Rules for the operators that compute element by element, or along axes."""

from functools import reduce

from nnapi_py.declare.slots import FLOAT16, INTEGERS
from nnapi_py.formats.tflite.call import INDEX, Call, Rule, same
from nnapi_py.ir.builder import constant
from nnapi_py.ops import BY_NAME, Op
from nnapi_py.ops.activation import Gelu, LeakyRelu, Relu, Relu1
from nnapi_py.ops.arithmetic import Add, Arithmetic, Div, FloorDiv, Minimum, Mul, Sub
from nnapi_py.ops.comparison import Select
from nnapi_py.ops.conversion import Cast, Dequantize
from nnapi_py.ops.generation import Shape
from nnapi_py.ops.rearrangement import Reverse
from nnapi_py.ops.reduction import Argmax, Argmin, Cumsum, Mean, ReduceSum, TopkV2
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.slicing import StridedSlice
from nnapi_py.ops.softmax import Softmax
from nnapi_py.ops.spectral import Rfft2D
from nnapi_py.ops.unary import Abs, Sign

# These have the name of one of our operations, and no options.
_NAMESAKES = """
    ABS ATAN2 CAST CEIL COMPLEX_ABS COS ELU EQUAL EXP FLOOR FLOOR_DIV FLOOR_MOD GREATER
    GREATER_EQUAL HARD_SWISH IMAG LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC
    LOG_SOFTMAX MAXIMUM MINIMUM NEG NOT_EQUAL POW PRELU QUANTIZE REAL RELU RELU6 ROUND RSQRT SIGN
    SIN SQRT SQUARE SQUARED_DIFFERENCE TANH
"""
_REDUCTIONS = "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD"


def _arithmetic(kind: type[Arithmetic]) -> Rule:
    return lambda call: call.finish(kind(activation=call.activation), *call.inputs)


def _divide(call: Call) -> None:
    if call.output.type.code not in INTEGERS:
        call.finish(Div(activation=call.activation), *call.inputs)
        return
    # TensorFlow Lite rounds towards zero, and NNAPI down.
    magnitude = call.step(FloorDiv(), *[call.step(Abs(), x) for x in call.inputs])
    sign = call.step(Mul(), *[call.step(Sign(), x) for x in call.inputs])
    call.finish(Mul(activation=call.activation), magnitude, sign)


def _add_all(call: Call) -> None:
    first, *others = call.inputs
    partial = reduce(lambda total, x: call.step(Add(), total, x), others[:-1], first)
    call.finish(Add(), partial, *others[-1:])


def _relu_0_to_1(call: Call) -> None:
    x = call.real(call.input(0))
    call.finish(Minimum(), call.step(Relu(), x, like=x.type), constant(1, x.type))


def _dequantize(call: Call) -> None:
    widens = call.input(0).type.code is FLOAT16
    call.finish(Cast() if widens else Dequantize(), *call.inputs)


def _select_rows(call: Call) -> None:
    """In the first SELECT, a condition of rank 1 goes with the first axis and not the last."""
    condition, rank = call.input(0), len(call.dims(1))
    if len(call.dims(0)) == 1 < rank:
        column = Reshape(shape=(-1, *[1] * (rank - 1)))
        condition = call.step(column, condition, like=condition.type)
    call.finish(Select(), condition, *call.inputs[1:])


def _reduction(kind: type[Op]) -> Rule:
    flag = int if kind is Mean else bool
    return lambda call: call.finish(
        kind, call.input(0), call.indexes(1), flag(call.options["keepDims"])
    )


def _search(kind: type[Argmax | Argmin]) -> Rule:
    return lambda call: call.finish(kind(axis=call.integer(1)), call.input(0))


def _cumsum(call: Call) -> None:
    exclusive, reverse = call.options["exclusive"], call.options["reverse"]
    call.finish(Cumsum(axis=call.integer(1), exclusive=exclusive, reverse=reverse), call.input(0))


def _top_k(call: Call) -> None:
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
    call.add(TopkV2, [backwards, k if k.value is None else call.integer(1)], [values, from_end])
    call.add(Sub(), [last, from_end], [indexes])


RULES: dict[str, Rule] = {
    **{name: same(BY_NAME[name]()) for name in _NAMESAKES.split()},
    **{name: _reduction(BY_NAME[name]) for name in _REDUCTIONS.split()},
    "ADD": _arithmetic(Add),
    "SUB": _arithmetic(Sub),
    "MUL": _arithmetic(Mul),
    "DIV": _divide,
    "ADD_N": _add_all,
    "RELU_N1_TO_1": same(Relu1()),
    "RELU_0_TO_1": _relu_0_to_1,
    "LEAKY_RELU": lambda call: call.finish(LeakyRelu(alpha=call.options["alpha"]), *call.inputs),
    "GELU": lambda call: call.finish(Gelu(approximate=call.options["approximate"]), *call.inputs),
    "SOFTMAX": lambda call: call.finish(Softmax(beta=call.options["beta"]), *call.inputs),
    "DEQUANTIZE": _dequantize,
    "SELECT": _select_rows,
    "SELECT_V2": same(Select()),
    "SUM": _reduction(ReduceSum),
    "ARG_MAX": _search(Argmax),
    "ARG_MIN": _search(Argmin),
    "CUMSUM": _cumsum,
    "TOPK_V2": _top_k,
    "RFFT2D": same(Rfft2D),
}
