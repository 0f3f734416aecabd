"""Quantises the float input of a hybrid layer at the run, as the reference does."""

import math
from typing import NamedTuple

import numpy as np

from nnapi_py.core.dynamic_quantization import LEAST_RANGE, InputQuantization
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.ir import FLOAT32, Expression, Reduce
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import Encoding, View
from nnapi_py.devices.jit.lowering.numbers import nearest
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder

_BYTES = Encoding(np.dtype(np.int8), 0, range(-128, 128))
_CENTERED = Encoding(np.dtype(np.int16), 0, range(-255, 256))


class QuantizedRows(NamedTuple):
    """Each row stands for `scale * (steps - zero_point)`. The last two have 1 for a row's axes."""

    steps: View
    scale: View
    zero_point: View | None


def quantize_rows(
    builder: ScheduleBuilder, x: View, row_rank: int, mode: InputQuantization, *, as_bytes: bool
) -> QuantizedRows:
    """A row spans the last `row_rank` axes. Unless it is wanted `as_bytes`, it is centered."""
    real, axes = Read(x), range(-row_rank, 0)

    def by_row(expression: Expression, *, reduces: bool = False) -> View:
        shape = (*x.shape[:-row_rank], *[1] * row_rank)
        return builder.computed(expression, shape, x.shape if reduces else None)

    def greatest(values: Expression) -> Expression:
        """At least 0, and infinite if there is a NaN."""
        finite = values.where(values.equals(values), math.inf)
        return Read(by_row(Reduce("maximum", finite, axes).at_least(0), reduces=True))

    zero_point = None
    if mode is InputQuantization.SYMMETRIC:
        span = greatest(abs(real))
        span = span.like(127).where(span < LEAST_RANGE, span)
        scale, steps = span / 127, nearest(real * (127 / span))
    else:
        low = -greatest(-real)
        span = greatest(real) - low
        scale = span.like(1).where(span < LEAST_RANGE, span / 255)
        zero_point = by_row(nearest(-128 - low / scale))
        steps = nearest(Read(zero_point).cast(FLOAT32) + real * (1 / scale))
        steps = steps.at_least(-128).at_most(127)
        if not as_bytes:
            steps, zero_point = steps - Read(zero_point), None
    result = builder.temporary(x.shape, _BYTES if as_bytes else _CENTERED)
    builder.evaluate(Store(result, steps))
    return QuantizedRows(result, by_row(scale.where(scale < math.inf, math.nan)), zero_point)
