import math
import operator

import numpy as np
import pytest

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops import arithmetic
from nnapi_py.ops.activation import Prelu
from nnapi_py.ops.arithmetic import Add, Div, FloorDiv, Maximum, Mul, Pow, Sub
from tests.kernels.plain_elements import (
    BYTE_TYPES,
    assert_nearest,
    assert_same,
    by_element,
    counting,
    every_byte,
)
from tests.support import run_op, tensor, type_of

FORMULAS = {
    Add: operator.add,
    Sub: operator.sub,
    Mul: operator.mul,
    Div: operator.truediv,
    Maximum: max,
    arithmetic.Minimum: min,
    arithmetic.SquaredDifference: lambda a, b: (a - b) ** 2,
    FloorDiv: lambda a, b: math.floor(a / b),
    arithmetic.FloorMod: operator.mod,
    arithmetic.Atan2: math.atan2,
    Prelu: lambda x, alpha: x if x >= 0 else alpha * x,
}


def broadcastable(rng):
    """Two shapes that broadcast, one of which may have no axes."""
    shape = rng.integers(1, 5, rng.integers(1, 6))
    a, b = (np.where(rng.random(len(shape)) < 0.3, 1, shape) for _ in range(2))
    return a, b[rng.integers(len(b) + 1) :]


@pytest.mark.parametrize("kind", FORMULAS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float16, 1e-3)])
def test_reals_follow_the_formula_with_broadcasting(kind, dtype, tolerance):
    rng = np.random.default_rng(1)
    for _ in range(8):
        a, b = (tensor(rng.normal(size=shape), dtype) for shape in broadcastable(rng))
        result = run_op(kind(), a, b)
        expected = by_element(FORMULAS[kind], a.data, b.data)
        assert (result.dtype, result.shape) == (dtype, expected.shape)
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "kind", [kind for kind in FORMULAS if kind not in (arithmetic.Atan2, Prelu)]
)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integers_are_exact(kind, dtype):
    a, b = tensor([[-7], [0], [7], [30_001]], dtype), tensor([-2, 3, 1000], dtype)
    formula = operator.floordiv if kind is Div else FORMULAS[kind]
    assert_same(run_op(kind(), a, b), by_element(formula, a.data, b.data))


def test_integer_division_by_zero_gives_zero():
    assert_same(run_op(Div(), tensor([5, -5], np.int32), tensor([0], np.int32)), [0, 0])


def test_floor_div_sees_that_a_float32_tenth_is_more_than_a_tenth():
    assert_same(run_op(FloorDiv(), tensor([1]), tensor([0.1])), [9])


def test_pow():
    assert_same(run_op(Pow(), tensor([[4], [16]]), tensor([0.5, -1])), [[2, 0.25], [4, 0.0625]])
    assert_same(run_op(Pow(), tensor([-3], np.int32), tensor([0, 3], np.int32)), [1, -27])


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize(
    ("activation", "expected"),
    [(FuseCode.RELU, [0, 0, 9]), (FuseCode.RELU1, [-1, 0, 1]), (FuseCode.RELU6, [0, 0, 6])],
)
def test_fused_activation(dtype, activation, expected):
    result = run_op(Add(activation=activation), tensor([-9, -1, 8], dtype), tensor([1], dtype))
    assert_same(result, expected)


@pytest.mark.parametrize("dtype", BYTE_TYPES)
@pytest.mark.parametrize("kind", [Add, Sub, Mul, Maximum, arithmetic.SquaredDifference, Prelu])
def test_every_pair_of_bytes_gives_the_nearest_step(kind, dtype):
    a, b = every_byte(dtype, 0.031, 100, (256, 1)), every_byte(dtype, 0.017, 140)
    out = every_byte(dtype, 0.043, 90).type
    result = run_op(kind(), a, b, out=out)
    # Rounding twice, a product can miss the nearest step by a little.
    assert_nearest(result[::5], by_element(FORMULAS[kind], a.real[::5], b.real), out, steps=0.51)
    # A few elements are computed on the spot, and many are looked up.
    few = tensor(a.data[7:9], dtype, a.type.scale, a.type.zero_point)
    assert_same(run_op(kind(), few, b, out=out), result[7:9])


def test_quantized_activation_clamps_the_steps():
    a = tensor([0, 100, 200], np.uint8, 0.1, 100)
    out = type_of(np.uint8, None, 0.5, 10)
    assert_same(run_op(Add(activation=FuseCode.RELU6), a, a, out=out), [10, 10, 22])


def test_quantized_product_rounds_twice_as_android_does():
    # 5 / 4 is 2.5 halves, which rounds to 3 halves, and then to 2.
    a, one = tensor([5], np.uint8, 1), tensor([1], np.uint8, 1)
    assert_same(run_op(Mul(), a, one, out=type_of(np.uint8, None, 4)), [2])


def test_maximum_rounds_a_tie_after_adding_the_zero_point():
    a = tensor([7], np.uint8, 0.5, 10)
    assert_same(run_op(Maximum(), a, a, out=type_of(np.uint8, None, 1, 10)), [9])


def test_an_empty_operand_gives_an_empty_result():
    assert run_op(Add(), counting(0, 3), counting(3), android_rules=True).shape == (0, 3)


INTEGERS = tensor([2, -1], np.int32)
BYTES = tensor([1], np.int8, 1)


@pytest.mark.parametrize(
    ("op", "a", "b", "message"),
    [
        (Add(), counting(2, 3), counting(2), r"shapes \[2, 3\] and \[2\] do not broadcast"),
        (Add(), counting(1, 1, 1, 1, 1), counting(1), "expected rank 4 at most"),
        (Add(activation=FuseCode.RELU), INTEGERS, INTEGERS, "expected NONE with TENSOR_INT32"),
        (Div(), BYTES, BYTES, "cannot divide"),
        (Maximum(), counting(0), counting(1), "expected at least one element"),
        (Pow(), INTEGERS, INTEGERS, "an exponent is -1"),
    ],
)
def test_refusals_name_the_cause(op, a, b, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, a, b, android_rules=True)
