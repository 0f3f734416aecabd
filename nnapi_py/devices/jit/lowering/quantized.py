"""The elementwise operations that Android computes in fixed point, and tables for unary ones."""

from collections.abc import Callable
from typing import cast

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.fixed_point import INT32_MAX, Multiplier, quantize_multiplier
from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.jit.expressions.encoding import Read, computed_type
from nnapi_py.devices.jit.expressions.fixed_point import inverse_square_root, rescale, rescale_wide
from nnapi_py.devices.jit.expressions.ir import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Argument,
    Expression,
    look_up,
    plus,
)
from nnapi_py.devices.jit.expressions.views import Encoding, View
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, clamped, nearest, steps_range
from nnapi_py.kernels import TypedArray, compute
from nnapi_py.ops import Op, activation, arithmetic, conversion, fixed_point

# Android brings both terms of a sum to a common scale with this many bits below a step.
_HEADROOM_BITS = 20
_BYTE = 2**8


def _rescaled(steps: Expression, factor: float, bound: int = _BYTE) -> Expression:
    return rescale(steps, quantize_multiplier(factor), bound)


def _as_output(
    steps: Expression, factor: float, bound: int, out: OperandType, fused: FuseCode = FuseCode.NONE
) -> Expression:
    is_rectified = steps_range(out, fused)[0] >= 0
    scaled = rescale(steps, quantize_multiplier(factor), bound, is_rectified=is_rectified)
    return clamped(scaled, out, fused).cast(INT32)


def _sum(
    op: arithmetic.Arithmetic, out: OperandType, a: TypedExpression, b: TypedExpression
) -> Expression:
    common, bound = 2 * max(a.type.scale, b.type.scale), _BYTE << _HEADROOM_BITS

    def term(steps: Expression, scale: float) -> Expression:
        if 2 * scale == common:
            return steps << _HEADROOM_BITS - 1
        return _rescaled(steps << _HEADROOM_BITS, scale / common, bound)

    second = -b.numbers if isinstance(op, arithmetic.Sub) else b.numbers
    total = term(a.numbers, a.type.scale) + term(second, b.type.scale)
    return _as_output(total, common / (2**_HEADROOM_BITS * out.scale), bound, out, op.activation)


def _product(
    out: OperandType, a: TypedExpression, b: TypedExpression, fused: FuseCode = FuseCode.NONE
) -> Expression:
    scale = float(np.float32(a.type.scale * b.type.scale))
    return _as_output(a.numbers * b.numbers, scale / out.scale, _BYTE**2, out, fused)


def _prelu(op: Op, out: OperandType, x: TypedExpression, alpha: TypedExpression) -> Expression:
    kept = _as_output(x.numbers, float(np.float32(x.type.scale / out.scale)), _BYTE, out)
    return kept.where(x.numbers >= 0, _product(out, x, alpha))


def _requantized(op: Op, out: OperandType, x: TypedExpression) -> Expression:
    fused = getattr(op, "fuse_code", FuseCode.NONE)
    if x.type.scale == out.scale:
        return clamped(x.numbers, out, fused)
    return _as_output(x.numbers, x.type.scale / out.scale, _BYTE, out, fused)


def _chosen(x: TypedExpression, out: OperandType) -> Expression:
    """`x` in steps of `out`, for the operations that choose between their inputs."""
    if x.is_quantized_like(out):
        return x.numbers
    zero_point = Argument(out.zero_point, FLOAT64)
    stored = x.real.cast(FLOAT64) / Argument(out.scale, FLOAT64) + zero_point
    return clamped(plus(nearest(stored.at_least(-(2**20)).at_most(2**20)), -out.zero_point), out)


def select(
    op: Op, out: OperandType, condition: TypedExpression, a: TypedExpression, b: TypedExpression
) -> Expression:
    """SELECT of any type."""
    return _chosen(a, out).where(condition.numbers, _chosen(b, out))


def joined(x: TypedExpression, out: OperandType) -> Expression:
    """`x` in steps of `out`, with the float32 roundings of Android's concatenation."""
    ratio = x.type.scale * (1 / np.float32(out.scale))
    stored = plus(x.numbers, x.type.zero_point).cast(FLOAT32)
    steps = stored * Argument(ratio, FLOAT32) - Argument(x.type.zero_point * ratio, FLOAT32)
    return nearest(clamped(steps, out))


# For 8-bit inputs. Each takes the operation, the output's type and the inputs, and gives steps.
FIXED_POINT: dict[type[Op], Callable[..., Expression]] = {
    arithmetic.Add: _sum,
    arithmetic.Sub: _sum,
    arithmetic.Mul: lambda op, out, a, b: _product(out, a, b, op.activation),
    arithmetic.Maximum: lambda op, out, a, b: _chosen(a, out).at_least(_chosen(b, out)),
    arithmetic.Minimum: lambda op, out, a, b: _chosen(a, out).at_most(_chosen(b, out)),
    activation.Prelu: _prelu,
    activation.Clamp: _requantized,
    conversion.Quantize: _requantized,
}


def _constant(x: Expression) -> Array:
    numbers = x.load.view.array if isinstance(x, Read) else cast("Argument", x).number
    return numbers.astype(np.int64)


def _rescale(op: Op, x: Expression, mantissa: Expression, shift: Expression) -> Expression:
    return rescale(x, Multiplier(_constant(mantissa), _constant(shift)), INT32_MAX).cast(INT32)


def _over_root(op: Op, x: Expression, square: Expression) -> Expression:
    return rescale_wide(x.cast(INT64), *inverse_square_root(square.cast(INT64))).cast(INT32)


# The parts of the integer LSTMs, which work on int32.
RESCALINGS: dict[type[Op], Callable[..., Expression]] = {
    fixed_point.Rescale: _rescale,
    fixed_point.RsqrtRescale: _over_root,
}


def tabulated(op: Op, out: OperandType, x: TypedExpression) -> Expression:
    """Any function of one quantised input, as a table that the reference's kernel fills."""
    bounds = np.iinfo(x.type.dtype)
    everything = np.arange(bounds.min, bounds.max + 1).astype(x.type.dtype)
    results = TypedArray.empty(out.with_shape(everything.shape))
    compute(op, [TypedArray(everything, x.type.with_shape(everything.shape))], [results])
    table = results.data.astype(computed_type(Encoding.of(out))) - out.zero_point
    return look_up(View.constant(table), plus(x.numbers, x.type.zero_point - bounds.min))
