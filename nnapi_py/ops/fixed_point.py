"""Fixed-point operations on int32, which only decompositions use, and shorthands for them."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from nnapi_py.core import fixed_functions
from nnapi_py.core.fixed_point import INT32_MAX, WORD16, Multiplier, Word, quantize_multiplier
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, never
from nnapi_py.declare.dtypes import INT32, QUANT16_SYMM, typings
from nnapi_py.declare.slots import INPUT, Form, tensor
from nnapi_py.ops.arithmetic import Elementwise

_INT16 = OperandType(QUANT16_SYMM, scale=1.0)


class Rescale(Elementwise, name="RESCALE"):
    """x * mantissa * 2 ** (shift - 31), with Android's two roundings."""

    forms = (Form((INPUT, tensor("mantissa"), tensor("shift"))),)
    types = typings(INT32)
    method = None

    # A left shift that saturates ends a little short of int32's limit.
    @decomposition(exact=never)
    def as_long_multiplication(
        self, b: Builder, x: Symbol, mantissa: Symbol, shift: Symbol, out: OperandType
    ) -> Symbol:
        def divided(y: Symbol, base: int) -> tuple[Symbol, Symbol]:
            quotient = b.floor_div(y, base)
            return quotient, b.sub(y, b.mul(quotient, base))

        gain = b.pow(2, b.minimum(b.maximum(shift, 0), 30))
        most = b.floor_div(INT32_MAX, gain)
        x = b.mul(b.minimum(b.maximum(x, b.neg(most)), most), gain)
        # The 31 bits of the mantissa go in digits small enough for each product to fit int32.
        total = b.constant([0])
        for base, nudge in (2**15, 0), (2**15, 0), (2, 1):
            mantissa, digit = divided(mantissa, base)
            (high, low), (carried, rest) = divided(x, base), divided(total, base)
            carry = b.floor_div(b.add(b.mul(low, digit), b.add(rest, nudge)), base)
            total = b.add(b.add(b.mul(high, digit), carried), carry)
        halves = b.floor_div(b.abs(total), b.pow(2, b.maximum(b.sub(-1, shift), 0)))
        rounded = b.mul(b.sign(total), b.sub(halves, b.floor_div(halves, 2)))
        return b.select(b.less(shift, 0), rounded, total)


class RsqrtRescale(Elementwise, name="RSQRT_RESCALE"):
    """x / sqrt(square), by Android's fixed-point inverse square root."""

    forms = (Form((INPUT, tensor("square"))),)
    types = typings(INT32)
    method = None


def centered(b: Builder, x: Symbol) -> Symbol:
    """Return the stored integers less the zero point, as int32."""
    stored = b.cast(x, out=OperandType(INT32, None))
    return b.sub(stored, x.type.zero_point) if x.type.zero_point else stored


def clamped(b: Builder, x: Symbol, low: float, high: float) -> Symbol:
    """Return `x` held between `low` and `high`."""
    return b.minimum(b.maximum(x, low), high)


def saturated(b: Builder, x: Symbol, word: Word = WORD16) -> Symbol:
    """Return `x` held within the range of `word`."""
    return clamped(b, x, -word.one - 1, word.one)


def rescaled(b: Builder, x: Symbol, factor: ArrayLike | Multiplier) -> Symbol:
    """Return `x * factor`, held far enough from int32's limits to add an int16 to it."""
    mantissa, shift = factor if isinstance(factor, Multiplier) else quantize_multiplier(factor)
    product = b.rescale(x, b.constant(np.ravel(mantissa)), b.constant(np.ravel(shift)))
    return saturated(b, product, Word(30)) if np.max(shift) >= 0 else product


def shifted(b: Builder, x: Symbol, right: int) -> Symbol:
    """Return `x / 2 ** right` with ties away from zero, for a product of two int16s."""
    return b.rescale(x, INT32_MAX, -right)


def times(b: Builder, x: Symbol, y: Symbol) -> Symbol:
    """Return `x * y / 2 ** 15` with ties rounded up, for int16s of which one is not negative."""
    return b.rescale(b.mul(x, y), 2**16, 0)


def looked_up(b: Builder, function: str, x: Symbol, integer_bits: int) -> Symbol:
    """Return the fixed-point "logistic" or "tanh" of int16s, from a table of all the results."""
    results = b.gather(b.constant(_table(function, integer_bits), _INT16), b.add(x, 2**15))
    return centered(b, results)


@cache
def _table(function: str, integer_bits: int) -> Array:
    results = getattr(fixed_functions, function)(np.arange(-(2**15), 2**15), integer_bits, WORD16)
    return np.asarray(results, np.int16)
