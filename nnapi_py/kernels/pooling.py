"""Pools. Each is separable: it is taken down the rows, and then across the columns."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import as_factors
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.tape import Tape
from nnapi_py.kernels.window import reduce_along
from nnapi_py.kernels.wrappers import activate, as_stored, channels_last, through_float
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D
from nnapi_py.ops.window import Window


def _pool(tape: Tape, combine: np.ufunc, image: Array, window: Window, start: float = 0) -> Array:
    down = reduce_along(tape, combine, image, 1, window.rows, start)
    return reduce_along(tape, combine, down, 2, window.columns, start)


@kernel(MaxPool2D)
@as_stored
@channels_last
def max_pool(op: MaxPool2D, x: TypedArray, out: TypedArray) -> Array:
    least = np.iinfo(x.data.dtype).min if x.type.is_quantized else -np.inf
    out.tape.copy(_pool(out.tape, np.maximum, x.data, op.window(x.type), least), out.data)
    return activate(out, op.activation)


def _rounded_mean(sums: Array, of_padding: Array, count: Array) -> Array:
    total = sums + of_padding
    mean: Array = np.sign(total) * ((np.abs(total) + count // 2) // count)
    return mean


@kernel(AveragePool2D)
@as_stored
@channels_last
def average_pool(op: AveragePool2D, x: TypedArray, out: TypedArray) -> Array:
    tape, window = out.tape, op.window(x.type)
    inside = window.pixels_inside()
    count = np.full_like(inside, op.size.width * op.size.height) if op.count_padding else inside
    if x.type.is_quantized:
        sums = _pool(tape, np.add, as_factors(tape, x.data, 0, np.int64), window)
        tape.compute(_rounded_mean, sums, (count - inside) * x.type.zero_point, count, out=out.data)
    else:
        sums = _pool(tape, np.add, x.data, window)
        tape.do(np.divide, sums, count.astype(np.float32), out=out.data)
    return activate(out, op.activation)


@kernel(L2Pool2D)
@through_float
@channels_last
def l2_pool(op: L2Pool2D, x: TypedArray, out: TypedArray) -> Array:
    tape, window = out.tape, op.window(x.type)
    squares = tape.do(np.square, x.data, out=tape.scratch("squares", x.data.shape, np.float32))
    sums = _pool(tape, np.add, squares, window)
    tape.do(np.divide, sums, window.pixels_inside().astype(np.float32), out=out.data)
    tape.do(np.sqrt, out.data, out=out.data)
    return activate(out, op.activation)
