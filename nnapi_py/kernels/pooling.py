"""Pools. Each is separable: it is taken down the rows, and then across the columns."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.base import Tensor, kernel
from nnapi_py.kernels.window import reduce_along
from nnapi_py.kernels.wrappers import activate, as_stored, channels_last, through_float
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D
from nnapi_py.ops.window import Window


def _pool(combine: np.ufunc, image: Array, window: Window, start: float = 0) -> Array:
    down = reduce_along(combine, image, 1, window.rows, start)
    return reduce_along(combine, down, 2, window.columns, start)


@kernel(MaxPool2D)
@as_stored
@channels_last
def max_pool(op: MaxPool2D, x: Tensor, out: Tensor) -> Array:
    least = np.iinfo(x.data.dtype).min if x.type.is_quantized else -np.inf
    return activate(_pool(np.maximum, x.data, op.window(x.type), least), op.activation, out.type)


@kernel(AveragePool2D)
@as_stored
@channels_last
def average_pool(op: AveragePool2D, x: Tensor, out: Tensor) -> Array:
    window = op.window(x.type)
    inside = window.pixels_inside()
    count = np.full_like(inside, op.size.width * op.size.height) if op.count_padding else inside
    if x.type.is_quantized:
        sums = _pool(np.add, x.data.astype(np.int64), window)
        sums += (count - inside) * x.type.zero_point
        mean = np.sign(sums) * ((np.abs(sums) + count // 2) // count)
    else:
        mean = _pool(np.add, x.data, window) / count.astype(np.float32)
    return activate(mean, op.activation, out.type)


@kernel(L2Pool2D)
@through_float
@channels_last
def l2_pool(op: L2Pool2D, x: Tensor, out: Tensor) -> Array:
    window = op.window(x.type)
    mean = _pool(np.add, np.square(x.data), window) / window.pixels_inside().astype(np.float32)
    return activate(np.sqrt(mean), op.activation, out.type)
