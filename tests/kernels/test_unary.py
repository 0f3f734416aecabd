"""Mathematical functions and activations of one input."""

import math

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops import activation, unary
from nnapi_py.ops.activation import Gelu, HardSwish, Logistic, Relu, Tanh
from tests.kernels.plain_elements import (
    BYTE_TYPES,
    assert_nearest,
    assert_same,
    by_element,
    counting,
    every_byte,
)
from tests.support import run_op, tensor, type_of

OF_POSITIVES = {unary.Sqrt(): math.sqrt, unary.Rsqrt(): lambda x: x**-0.5, unary.Log(): math.log}
FORMULAS = OF_POSITIVES | {
    unary.Abs(): abs,
    unary.Neg(): lambda x: -x,
    unary.Sign(): lambda x: (x > 0) - (x < 0),
    unary.Square(): lambda x: x * x,
    unary.Exp(): math.exp,
    unary.Sin(): math.sin,
    unary.Cos(): math.cos,
    unary.Floor(): math.floor,
    unary.Ceil(): math.ceil,
    unary.Round(): round,
    Relu(): lambda x: max(x, 0),
    activation.Relu1(): lambda x: min(max(x, -1), 1),
    activation.Relu6(): lambda x: min(max(x, 0), 6),
    Logistic(): lambda x: 1 / (1 + math.exp(-x)),
    Tanh(): math.tanh,
    HardSwish(): lambda x: x * min(max(x + 3, 0), 6) / 6,
    activation.Elu(alpha=0.5): lambda x: x if x > 0 else 0.5 * (math.exp(x) - 1),
    activation.LeakyRelu(alpha=0.25): lambda x: x if x > 0 else x / 4,
    Gelu(): lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    Gelu(approximate=True): lambda x: x * (1 + math.tanh(0.79788456 * (x + 0.044715 * x**3))) / 2,
}
each_operation = pytest.mark.parametrize("op", FORMULAS, ids=repr)


@each_operation
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float16, 1e-3)])
def test_reals_follow_the_formula(op, dtype, tolerance):
    x = np.append(np.random.default_rng(2).uniform(-8, 8, 196), [-2.5, -0.5, 0.5, 1.5])
    x = tensor((np.abs(x) if op in OF_POSITIVES else x).reshape(10, 20), dtype)
    result = run_op(op, x)
    assert result.dtype == dtype
    expected = by_element(FORMULAS[op], x.data)
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


@each_operation
def test_a_scalar_stays_a_scalar(op):
    for x in (tensor(2.0), tensor(2, np.int8, 1)):
        result = run_op(op, x)
        assert result.shape == ()
        assert result == pytest.approx(FORMULAS[op](2), abs=0.5)


@each_operation
@pytest.mark.parametrize("dtype", BYTE_TYPES)
def test_every_byte_gives_the_nearest_step(op, dtype):
    x = every_byte(dtype, 0.047, 0 if op in OF_POSITIVES else 120)
    out = every_byte(dtype, 0.029, 70).type
    result = run_op(op, x, out=out)
    # Android's HARD_SWISH and rescaling keep few bits below a step.
    steps = 0.8 if isinstance(op, HardSwish | activation.Clamp) else 0.501
    assert_nearest(result[1:], by_element(FORMULAS[op], x.real[1:]), out, steps)


@pytest.mark.parametrize("dtype", BYTE_TYPES)
@pytest.mark.parametrize("scale", [1e-4, 0.02, 0.3, 40])
@pytest.mark.parametrize(("op", "steps", "zero_point"), [(Logistic(), 256, 0), (Tanh(), 128, 128)])
def test_quantized_sigmoids_at_any_input_scale(op, steps, zero_point, scale, dtype):
    x, out = every_byte(dtype, scale, 131), every_byte(dtype, 1 / steps, zero_point).type
    expected = by_element(FORMULAS[op], x.real.clip(-50, 50))
    assert_nearest(run_op(op, x, out=out, android_rules=True), expected, out)


@pytest.mark.parametrize("scale", [0.001, 0.02, 0.5, 30])
def test_quantized_hard_swish_at_any_scale(scale):
    x = every_byte(np.int8, scale, 128)
    expected = by_element(FORMULAS[HardSwish()], x.real)
    assert_nearest(run_op(HardSwish(), x), expected, x.type, steps=0.6)


def test_a_looked_up_scalar_may_fill_an_output_of_one_element():
    assert_same(run_op(unary.Abs(), tensor(-2, np.int8, 1), android_rules=True), [2])


def test_16_bit_quantization():
    x, out = tensor([-9000, 0, 5000], np.int16, 2**-12), type_of(np.int16, None, 2**-15)
    assert_nearest(run_op(Tanh(), x, out=out), np.tanh(x.real), out)


def test_quantized_rsqrt_saturates_at_and_below_zero():
    assert_same(run_op(unary.Rsqrt(), tensor([-1, 0, 4], np.int8, 1 / 16)), [127, 127, 32])


def test_large_inputs_saturate():
    x = tensor([-1e30, 1e30])
    assert_same(run_op(Logistic(), x), [0, 1])
    assert_same(run_op(Gelu(), x), x.data.clip(0))
    assert_same(run_op(activation.Elu(), x), x.data.clip(-1))


def test_integers_keep_all_their_bits():
    x = tensor([-(2**31) + 1, 2**24 + 1], np.int32)
    assert_same(run_op(unary.Abs(), x), [2**31 - 1, 2**24 + 1])
    assert_same(run_op(unary.Neg(), x), [2**31 - 1, -(2**24) - 1])


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (Logistic(), "expected the scale 1/256 and the zero point -128"),
        (Tanh(), "expected the scale 1/128 and the zero point 0"),
        (Relu(), "expected the quantisation of"),
    ],
)
def test_android_fixes_the_output_quantization(op, message):
    with pytest.raises(OpFailedError, match=message):
        run_op(op, tensor([1], np.int8, 1), out=type_of(np.int8, None, 2), android_rules=True)


def test_only_android_stops_at_four_dimensions():
    x = counting(1, 1, 2, 1, 1)
    assert_same(run_op(Relu(), x), x.data)
    with pytest.raises(OpFailedError, match="expected rank 4 at most"):
        run_op(Relu(), x, android_rules=True)
