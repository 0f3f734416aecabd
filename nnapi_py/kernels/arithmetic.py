"""Arithmetic on two tensors, element by element, with broadcasting."""

from typing import Any

import numpy as np

from nnapi_py.core.errors import require
from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import centered, rescaled, stored
from nnapi_py.kernels.wrappers import activate, applying, for_8_bits, quantized_alike, through_float
from nnapi_py.ops import arithmetic
from nnapi_py.ops.arithmetic import Add, Div, Extremum, Mul, Sub

# Android brings both terms of a sum to a common scale with this many bits below a step.
_HEADROOM = 2**20


def _fixed_point_sum(op: Add | Sub, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    common = 2 * max(a.type.scale, b.type.scale)
    sign = -1 if isinstance(op, Sub) else 1
    first = rescaled(centered(a) * _HEADROOM, a.type.scale / common)
    second = rescaled(centered(b) * _HEADROOM * sign, b.type.scale / common)
    total = rescaled(first + second, common / (_HEADROOM * out.type.scale))
    return stored(total, out, op.activation)


@kernel(Add)
@for_8_bits(_fixed_point_sum)
@through_float
def add(op: Add, a: Array, b: Array) -> Array:
    return activate(a + b, op.activation)


@kernel(Sub)
@for_8_bits(_fixed_point_sum)
@through_float
def sub(op: Sub, a: Array, b: Array) -> Array:
    return activate(a - b, op.activation)


def product_in_steps(a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    """a * b in steps of `out`. Android multiplies the two scales in float32."""
    scale = float(np.float32(a.type.scale * b.type.scale))
    return rescaled(centered(a) * centered(b), scale / out.type.scale)


@kernel(Mul)
@for_8_bits(lambda op, a, b, out: stored(product_in_steps(a, b, out), out, op.activation))
@through_float
def mul(op: Mul, a: Array, b: Array) -> Array:
    return activate(a * b, op.activation)


@kernel(Div)
@through_float
def div(op: Div, a: Array, b: Array) -> Array:
    return activate(a // b if a.dtype.kind in "iu" else a / b, op.activation)


@kernel(arithmetic.FloorDiv)
@through_float
def floor_div(op: arithmetic.FloorDiv, a: Array, b: Array) -> Any:
    # LiteRT divides in float64, where 1 over the float32 0.1 is a little under 10.
    return np.floor(a.astype(np.float64) / b) if a.dtype.kind == "f" else a // b


def as_output(x: TypedArray, out: TypedArray) -> Any:
    """`x` as `out` stores it, for operations that choose between inputs.

    Here Android adds the zero point before it rounds.
    """
    if quantized_alike(x, out):
        return x.data
    steps = x.real.astype(np.float64) / out.type.scale
    return stored(round_half_away(steps + out.type.zero_point) - out.type.zero_point, out)


def _extremum(op: Extremum, a: Array, b: Array) -> Array:
    """C++'s std::max or std::min, which give `a` if the two are equal or either is NaN."""
    return np.where(a < b if isinstance(op, arithmetic.Maximum) else b < a, b, a)


def _quantized_extremum(op: Extremum, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    return _extremum(op, as_output(a, out), as_output(b, out))


kernel(Extremum)(for_8_bits(_quantized_extremum)(through_float(_extremum)))
kernel(arithmetic.FloorMod)(applying(np.mod))
kernel(arithmetic.Atan2)(applying(np.arctan2))


@kernel(arithmetic.Pow)
@through_float
def power(op: arithmetic.Pow, a: Array, b: Array) -> Any:
    if b.dtype.kind == "i":
        least = b.min(initial=0)
        require(least >= 0, f"an exponent is {least}; expected 0 or more with integers")
    return np.power(a, b)


@kernel(arithmetic.SquaredDifference)
@through_float
def squared_difference(op: arithmetic.SquaredDifference, a: Array, b: Array) -> Any:
    return np.square(a - b)
