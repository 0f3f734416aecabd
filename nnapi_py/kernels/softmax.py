"""Turns scores into probabilities, or their logarithms."""

import math
from typing import Any

import numpy as np

from nnapi_py.core.fixed_functions import exp_of_negative, one_over_one_plus
from nnapi_py.core.fixed_point import INT32_MAX, WORD32, rounding_shift
from nnapi_py.core.types import Array, OperandType
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import centered, rescaled
from nnapi_py.kernels.wrappers import for_8_bits, for_quantized, through_float
from nnapi_py.ops.softmax import LogSoftmax, Softmax

# The integer bits that Android gives an exponent, and a sum of exponentials.
_EXPONENT_BITS = 5
SUM_BITS = 12

# Where Android has no quantised kernel, tables stand in for exp and log, so that every device
# gets the same integers. An exponential has this many bits after the point.
EXP_BITS = 30
# The logarithm of a float32 from 1 to 2, by the top LOG_BITS bits of its fraction.
LOG_BITS = 12
LOG_TABLE = np.log1p((np.arange(2**LOG_BITS) + 0.5) / 2**LOG_BITS).astype(np.float32)


def exp_table(beta: float, x: OperandType) -> Array:
    """Return exp(-beta * scale * n) as int32, for n steps below the greatest element."""
    steps = np.arange(256**x.dtype.itemsize)
    table: Array = np.rint(np.exp(-beta * x.scale * steps) * 2**EXP_BITS).astype(np.int32)
    return table


def _tabulated(op: Softmax | LogSoftmax, x: TypedArray) -> tuple[Array, Array, Array]:
    """Each element's steps below the greatest, its exponential, and the sum of those: float32."""
    below = x.data.max(op.axis, keepdims=True) - x.data.astype(np.int32)
    weights = exp_table(op.beta, x.type)[below]
    total = weights.sum(op.axis, np.int64, keepdims=True)
    return below.astype(np.float32), weights.astype(np.float32), total.astype(np.float32)


def _tabulated_softmax(op: Softmax, x: TypedArray, out: TypedArray) -> Array:
    _, weights, total = _tabulated(op, x)
    return out.from_real(weights / total)


def _tabulated_log_softmax(op: LogSoftmax, x: TypedArray, out: TypedArray) -> Array:
    below, _, total = _tabulated(op, x)
    exponent, fraction = np.divmod(total.view(np.int32) >> (23 - LOG_BITS), 2**LOG_BITS)
    log = (exponent - 127 - EXP_BITS).astype(np.float32) * math.log(2) + LOG_TABLE[fraction]
    return out.from_real(below * -(op.beta * x.type.scale) - log)


def fixed_point_exp(beta: float, x: OperandType, steps: Array) -> Array:
    """Return Android's exp(beta * scale * steps) in fixed point, for steps that are not above 0."""
    factor = min(beta * x.scale * 2 ** (31 - _EXPONENT_BITS), INT32_MAX)
    return exp_of_negative(rescaled(steps, factor), _EXPONENT_BITS)


def _fixed_point_softmax(op: Softmax, x: TypedArray, out: TypedArray) -> Array:
    steps = centered(x)
    weights = fixed_point_exp(op.beta, x.type, steps - steps.max(op.axis, keepdims=True))
    total = rounding_shift(weights, SUM_BITS).sum(op.axis, keepdims=True)
    # The total is (1 + fraction) * 2 ** (bits - 1) in its own units.
    half, bits = np.frexp(total)
    fraction = (half * 2**32).astype(np.int64) - 2**31
    shares = WORD32.times(weights, one_over_one_plus(fraction))
    return out.from_real(np.ldexp(shares, 1 - SUM_BITS - bits))


@kernel(Softmax)
@for_8_bits(_fixed_point_softmax)
@for_quantized(_tabulated_softmax)
@through_float
def softmax(op: Softmax, x: Array) -> Any:
    weights = np.exp(op.beta * (x - x.max(op.axis, keepdims=True)))
    return weights / weights.sum(op.axis, np.float64, keepdims=True)


@kernel(LogSoftmax)
@for_quantized(_tabulated_log_softmax)
@through_float
def log_softmax(op: LogSoftmax, x: Array) -> Any:
    exponents = op.beta * (x - x.max(op.axis, keepdims=True))
    return exponents - np.log(np.exp(exponents).sum(op.axis, np.float64, keepdims=True))
