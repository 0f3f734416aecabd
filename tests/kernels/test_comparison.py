import operator

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops import comparison
from nnapi_py.ops.comparison import Select
from tests.kernels.plain_elements import assert_same, by_element, counting
from tests.support import run_op, tensor, type_of

COMPARISONS = {
    comparison.Equal: operator.eq,
    comparison.NotEqual: operator.ne,
    comparison.Greater: operator.gt,
    comparison.GreaterEqual: operator.ge,
    comparison.Less: operator.lt,
    comparison.LessEqual: operator.le,
}
TRUTHS = tensor([False, True], bool)


@pytest.mark.parametrize("kind", COMPARISONS)
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (np.float32, [-1, 0, 2.5, np.nan]),
        (np.float16, [-1, 0, 2.5]),
        (np.int32, [-1, 2**24, 2**24 + 1]),
        (bool, [False, True]),
    ],
)
def test_comparisons_of_all_pairs(kind, dtype, values):
    a, b = tensor(np.reshape(values, (-1, 1)), dtype), tensor(values, dtype)
    assert_same(run_op(kind(), a, b), by_element(COMPARISONS[kind], a.data, b.data))


def test_quantized_tensors_compare_as_real_numbers():
    a, b = tensor([11, 12, 13], np.uint8, 0.5, 10), tensor([4], np.uint8, 0.25)
    assert_same(run_op(comparison.Equal(), a, b), [False, True, False])
    assert_same(run_op(comparison.Greater(), a, b), [False, False, True])


def test_truth_tables():
    column = tensor([[False], [True]], bool)
    assert_same(run_op(comparison.LogicalAnd(), column, TRUTHS), [[0, 0], [0, 1]])
    assert_same(run_op(comparison.LogicalOr(), column, TRUTHS), [[0, 1], [1, 1]])
    assert_same(run_op(comparison.LogicalNot(), TRUTHS), [1, 0])


def test_select_requantizes_both_choices():
    a, b = tensor([2, 4], np.uint8, 1), tensor([130, 140], np.uint8, 2, 128)
    assert_same(run_op(Select(), TRUTHS, a, b, out=type_of(np.uint8, None, 0.5, 1)), [9, 9])


def test_select_broadcasts_only_beyond_nnapi():
    operands = TRUTHS, counting(2, 1), tensor([9])
    assert_same(run_op(Select(), *operands, out=type_of(np.float32)), [[9, 1], [9, 2]])
    with pytest.raises(OpFailedError, match="expected the shape of the condition"):
        run_op(Select(), *operands, out=type_of(np.float32), android_rules=True)
