"""The non-linear functions that stand between a network's layers."""

import math
from typing import Any

import numpy as np

from nnapi_py.core import fixed_functions
from nnapi_py.core.codes import FuseCode
from nnapi_py.core.fixed_point import WORD16, quantize_multiplier, rounding_shift
from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.types import Array
from nnapi_py.kernels.arithmetic import product_in_steps
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import centered, requantized, rescaled, stored
from nnapi_py.kernels.wrappers import activate, for_8_bits, through_float
from nnapi_py.ops.activation import Clamp, Elu, Gelu, HardSwish, LeakyRelu, Logistic, Prelu, Tanh

# Past 2 ** 4 the logistic function and tanh are flat.
_SIGMOID_INTEGER_BITS = 4
# Formula 7.1.26 of Abramowitz and Stegun, which gives erfc to 1.5e-7.
_ERFC_SLOPE = 0.3275911
_ERFC_POLYNOMIAL = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0)
# Past this the normal distribution's tail is 0 in float32.
_END_OF_TAIL = 20


@kernel(Clamp)
@for_8_bits(lambda op, x, out: requantized(x, out, op.fuse_code))
@through_float
def clamp(op: Clamp, x: Array) -> Array:
    return activate(x, op.fuse_code)


def sigmoid(x: Array) -> Array:
    """The logistic function."""
    shares: Array = 1 / (1 + np.exp(-x))
    return shares


def _fixed_point_sigmoid(op: Logistic | Tanh, x: TypedArray, out: TypedArray) -> Array:
    function = fixed_functions.tanh if isinstance(op, Tanh) else fixed_functions.logistic
    argument = rescaled(centered(x), x.type.scale * 2 ** (31 - _SIGMOID_INTEGER_BITS))
    return out.from_real(function(argument, _SIGMOID_INTEGER_BITS) / 2**31)


@kernel(Logistic)
@for_8_bits(_fixed_point_sigmoid)
@through_float
def logistic(op: Logistic, x: Array) -> Array:
    return sigmoid(x)


@kernel(Tanh)
@for_8_bits(_fixed_point_sigmoid)
@through_float
def tanh(op: Tanh, x: Array) -> Any:
    return np.tanh(x)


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
@for_8_bits(_fixed_point_hard_swish)
@through_float
def hard_swish(op: HardSwish, x: Array) -> Any:
    return activate(x + 3, FuseCode.RELU6) * x / 6


@kernel(Elu)
@through_float
def elu(op: Elu, x: Array) -> Any:
    # fmin drops the NaN of an alpha of 0 times an exponential that has overflowed.
    return np.maximum(x, 0) + np.fmin(op.alpha * np.expm1(x), 0)


@kernel(LeakyRelu)
@through_float
def leaky_relu(op: LeakyRelu, x: Array) -> Array:
    return np.where(x >= 0, x, x * op.alpha)


def _fixed_point_prelu(op: Prelu, x: TypedArray, alpha: TypedArray, out: TypedArray) -> Array:
    kept = rescaled(centered(x), float(np.float32(x.type.scale / out.type.scale)))
    return stored(np.where(centered(x) >= 0, kept, product_in_steps(x, alpha, out)), out)


@kernel(Prelu)
@for_8_bits(_fixed_point_prelu)
@through_float
def prelu(op: Prelu, x: Array, alpha: Array) -> Array:
    return np.where(x >= 0, x, x * alpha)


def _normal_tail(x: Array) -> Any:
    """The normal distribution's share above x, which is not negative. numpy has no erfc."""
    t = 1 / (1 + _ERFC_SLOPE * math.sqrt(1 / 2) * x)
    return np.polyval(np.array(_ERFC_POLYNOMIAL, np.float32), t) / 2 * np.exp(-x * x / 2)


@kernel(Gelu)
@through_float
def gelu(op: Gelu, x: Array) -> Any:
    if op.approximate:
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)))
    distance = np.minimum(np.abs(x), _END_OF_TAIL)
    return np.maximum(x, 0) - distance * _normal_tail(distance)
