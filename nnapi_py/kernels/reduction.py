"""Operations that sum up, or search, the elements along axes."""

import math
from typing import Any

import numpy as np

from nnapi_py.core.fixed_point import (
    Multiplier,
    multiply_by_quantized_multiplier,
    quantize_multiplier,
)
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.elementwise import stored
from nnapi_py.kernels.wrappers import as_float32, as_stored, through_float
from nnapi_py.ops import reduction
from nnapi_py.ops.reduction import Cumsum, Mean, Reduction, TopkV2


def _axes(op: Reduction, x: TypedArray) -> tuple[int, ...]:
    return op.reduced(x.data.ndim)


def _limits(x: TypedArray) -> tuple[float, float]:
    """The least and the greatest value, which are the extremes of no elements at all."""
    if x.data.dtype.kind == "f":
        return -math.inf, math.inf
    bounds = np.iinfo(x.data.dtype)
    return bounds.min, bounds.max


@kernel(reduction.ReduceSum)
@through_float
def reduce_sum(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    return x.data.sum(_axes(op, x))


@kernel(reduction.ReduceProd)
@through_float
def reduce_prod(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    # On Android a zero wins, even over a product that has overflowed.
    return np.where(x.data.all(_axes(op, x)), x.data.prod(_axes(op, x)), 0)


@kernel(reduction.ReduceMax)
@as_stored
def reduce_max(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    return x.data.max(_axes(op, x), initial=_limits(x)[0])


@kernel(reduction.ReduceMin)
@as_stored
def reduce_min(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    return x.data.min(_axes(op, x), initial=_limits(x)[1])


@kernel(reduction.ReduceAll)
def reduce_all(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    return x.data.all(_axes(op, x))


@kernel(reduction.ReduceAny)
def reduce_any(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    return x.data.any(_axes(op, x))


def _divided(factor: float, count: int) -> Multiplier:
    """factor / count, to the bit as TFLite has it."""
    mantissa, shift = quantize_multiplier(factor)
    gain = min(count.bit_length() - 1, 31 + int(shift))
    return Multiplier((mantissa << gain) // count, shift - gain)


def _real_mean(real: Array, axes: tuple[int, ...], count: int, out: TypedArray) -> Array:
    """Numpy adds short rows slowly, as in a mean over pixels, where a matrix product is quick."""
    tape, first, stop = out.tape, min(axes, default=0), max(axes, default=0) + 1
    sums = tape.scratch("sums", out.data.shape, real.dtype)
    if len(axes) == stop - first and stop < real.ndim and real.size:
        rows = real.reshape(math.prod(real.shape[:first]), count, -1)
        tape.do(np.matmul, np.ones(count, real.dtype), rows, out=sums.reshape(len(rows), -1))
    else:
        kept = [size for axis, size in enumerate(real.shape) if axis not in axes]
        tape.do(np.add.reduce, real, axis=axes, out=sums.reshape(kept))
    return tape.do(np.divide, sums, count, out=out.data)


@kernel(Mean)
def mean(op: Mean, x: TypedArray, out: TypedArray) -> Any:
    axes = _axes(op, x)
    count = math.prod(x.data.shape[axis] for axis in axes)
    if x.data.dtype.kind == "f":
        return _real_mean(as_float32(x).data, axes, count, out)
    total = x.data.sum(axes, np.int64)
    if x.type.quantization == out.type.quantization:
        return np.sign(total) * (np.abs(total) // count)  # Android's, which is C's division
    multiplier = _divided(x.type.scale / out.type.scale, count or 1)
    steps = multiply_by_quantized_multiplier(total - count * x.type.zero_point, multiplier)
    return stored(steps, out)


@kernel(reduction.Argmax)
def argmax(op: reduction.Argmax, x: TypedArray, out: TypedArray) -> Any:
    return x.data.argmax(op.axis)


@kernel(reduction.Argmin)
def argmin(op: reduction.Argmin, x: TypedArray, out: TypedArray) -> Any:
    return x.data.argmin(op.axis)


@kernel(TopkV2)
def topk_v2(op: TopkV2, x: TypedArray, out: list[TypedArray]) -> list[Array]:
    indices = x.data.argsort(kind="stable")[..., ::-1][..., : op.k]
    return [np.take_along_axis(x.data, indices, -1), indices]


@kernel(Cumsum)
@through_float
def cumsum(op: Cumsum, x: TypedArray, out: TypedArray) -> Array:
    step = -1 if op.reverse else 1
    terms, totals = (each.data.swapaxes(op.axis, 0)[::step] for each in (x, out))
    if op.exclusive:
        terms = np.roll(terms, 1, axis=0)
        terms[:1] = 0
    totals[...] = terms.cumsum(0)
    return out.data
