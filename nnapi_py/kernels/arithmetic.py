"""Arithmetic on two tensors, element by element, with broadcasting."""

from typing import Any

import numpy as np

from nnapi_py.core.errors import require
from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.elementwise import applying, centered, elementwise, rescaled, stored
from nnapi_py.kernels.wrappers import activate
from nnapi_py.ops.arithmetic import (
    Add,
    Arithmetic,
    Atan2,
    Div,
    Extremum,
    FloorDiv,
    FloorMod,
    Maximum,
    Mul,
    Pow,
    SquaredDifference,
    Sub,
)

# Android brings both terms of a sum to a common scale with this many bits below a step.
_HEADROOM = 2**20


def _activated(
    ufunc: np.ufunc, op: Arithmetic, a: TypedArray, b: TypedArray, out: TypedArray
) -> Array:
    out.tape.do(ufunc, a.data, b.data, out=out.data)
    return activate(out, op.activation)


def _fixed_point_sum(op: Add | Sub, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    common = 2 * max(a.type.scale, b.type.scale)
    sign = -1 if isinstance(op, Sub) else 1
    first = rescaled(centered(a) * _HEADROOM, a.type.scale / common)
    second = rescaled(centered(b) * _HEADROOM * sign, b.type.scale / common)
    total = rescaled(first + second, common / (_HEADROOM * out.type.scale))
    return stored(total, out, op.activation)


@kernel(Add)
@elementwise(_fixed_point_sum)
def add(op: Add, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    return _activated(np.add, op, a, b, out)


@kernel(Sub)
@elementwise(_fixed_point_sum)
def sub(op: Sub, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    return _activated(np.subtract, op, a, b, out)


def product_in_steps(a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    """a * b in steps of `out`. Android multiplies the two scales in float32."""
    scale = float(np.float32(a.type.scale * b.type.scale))
    return rescaled(centered(a) * centered(b), scale / out.type.scale)


@kernel(Mul)
@elementwise(lambda op, a, b, out: stored(product_in_steps(a, b, out), out, op.activation))
def mul(op: Mul, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    return _activated(np.multiply, op, a, b, out)


def _division(out: TypedArray) -> np.ufunc:
    return np.floor_divide if out.data.dtype.kind == "i" else np.divide


@kernel(Div)
@elementwise()
def div(op: Div, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    return _activated(_division(out), op, a, b, out)


@kernel(FloorDiv)
@elementwise()
def floor_div(op: FloorDiv, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    # numpy's own floor division looks past the rounding of the quotient: its 1 // 0.1 is 9.
    return _division(out)(a.data, b.data) // 1


def as_output(x: TypedArray, out: TypedArray) -> Any:
    """`x` as `out` stores it, for operations that choose between inputs.

    Here Android adds the zero point before it rounds.
    """
    if x.type.quantization == out.type.quantization:
        return x.data
    steps = x.real.astype(np.float64) / out.type.scale
    return stored(round_half_away(steps + out.type.zero_point) - out.type.zero_point, out)


def _choose(op: Extremum, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    choose = np.maximum if isinstance(op, Maximum) else np.minimum
    return choose(as_output(a, out), as_output(b, out))


kernel(Extremum)(elementwise(_choose)(_choose))
kernel(FloorMod)(elementwise()(applying(np.mod)))
kernel(Atan2)(elementwise()(applying(np.arctan2)))


@kernel(Pow)
@elementwise()
def power(op: Pow, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    if b.data.dtype.kind == "i":
        least = b.data.min(initial=0)
        require(least >= 0, f"an exponent is {least}; expected 0 or more with integers")
    return np.power(a.data, b.data, out=out.data)


@kernel(SquaredDifference)
@elementwise()
def squared_difference(op: SquaredDifference, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    return np.square(a.data - b.data, out=out.data)
