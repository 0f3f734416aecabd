"""Functions of float32 vectors, each within a few units in the last place or 2e-7."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnapi_py.devices.jit.codegen.builder import BOOL, FLOAT, INT32, Register

# Adding this rounds a small float to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2**23

_FRACTION_BITS, _EXPONENT_BIAS = 23, 127
_LN2 = math.log(2)
_LN2_COARSE = round(_LN2 * 2**9) / 2**9  # so few bits that a multiple of it is exact


class _Fit(NamedTuple):
    """The polynomial that is nearest to `function` on an interval, by weighted least squares."""

    function: Callable[[float], float]
    low: float
    high: float
    degree: int
    weight: Callable[[float], float] = lambda _: 1.0

    def __call__(self, x: Register) -> Register:
        highest, *others = _coefficients(self)
        return functools.reduce(lambda total, term: total * x + term, others, x.like(highest))


@functools.cache
def _coefficients(fit: _Fit) -> list[float]:
    # Chebyshev's points spread the error evenly.
    points = fit.low + (fit.high - fit.low) * (1 + np.cos((np.arange(64) + 0.5) * np.pi / 64)) / 2
    values, weights = ([function(x) for x in points] for function in (fit.function, fit.weight))
    return list(np.polyfit(points, values, fit.degree, w=weights))


def _normal_tail(x: float) -> float:
    return math.erfc(x / math.sqrt(2)) / 2


_EXP = _Fit(lambda r: 2 * math.expm1(r) / r, -_LN2 / 2, _LN2 / 2, 5)
_EXP2 = _Fit(lambda f: math.expm1(f * _LN2) / f, -0.5, 0.5, 4, abs)
_LOG = _Fit(lambda f: math.log1p(f) / f, math.sqrt(0.5) - 1, math.sqrt(2) - 1, 8)
_TANH = _Fit(lambda square: math.tanh(math.sqrt(square)) / math.sqrt(square), 0, 0.25, 4)
_LOG_TAIL = _Fit(
    lambda x: math.log2(_normal_tail(x)), 0, 6, 6, lambda x: (x + 0.3) * _normal_tail(x) + 1e-7
)


def _clamp(x: Register, low: float, high: float) -> Register:
    return x.at_least(low).at_most(high)


def exp(x: Register) -> Register:
    """Results below 3e-38 become 0, since some CPUs are very slow with denormal numbers."""
    bounded = x.at_most(89)
    # e**x = 2 e**r * 2**(n - 1). The factor of 2 lets n reach 128.
    rounded = bounded * (1 / _LN2) + (_ROUNDER + _EXPONENT_BIAS - 1)
    n = rounded - (_ROUNDER + _EXPONENT_BIAS - 1)
    r = bounded - n * _LN2_COARSE - n * (_LN2 - _LN2_COARSE)
    return x.like(0).where(x < -86.5, (_EXP(r) * r + 2) * _power_of_two(rounded))


def _exp2(x: Register) -> Register:
    """2**x for x from -126 to 128."""
    rounded = x.binary("fadd", _ROUNDER + _EXPONENT_BIAS)
    fraction = x.binary("fsub", rounded - (_ROUNDER + _EXPONENT_BIAS))
    return (_EXP2(fraction) * fraction + 1) * _power_of_two(rounded)


def _power_of_two(rounded: Register) -> Register:
    """The float whose exponent is the whole number that `_ROUNDER` has left in the low bits."""
    return (rounded.cast("bitcast", INT32) << _FRACTION_BITS).cast("bitcast", FLOAT)


def log(x: Register) -> Register:
    """The natural logarithm."""
    is_denormal = x < 2.0**-126
    bits = (x * 2.0**_FRACTION_BITS).where(is_denormal, x).cast("bitcast", INT32)
    # x = (1 + f) * 2**n, with 1 + f within a factor of the root of 2 from 1.
    n = (bits - int(np.float32(math.sqrt(0.5)).view(np.int32))) >> _FRACTION_BITS
    f = (bits - (n << _FRACTION_BITS)).cast("bitcast", FLOAT) - 1
    exponent = (n - _FRACTION_BITS).where(is_denormal, n).cast("sitofp", FLOAT)
    result = (exponent * _LN2 + _LOG(f) * f).where(x < math.inf, x)
    result = x.like(-math.inf).where(x.binary("fcmp oeq", 0, BOOL), result)
    return x.like(math.nan).where(x < 0, result)


def logistic(x: Register) -> Register:
    """1 / (1 + e**-x)."""
    return 1 / (_exp2(_clamp(x * (-1 / _LN2), -126, 128)) + 1)


def decay(x: Register) -> Register:
    """e**x for x up to 0. It is quicker than `exp`, and less exact where it is tiny."""
    return x.like(0).where(x < -87, _exp2(x * (1 / _LN2)))


def tanh(x: Register) -> Register:
    """A polynomial near 0, where the formula would cancel."""
    return (_TANH(x * x) * x).where(abs(x) < 0.5, 1 - 2 / (exp(2 * x) + 1))


def gelu(x: Register) -> Register:
    """x times the chance that a standard normal variable is below x."""
    distance = abs(x).at_most(_LOG_TAIL.high)
    return x.at_least(0) - distance * _exp2(_LOG_TAIL(distance))


def gelu_by_tanh(x: Register) -> Register:
    """The common approximation of `gelu`."""
    return x * logistic(2 * math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x))


def hard_swish(x: Register) -> Register:
    """x * relu6(x + 3) / 6."""
    return x * _clamp(x * (1 / 6) + 0.5, 0, 1)
