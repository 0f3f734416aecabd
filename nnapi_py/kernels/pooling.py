"""Pools. Each is separable: it is taken down the rows, and then across the columns."""

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.quantization import activation_range
from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import sum_output, terms
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.ordering import limits, unsigned_zero
from nnapi_py.kernels.window import reduce_ranges
from nnapi_py.kernels.wrappers import activate, as_stored, channels_last, quantized_alike
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D
from nnapi_py.ops.window import Window


def _pool(combine: np.ufunc, images: Array, window: Window, empty: float = 0) -> Array:
    down = reduce_ranges(combine, images, 1, *window.rows.extents(), empty)
    return reduce_ranges(combine, down, 2, *window.columns.extents(), empty)


def _activated(values: Array, activation: FuseCode, out: TypedArray) -> Array:
    if out.type.is_quantized:
        return values.clip(*activation_range(activation, out.type))
    return activate(values, activation)


@kernel(MaxPool2D)
@as_stored
@channels_last
def max_pool_2d(op: MaxPool2D, x: TypedArray, out: TypedArray) -> Array:
    least, _ = limits(x.data)
    maxima = _pool(np.maximum, x.data, op.window(x.type), least)
    return _activated(unsigned_zero(maxima), op.activation, out)


@kernel(AveragePool2D)
@channels_last
def average_pool_2d(op: AveragePool2D, x: TypedArray, out: TypedArray) -> Array:
    window = op.window(x.type)
    count = op.size.width * op.size.height if op.count_padding else window.pixels_inside()
    sums = 0 + _pool(np.add, terms(x), window)  # Android starts from +0.0
    if x.type.is_quantized and quantized_alike(x, out):
        # Android averages the stored integers, and rounds ties away from zero.
        total = sums + count * x.type.zero_point
        mean = np.sign(total) * ((np.abs(total) + count // 2) // count)
    else:
        mean = sum_output(sums, x, out, count)
    return _activated(mean, op.activation, out)


@kernel(L2Pool2D)
@channels_last
def l2_pool_2d(op: L2Pool2D, x: TypedArray, out: TypedArray) -> Array:
    window = op.window(x.type)
    mean_square = _pool(np.add, np.square(terms(x)), window) / window.pixels_inside()
    return activate(np.sqrt(mean_square), op.activation)
