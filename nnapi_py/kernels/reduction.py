"""Operations that sum up, or search, the elements along axes."""

import math
from typing import Any

import numpy as np

from nnapi_py.core.fixed_point import multiply_by_quantized_multiplier
from nnapi_py.core.quantization import mean_multiplier
from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import sum_output, terms
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.ordering import index_of, limits, unsigned_zero
from nnapi_py.kernels.rescaling import stored
from nnapi_py.kernels.wrappers import as_stored, quantized_alike, through_float
from nnapi_py.ops import reduction
from nnapi_py.ops.reduction import Cumsum, Mean, Reduction, TopkV2


@kernel(reduction.ReduceSum)
def reduce_sum(op: reduction.ReduceSum, x: TypedArray, out: TypedArray) -> Array:
    axes = op.reduced(x.data.ndim)
    if op.adds_in_order(x.type):
        rows = np.moveaxis(x.data, axes, range(len(axes))).reshape(-1, out.data.size)
        return unsigned_zero(rows.cumsum(0)[-1])
    return sum_output(terms(x).sum(axes), x, out)


@kernel(reduction.ReduceProd)
@through_float
def reduce_prod(op: Reduction, x: Array) -> Array:
    axes = op.reduced(x.ndim)
    product = x.prod(axes, np.float64 if x.dtype.kind == "f" else np.int64)
    return np.where(x.all(axes), product, 0)  # on Android a zero wins, even over infinity


@kernel(reduction.ReduceMax)
@as_stored
def reduce_max(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    least, _ = limits(x.data)
    return unsigned_zero(np.fmax.reduce(x.data, op.reduced(x.data.ndim), initial=least))


@kernel(reduction.ReduceMin)
@as_stored
def reduce_min(op: Reduction, x: TypedArray, out: TypedArray) -> Any:
    _, greatest = limits(x.data)
    return unsigned_zero(np.fmin.reduce(x.data, op.reduced(x.data.ndim), initial=greatest))


kernel(reduction.ReduceAll)(lambda op, x, out: x.data.all(op.reduced(x.data.ndim)))
kernel(reduction.ReduceAny)(lambda op, x, out: x.data.any(op.reduced(x.data.ndim)))
kernel(reduction.Argmax)(lambda op, x, out: index_of(np.fmax, x.data, op.axis))
kernel(reduction.Argmin)(lambda op, x, out: index_of(np.fmin, x.data, op.axis))


@kernel(Mean)
def mean(op: Mean, x: TypedArray, out: TypedArray) -> Any:
    axes = op.reduced(x.data.ndim)
    count = math.prod(x.data.shape[axis] for axis in axes)
    if x.data.dtype.kind == "f":
        return terms(x).sum(axes) / count
    if quantized_alike(x, out):
        total = x.data.sum(axes, np.int64)
        return (total - np.fmod(total, count)) // count  # Android's, which is C's division
    multiplier = mean_multiplier(x.type, out.type, count or 1)
    return stored(multiply_by_quantized_multiplier(terms(x).sum(axes), multiplier), out)


@kernel(TopkV2)
def topk_v2(op: TopkV2, x: TypedArray, out: list[TypedArray]) -> list[Array]:
    indices = x.data.argsort(kind="stable")[..., ::-1][..., : op.k]
    return [np.take_along_axis(x.data, indices, -1), indices]


@kernel(Cumsum)
def cumsum(op: Cumsum, x: TypedArray, out: TypedArray) -> Array:
    step = -1 if op.reverse else 1
    totals = terms(x).swapaxes(op.axis, 0)[::step].cumsum(0)
    if op.exclusive:
        totals = np.concatenate([np.zeros_like(totals[:1]), totals[:-1]])
    return sum_output(totals[::step].swapaxes(op.axis, 0), x, out)
