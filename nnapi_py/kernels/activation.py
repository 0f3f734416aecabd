"""The non-linear functions that stand between a network's layers."""

import math
from typing import Any

import numpy as np

from nnapi_py.core import fixed_functions
from nnapi_py.core.fixed_point import WORD16, quantize_multiplier, rounding_shift
from nnapi_py.core.quantization import ACTIVATION_RANGES, round_half_away
from nnapi_py.core.types import Array
from nnapi_py.kernels.arithmetic import product_in_steps
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.elementwise import centered, elementwise, requantized, rescaled, stored
from nnapi_py.ops.activation import Clamp, Elu, Gelu, HardSwish, LeakyRelu, Logistic, Prelu, Tanh

# Past 2 ** 4 the logistic function and tanh are flat.
_SIGMOID_INTEGER_BITS = 4
# Formula 7.1.26 of Abramowitz and Stegun, which gives erfc to 1.5e-7.
_ERFC_SLOPE = 0.3275911
_ERFC_POLYNOMIAL = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


@kernel(Clamp)
@elementwise(lambda op, x, out: requantized(x, out, op.fuse_code))
def clamp(op: Clamp, x: TypedArray, out: TypedArray) -> Any:
    return out.tape.do(np.ndarray.clip, x.data, *ACTIVATION_RANGES[op.fuse_code], out=out.data)


def _fixed_point_sigmoid(op: Logistic | Tanh, x: TypedArray, out: TypedArray) -> Array:
    function = fixed_functions.tanh if isinstance(op, Tanh) else fixed_functions.logistic
    argument = rescaled(centered(x), x.type.scale * 2 ** (31 - _SIGMOID_INTEGER_BITS))
    return out.from_real(function(argument, _SIGMOID_INTEGER_BITS) / 2**31)


@kernel(Logistic)
@elementwise(_fixed_point_sigmoid)
def logistic(op: Logistic, x: TypedArray, out: TypedArray) -> Any:
    tape, y = out.tape, out.data
    tape.do(np.negative, x.data, out=y)
    tape.do(np.exp, y, out=y)
    tape.do(np.add, 1, y, out=y)
    return tape.do(np.divide, 1, y, out=y)


@kernel(Tanh)
@elementwise(_fixed_point_sigmoid)
def tanh(op: Tanh, x: TypedArray, out: TypedArray) -> Any:
    return out.tape.do(np.tanh, x.data, out=out.data)


def _mantissa_16(real: float) -> tuple[int, int]:
    """The int16 mantissa of a float32 number, and its shift."""
    mantissa, shift = map(int, quantize_multiplier(np.float32(real)))
    return min((mantissa + 2**15) >> 16, WORD16.one), shift


def _shifted_16(x: Array, left: int) -> Array:
    return rounding_shift(x, -left) if left < 0 else WORD16.saturate(x << min(left, 16))


def _fixed_point_hard_swish(op: HardSwish, x: TypedArray, out: TypedArray) -> Array:
    """Android works in int16 here, on steps that are 128 times finer than the input's."""
    fine, fine_scale = centered(x) * 128, x.type.scale / 128
    mantissa, shift = _mantissa_16(fine_scale / (3 / 2**15))
    # The last bit of a left shift comes after the product, so that only the result saturates.
    early = max(shift - 1, 0)
    third = _shifted_16(WORD16.times(_shifted_16(fine, early), mantissa), shift - early)
    gate = (third + 2**15) >> 1

    mantissa, shift = _mantissa_16(fine_scale / out.type.scale)
    gated = np.trunc(WORD16.times(fine, mantissa) * gate / 2**15)
    return stored(round_half_away(np.ldexp(gated, shift)), out)


@kernel(HardSwish)
@elementwise(_fixed_point_hard_swish)
def hard_swish(op: HardSwish, x: TypedArray, out: TypedArray) -> Any:
    tape, gated = out.tape, out.data
    if np.may_share_memory(x.data, gated):  # a caller may bind one buffer to both
        gated = tape.scratch("gate", gated.shape, gated.dtype)
    tape.do(np.add, x.data, 3, out=gated)
    tape.clip(gated, 0, 6)
    tape.do(np.multiply, gated, x.data, out=gated)
    return tape.do(np.divide, gated, 6, out=out.data)


@kernel(Elu)
@elementwise()
def elu(op: Elu, x: TypedArray, out: TypedArray) -> Any:
    return np.maximum(x.data, 0) + np.minimum(op.alpha * np.expm1(x.data), 0)


def _leaking(x: Array, alpha: Array | float, out: TypedArray) -> Any:
    return np.add(np.maximum(x, 0), np.minimum(x, 0) * alpha, out=out.data)


@kernel(LeakyRelu)
@elementwise()
def leaky_relu(op: LeakyRelu, x: TypedArray, out: TypedArray) -> Any:
    return _leaking(x.data, op.alpha, out)


def _fixed_point_prelu(op: Prelu, x: TypedArray, alpha: TypedArray, out: TypedArray) -> Array:
    kept = rescaled(centered(x), float(np.float32(x.type.scale / out.type.scale)))
    return stored(np.where(centered(x) >= 0, kept, product_in_steps(x, alpha, out)), out)


@kernel(Prelu)
@elementwise(_fixed_point_prelu)
def prelu(op: Prelu, x: TypedArray, alpha: TypedArray, out: TypedArray) -> Any:
    return _leaking(x.data, alpha.data, out)


def _normal_tail(x: Array) -> Any:
    """The normal distribution's share above x, which is not negative. numpy has no erfc."""
    t = 1 / (1 + _ERFC_SLOPE * math.sqrt(1 / 2) * x)
    # Horner's rule, in place: np.polyval is several times slower.
    tail = t * (_ERFC_POLYNOMIAL[0] / 2)
    for coefficient in _ERFC_POLYNOMIAL[1:]:
        tail += coefficient / 2
        tail *= t
    tail *= np.exp(x * x * -0.5)
    return tail


@kernel(Gelu)
@elementwise()
def gelu(op: Gelu, x: TypedArray, out: TypedArray) -> Any:
    if op.approximate:
        inner = math.sqrt(2 / math.pi) * x.data * (1 + 0.044715 * x.data * x.data)
        return x.data / 2 * (1 + np.tanh(inner))
    distance = np.abs(x.data)
    distance *= _normal_tail(distance)
    return np.subtract(np.maximum(x.data, 0), distance, out=out.data)
