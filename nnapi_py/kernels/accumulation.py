"""The number types of weighted sums: what goes into one, and how it becomes an output.

Convolutions and matrix products of every type are computed in floating point, where BLAS is.
Float16 and 8-bit weights beside float inputs become float32. Quantised operands become whole
numbers in a float type that is wide enough to sum them exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core.codes import FuseCode, OperandCode
from nnapi_py.core.fixed_point import quantize_multiplier
from nnapi_py.core.quantization import ACTIVATION_RANGES, activation_range, scales
from nnapi_py.core.types import Array, OperandType
from nnapi_py.kernels.base import TypedArray
from nnapi_py.kernels.tape import Tape

_EXACT_IN_FLOAT32 = 2**24


def centered(data: Array, zero_point: int, dtype: DTypeLike) -> Array:
    """`data - zero_point` in `dtype`. Where that changes nothing, it is `data` itself."""
    if zero_point:
        difference: Array = np.subtract(data, zero_point, dtype=dtype)
        return difference
    return data.astype(dtype, copy=False)


def as_factors(tape: Tape, data: Array, zero_point: int, dtype: DTypeLike) -> Array:
    """`centered`, on a tape and in one piece."""
    if data.dtype == dtype:
        return tape.packed("factors", data)
    factors = tape.copy(data, tape.scratch("factors", data.shape, dtype))
    return tape.do(np.subtract, factors, zero_point, out=factors) if zero_point else factors


def prepared_weights(
    weights: TypedArray, x: TypedArray, arrange: Callable[..., Array], *arguments: Hashable
) -> Array:
    """The factors for `x`, in the dtype for the sums.

    `arrange(values, *arguments)` lays them out, so that a sum runs along all axes but the last.
    """
    if not x.type.is_quantized:
        return weights.derived(_real, arrange, *arguments)
    narrow, gain = weights.derived(_whole, np.float32, arrange, *arguments)
    if gain * (256**x.data.itemsize - 1) <= _EXACT_IN_FLOAT32:
        return narrow
    if gain * x.derived(_span) <= _EXACT_IN_FLOAT32:  # this input may still be narrow enough
        return narrow
    return weights.derived(_whole, np.float64, arrange, *arguments)[0]


def _span(x: TypedArray) -> int:
    zero = x.type.zero_point
    return int(x.data.max(initial=zero)) - int(x.data.min(initial=zero))


def _real(weights: TypedArray, arrange: Callable[..., Array], *arguments: Hashable) -> Array:
    return arrange(weights.real, *arguments)


def _whole(
    weights: TypedArray, dtype: DTypeLike, arrange: Callable[..., Array], *arguments: Hashable
) -> tuple[Array, float]:
    """The factors, and their gain: no partial sum exceeds that times the range of the input."""
    factors = arrange(centered(weights.data, weights.type.zero_point, dtype), *arguments)
    terms = tuple(range(factors.ndim - 1))
    positive = factors.clip(min=0).sum(terms, np.float64)
    negative = positive - factors.sum(terms, np.float64)
    return factors, float(np.max([positive, negative]))


@lru_cache(16)  # so that it keeps its epilogues, as a constant does
def zero_bias(channels: int) -> TypedArray:
    """The bias of an operation that has none."""
    return TypedArray(
        np.zeros(channels, np.int32), OperandType(OperandCode.TENSOR_INT32, (channels,))
    )


def room_for_sums(tape: Tape, out: Array, weights: Array) -> Array:
    """Where to sum the products for `out`: in place if its dtype allows."""
    return out if out.dtype == weights.dtype else tape.scratch("sums", out.shape, weights.dtype)


def epilogue(
    activation: FuseCode,
    x: TypedArray,
    weights: TypedArray,
    bias: TypedArray,
    out: TypedArray,
    pixels: int = 1,
    *,
    rounds_twice: bool = True,
) -> Callable[[Tape, Array, Array], None]:
    """A function `(tape, sums, target)` that adds the bias, activates, and stores in `target`.

    The sums, which it may overwrite, are whole rows of `pixels` pixels, or one shorter row. Numpy
    is twice as fast along those as along the few channels of one pixel.
    """
    if not x.type.is_quantized:
        return bias.derived(_Activation, activation, pixels)
    types = x.type.scale, weights.type, out.type
    return bias.derived(_Requantization, activation, *types, pixels, rounds_twice)


class _Activation:
    def __init__(self, bias: TypedArray, activation: FuseCode, pixels: int) -> None:
        self.bias = np.tile(bias.real, (1, pixels))
        self.bounds = None if activation is FuseCode.NONE else ACTIVATION_RANGES[activation]

    def __call__(self, tape: Tape, sums: Array, target: Array) -> None:
        bias = self.bias[:, : sums.size]
        rows = sums.reshape(-1, bias.size)
        tape.do(np.add, rows, bias, out=rows)
        if self.bounds:
            tape.clip(rows, *self.bounds)
        if target is not sums:
            tape.copy(sums, target)


class _Requantization:
    """`multiply_by_quantized_multiplier` in float64, where numpy takes a third of the time.

    Rounding to the nearest in the high multiply and again in the shift is rounding once, after a
    nudge away from zero by half of the shift's last bit. Sums below 2 ** 22 times a 31-bit
    mantissa are exact. Greater ones could round otherwise only within 2 ** -44 of a tie.
    """

    def __init__(
        self,
        bias: TypedArray,
        activation: FuseCode,
        input_scale: float,
        weights: OperandType,
        out: OperandType,
        pixels: int,
        rounds_twice: bool,
    ) -> None:
        # Android rounds this product to float32 and TensorFlow Lite does not, which moves about one
        # result in a million by a step. Scales by channel follow the latter, whose models use them.
        precision = np.float32 if weights.channels is None else np.float64
        product = np.multiply(scales(weights).ravel(), input_scale, dtype=precision)
        real = np.broadcast_to(product.astype(np.float64) / out.scale, bias.data.shape)
        mantissa, shift = quantize_multiplier(real)
        multiplier = np.ldexp(mantissa, shift - 31)
        nudge = np.ldexp(shift < 0, shift - 1 - 31 * (not rounds_twice), dtype=np.float64)

        # Counted from the least stored value nothing is negative, so the cast rounds down.
        self.least = np.iinfo(out.dtype).min
        self.bounds = [float(bound - self.least) for bound in activation_range(activation, out)]
        self.zero = out.zero_point - self.least
        self.unsigned = np.dtype(f"u{out.dtype.itemsize}")
        offset = bias.data * multiplier + (self.zero + 0.5 + nudge)
        self.terms = np.tile([multiplier, offset, 2 * nudge], pixels)

    def __call__(self, tape: Tape, sums: Array, target: Array) -> None:
        multiplier, offset, turn = self.terms[:, np.newaxis, : sums.size]
        steps = sums.reshape(-1, offset.size)
        if steps.dtype != np.float64:
            steps = tape.copy(steps, tape.scratch("steps", steps.shape, np.float64))
        tape.do(np.multiply, steps, multiplier, out=steps)
        tape.do(np.add, steps, offset, out=steps)
        if self.bounds[0] < self.zero:  # negative sums are nudged the other way, if they count
            turns = tape.scratch("turns", steps.shape, np.float64)
            tape.do(np.less, steps, self.zero + 0.5, out=turns)
            tape.do(np.multiply, turns, turn, out=turns)
            tape.do(np.subtract, steps, turns, out=steps)
        tape.clip(steps, *self.bounds)
        tape.copy(steps.reshape(target.shape), target.view(self.unsigned))
        if self.least:
            tape.do(np.bitwise_xor, target, self.least, out=target)
