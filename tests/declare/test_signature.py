"""The verdict on an operand list: its feature level, and the words that explain it."""

import numpy as np
import pytest

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.types import OperandType
from nnapi_py.declare.signature import need
from nnapi_py.ops import BY_NAME
from tests.support import type_of

FLOAT, HALF, INT, LONG = (type_of(dtype) for dtype in ("float32", "float16", "int32", "int64"))
FIVE_D = type_of(np.float32, (1,) * 5)
NUMBER, FLAG = OperandType(OperandCode.INT32), OperandType(OperandCode.BOOL)
COMPLEX = type_of(np.complex64)


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "level", "reason"),
    [
        ("ADD", [FLOAT, FLOAT, NUMBER], [FLOAT], 1, "earlier levels lack this operation"),
        ("ADD", [HALF, HALF, NUMBER], [HALF], 3, "TENSOR_FLOAT16"),
        ("ADD", [INT, INT, NUMBER], [INT], 4, "TENSOR_INT32"),
        ("ADD", [LONG, LONG, NUMBER], [LONG], BEYOND_NNAPI, "is TENSOR_INT64; expected"),
        ("DIV", [FLOAT, FLOAT, NUMBER], [FLOAT], 2, "earlier levels lack this operation"),
        ("DEPTH_TO_SPACE", [FLOAT, NUMBER], [FLOAT], 1, "earlier levels lack this operation"),
        ("DEPTH_TO_SPACE", [FLOAT, NUMBER, FLAG], [FLOAT], 3, "input 2"),
        ("RELU", [FIVE_D], [FIVE_D], BEYOND_NNAPI, "of rank 5; expected rank 1, 2, 3 or 4"),
        ("REAL", [COMPLEX], [FLOAT], BEYOND_NNAPI, "NNAPI has no such operation"),
    ],
)
def test_the_level_needed_comes_with_its_reason(name, inputs, outputs, level, reason):
    found = need(BY_NAME[name], inputs, outputs)
    assert found.level == level
    assert reason in found.reason


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "message"),
    [
        (
            "EMBEDDING_LOOKUP",
            [INT, FLOAT],
            [HALF],
            "output 0 (output) is TENSOR_FLOAT16; expected TENSOR_FLOAT32",
        ),
        (
            "RANDOM_MULTINOMIAL",
            [INT, NUMBER, INT],
            [INT],
            "input 0 (logits) is TENSOR_INT32; expected TENSOR_FLOAT32 or TENSOR_FLOAT16",
        ),
        (
            "HASHTABLE_LOOKUP",
            [INT, INT],
            [FLOAT],
            "the input count is 2; expected 3 (3 are: lookups, keys, values)",
        ),
        (
            "HASHTABLE_LOOKUP",
            [INT, INT, FLOAT],
            [FLOAT],
            "the output count is 1; expected 2 (2 are: output, hits)",
        ),
        (
            "REAL",
            [FLOAT],
            [FLOAT],
            "input 0 (input) is TENSOR_FLOAT32; expected TENSOR_COMPLEX64 or TENSOR_COMPLEX128",
        ),
    ],
)
def test_a_refusal_says_what_was_found_and_what_was_expected(name, inputs, outputs, message):
    with pytest.raises(BadDataError) as refusal:
        need(BY_NAME[name], inputs, outputs)
    assert str(refusal.value) == message
