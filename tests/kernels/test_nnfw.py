"""nnfw's operations, from operand lists written out as its clients write them."""

import math

import numpy as np
import pytest

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.levels import LATEST
from nnapi_py.core.types import ELEMENTS
from nnapi_py.declare import signature
from nnapi_py.declare.resolution import Deferred
from nnapi_py.kernels.evaluation import Evaluator
from nnapi_py.ops import BY_NAME
from tests.support import tensor, type_of

FLOAT, INT, BYTE = type_of(np.float32), type_of(np.int32), type_of(np.uint8, None, 1)


def scalar(value, code=OperandCode.INT32):
    return tensor(value, ELEMENTS[code].dtype, code=code)


def ints(values):
    return tensor(values, np.int32)


def truths(values):
    return tensor(values, np.uint8, 1, 1)


def run(name, inputs, outputs):
    kind, types = BY_NAME[f"{name}_EX"], [x.type for x in inputs]
    assert signature.need(kind, types, outputs).level <= LATEST
    matched = signature.match(kind, types, outputs)
    return Evaluator(Deferred(kind=kind, signature=matched, android_rules=True), outputs)(inputs)


X = tensor([[1, -4, 9], [4, 0, -1]])
ROW = tensor([1, 0, 2])
ON, OFF = scalar(5, OperandCode.FLOAT32), scalar(-1, OperandCode.FLOAT32)

# The name, the inputs, the type of the one output, and its values.
CASES = [
    ("ABS", [X], FLOAT, [[1, 4, 9], [4, 0, 1]]),
    ("NEG", [X], FLOAT, [[-1, 4, -9], [-4, 0, 1]]),
    ("EXP", [ROW], FLOAT, [math.e, 1, math.e**2]),
    ("SQRT", [tensor([4, 0.25])], FLOAT, [2, 0.5]),
    ("RSQRT", [tensor([4, 0.25])], FLOAT, [0.5, 2]),
    ("SQUARED_DIFFERENCE", [X, ROW], FLOAT, [[0, 16, 49], [9, 0, 9]]),
    ("PRELU", [X, tensor([3, 0.5, 2])], FLOAT, [[1, -2, 9], [4, 0, -2]]),
    ("CAST", [tensor([200, 3], np.uint8, 0.5, 9)], INT, [200, 3]),
    ("CAST", [tensor([True, False], bool)], FLOAT, [1, 0]),
    ("EQUAL", [X, ROW], BYTE, [[1, 0, 0], [0, 1, 0]]),
    ("NOT_EQUAL", [X, ROW], type_of(bool), [[0, 1, 1], [1, 0, 1]]),
    ("GREATER_EQUAL", [X, ROW], type_of(np.uint8, None, 0.5, 9), [[1, 0, 1], [1, 1, 0]]),
    ("LESS", [X, ROW], INT, [[0, 1, 0], [0, 0, 1]]),
    ("LOGICAL_NOT", [truths([0, 1, 255])], BYTE, [1, 0, 0]),
    ("LOGICAL_AND", [truths([[0], [2]]), truths([0, 1])], BYTE, [[0, 0], [0, 1]]),
    ("LOGICAL_OR", [truths([[0], [2]]), truths([0, 1])], BYTE, [[0, 1], [1, 1]]),
    ("REDUCE_MAX", [X, ints([1]), scalar(1)], FLOAT, [[9], [4]]),
    ("REDUCE_MIN", [X, ints([0]), scalar(False, OperandCode.BOOL)], FLOAT, [1, -4, -1]),
    ("REDUCE_SUM", [X, ints([0, -1]), scalar(256)], FLOAT, [9]),
    ("REDUCE_SUM", [ints([[1, 2]]), ints([1]), ints([1])], INT, [[3]]),
    ("ARGMAX", [X, scalar(1)], INT, [2, 0]),
    ("GATHER", [X, scalar(1), ints([2, 0])], FLOAT, [[9, 1], [-1, 4]]),
    ("GATHER", [X, ints([2, 0]), scalar(1)], FLOAT, [[9, 1], [-1, 4]]),
    ("PACK", [ROW, tensor([7, 8, 9]), scalar(2), scalar(-1)], FLOAT, [[1, 7], [0, 8], [2, 9]]),
    ("ONE_HOT", [ints([2, 0]), scalar(3), ON, OFF, scalar(-1)], FLOAT, [[-1, -1, 5], [5, -1, -1]]),
    ("ONE_HOT", [ints([1]), ints([2]), ints([7]), ints([3]), scalar(0)], INT, [[3], [7]]),
]
CASES_WITH_TWO_OUTPUTS = [
    ("TOPK_V2", [X, scalar(2)], [FLOAT, INT], [[[9, 1], [4, 0]], [[2, 0], [0, 1]]]),
    ("SPLIT", [X, scalar(0), scalar(2)], [FLOAT, FLOAT], [[[1, -4, 9]], [[4, 0, -1]]]),
    ("UNPACK", [X, scalar(2), scalar(0)], [FLOAT, FLOAT], [[1, -4, 9], [4, 0, -1]]),
]


@pytest.mark.parametrize(("name", "inputs", "output", "expected"), CASES)
def test_one_output(name, inputs, output, expected):
    (result,) = run(name, inputs, [output])
    assert result.shape == np.shape(expected)
    np.testing.assert_allclose(result, expected, rtol=1e-6)


@pytest.mark.parametrize(("name", "inputs", "outputs", "expected"), CASES_WITH_TWO_OUTPUTS)
def test_two_outputs(name, inputs, outputs, expected):
    assert [result.tolist() for result in run(name, inputs, outputs)] == expected


def test_every_code_has_a_case_here_or_among_the_convolutions():
    tested = {f"{name}_EX" for name, *_ in CASES + CASES_WITH_TWO_OUTPUTS}
    codes = {code.name for code in OperationCode if code.name.endswith("_EX")}
    assert codes - tested == {"TRANSPOSE_CONV_EX"}


def test_pack_checks_its_count():
    with pytest.raises(OpFailedError, match="the count is 3; expected 2"):
        run("PACK", [ROW, ROW, scalar(3), scalar(0)], [FLOAT])
