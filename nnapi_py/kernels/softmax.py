"""Turns scores into probabilities, or their logarithms."""

from typing import Any

import numpy as np

from nnapi_py.core.fixed_functions import exp_of_negative, one_over_one_plus
from nnapi_py.core.fixed_point import INT32_MAX, WORD32, rounding_shift
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import centered, rescaled
from nnapi_py.kernels.wrappers import for_8_bits, through_float
from nnapi_py.ops.softmax import LogSoftmax, Softmax

# The integer bits that Android gives an exponent, and a sum of exponentials.
_EXPONENT_BITS = 5
_SUM_BITS = 12


def _fixed_point_softmax(op: Softmax, x: TypedArray, out: TypedArray) -> Array:
    steps = centered(x)
    factor = min(op.beta * x.type.scale * 2 ** (31 - _EXPONENT_BITS), INT32_MAX)
    exponents = rescaled(steps - steps.max(op.axis, keepdims=True), factor)
    weights = exp_of_negative(exponents, _EXPONENT_BITS)
    total = rounding_shift(weights, _SUM_BITS).sum(op.axis, keepdims=True)
    # The total is (1 + fraction) * 2 ** (bits - 1) in its own units.
    half, bits = np.frexp(total)
    fraction = (half * 2**32).astype(np.int64) - 2**31
    shares = WORD32.times(weights, one_over_one_plus(fraction))
    return out.from_real(np.ldexp(shares, 1 - _SUM_BITS - bits))


@kernel(Softmax)
@for_8_bits(_fixed_point_softmax)
@through_float
def softmax(op: Softmax, x: Array) -> Any:
    weights = np.exp(op.beta * (x - x.max(op.axis, keepdims=True)))
    return weights / weights.sum(op.axis, np.float64, keepdims=True)


@kernel(LogSoftmax)
@through_float
def log_softmax(op: LogSoftmax, x: Array) -> Any:
    exponents = op.beta * (x - x.max(op.axis, keepdims=True))
    return exponents - np.log(np.exp(exponents).sum(op.axis, np.float64, keepdims=True))
