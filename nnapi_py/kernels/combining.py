"""Operations that combine elements in a chosen way."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnapi_py.core.types import Array
from nnapi_py.declare.vectors import require_indexes
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.combining import Combiner, ReduceWindow, SegmentReduce

UFUNCS: dict[Combiner, np.ufunc] = {
    Combiner.ADD: np.add,
    Combiner.MUL: np.multiply,
    Combiner.MIN: np.fmin,
    Combiner.MAX: np.fmax,
}


def widened(x: Array) -> Array:
    """A copy to accumulate in: floats as float64, and the other types as they are."""
    return x.astype(np.float64 if x.dtype.kind == "f" else x.dtype)


@kernel(SegmentReduce)
def segment_reduce(op: SegmentReduce, x: TypedArray, ids: TypedArray, out: TypedArray) -> Array:
    require_indexes(ids.data.ravel().clip(0), op.count, "id")
    bounds = (np.finfo if x.data.dtype.kind == "f" else np.iinfo)(x.data.dtype)
    empty = {Combiner.ADD: 0, Combiner.MUL: 1, Combiner.MIN: bounds.max, Combiner.MAX: bounds.min}
    totals = widened(np.full_like(out.data, empty[op.combiner]))
    is_kept = ids.data >= 0
    UFUNCS[op.combiner].at(totals, ids.data[is_kept], x.data[is_kept])
    return totals


@kernel(ReduceWindow)
def reduce_window(op: ReduceWindow, x: TypedArray, initial: TypedArray, out: TypedArray) -> Any:
    combine, totals = UFUNCS[op.combiner], widened(x.data)
    for number, axis in enumerate(op.axes(x.type)):
        windows = sliding_window_view(totals.swapaxes(0, number), axis.span, 0)
        taps = windows[:: axis.stride, ..., :: axis.dilation]
        totals = combine.reduce(taps, -1, totals.dtype).swapaxes(0, number)
    return combine(initial.data.reshape(()), totals)
