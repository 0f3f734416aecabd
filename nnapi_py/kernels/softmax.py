"""Turns scores into probabilities, or their logarithms."""

from functools import lru_cache
from typing import Any

import numpy as np

from nnapi_py.core.fixed_functions import exp_of_negative, one_over_one_plus
from nnapi_py.core.fixed_point import INT32_MAX, WORD32, rounding_shift
from nnapi_py.core.types import Array
from nnapi_py.declare.vectors import with_axis
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.elementwise import is_8_bit, rescaled
from nnapi_py.kernels.tape import Tape
from nnapi_py.kernels.wrappers import through_float
from nnapi_py.ops.softmax import Distribution, LogSoftmax, Softmax

# The integer bits that Android gives an exponent, and a sum of exponentials.
_EXPONENT_BITS = 5
_SUM_BITS = 12


def _exponents(op: Distribution, x: TypedArray, out: TypedArray) -> Array:
    """beta * x, with x moved down so that no exponential overflows."""
    greatest = _along(np.maximum, op.axis, x.data, out.tape, initial=-np.inf)
    out.tape.do(np.subtract, x.data, greatest, out=out.data)
    return out.tape.do(np.multiply, out.data, op.beta, out=out.data)


def _along(combine: np.ufunc, axis: int, x: Array, tape: Tape, initial: float = 0) -> Array:
    result = tape.scratch("reduced", with_axis(x.shape, axis % x.ndim, 1), x.dtype)
    return tape.do(combine.reduce, x, axis, out=result, keepdims=True, initial=initial)


@through_float
def _float_softmax(op: Softmax, x: TypedArray, out: TypedArray) -> Array:
    tape = out.tape
    weights = tape.do(np.exp, _exponents(op, x, out), out=out.data)
    return tape.do(np.divide, weights, _along(np.add, op.axis, weights, tape), out=out.data)


@lru_cache(64)
def _fixed_point_weights(step: float) -> tuple[Array, Array]:
    """exp(-n * step) for each distance n between two bytes, and the same in the bits of a sum."""
    factor = min(step * 2 ** (31 - _EXPONENT_BITS), INT32_MAX)
    weights = exp_of_negative(rescaled(-np.arange(256), factor), _EXPONENT_BITS)
    return weights, rounding_shift(weights, _SUM_BITS)


def _fixed_point_softmax(op: Softmax, x: TypedArray, out: TypedArray) -> Array:
    greatest = x.data.max(op.axis, keepdims=True, initial=np.iinfo(x.data.dtype).min)
    distances = np.subtract(greatest, x.data, dtype=np.intp)
    weights, terms = _fixed_point_weights(op.beta * x.type.scale)
    total = terms[distances].sum(op.axis, keepdims=True)
    # The total is (1 + fraction) * 2 ** (bits - 1) in its own units.
    half, bits = np.frexp(total)
    fraction = (half * 2**32).astype(np.int64) - 2**31
    shares = WORD32.times(weights[distances], one_over_one_plus(fraction))
    return out.from_real(np.ldexp(shares, 1 - _SUM_BITS - bits))


@kernel(Softmax)
def softmax(op: Softmax, x: TypedArray, out: TypedArray) -> Any:
    return (_fixed_point_softmax if is_8_bit(x.type) else _float_softmax)(op, x, out=out)


@kernel(LogSoftmax)
@through_float
def log_softmax(op: LogSoftmax, x: TypedArray, out: TypedArray) -> Any:
    exponents = _exponents(op, x, out)
    return exponents - np.log(np.exp(exponents).sum(op.axis, keepdims=True))
