"""What is checked between an operand list and the kernel."""

import numpy as np
import pytest

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.declare import signature
from nnapi_py.declare.resolution import Deferred
from nnapi_py.kernels.evaluation import Evaluator
from nnapi_py.ops import BY_NAME
from tests.support import tensor, type_of

FLOAT, INT = type_of(np.float32), type_of(np.int32)
ROW = tensor([[1, 2, 3]])


def number(value):
    return tensor(value, np.int32, code=OperandCode.INT32)


def run(name, inputs, output, *, omit=None, android_rules=True):
    matched = signature.match(BY_NAME[name], [x.type for x in inputs], [output])
    deferred = Deferred(kind=BY_NAME[name], signature=matched, android_rules=android_rules)
    given = [None if position == omit else x for position, x in enumerate(inputs)]
    return Evaluator(deferred, [output])(given)[0]


def test_an_unknown_size_is_filled_in():
    total = run("ADD", [ROW, ROW, number(0)], FLOAT.with_shape((1, None)))
    assert total.tolist() == [[2, 4, 6]]


def test_a_declared_shape_must_be_the_computed_one():
    with pytest.raises(OpFailedError, match=r"declared as \[2, \?\] but computes to \[1, 3\]"):
        run("ADD", [ROW, ROW, number(0)], FLOAT.with_shape((2, None)))


def test_a_parameter_outside_its_enumeration_lists_the_choices():
    with pytest.raises(OpFailedError, match=r"input 2 \(activation\) is 9; expected 0 \(NONE\), 1"):
        run("ADD", [ROW, ROW, number(9)], FLOAT)


def test_a_required_tensor_cannot_be_omitted():
    with pytest.raises(OpFailedError, match=r"input 1 \(.+\) is omitted; it is required"):
        run("ADD", [ROW, ROW, number(0)], FLOAT, omit=1)


def test_a_result_too_large_is_refused_before_it_is_allocated():
    with pytest.raises(OpFailedError, match="a tensor holds 4294967295 bytes at most"):
        run("RANDOM_MULTINOMIAL", [ROW, number(2**30), tensor([1, 2], np.int32)], INT)


def test_only_androids_rules_refuse_an_empty_tensor():
    inputs = [tensor([], np.int32), ROW]
    assert run("EMBEDDING_LOOKUP", inputs, FLOAT, android_rules=False).shape == (0, 3)
    with pytest.raises(OpFailedError, match="expected at least one element"):
        run("EMBEDDING_LOOKUP", inputs, FLOAT)
