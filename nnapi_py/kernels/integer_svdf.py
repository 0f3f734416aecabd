"""SVDF in integers, with LiteRT's roundings."""

import numpy as np

from nnapi_py.core.fixed_point import WORD16
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.rescaling import centered, rescaled, stored
from nnapi_py.ops.integer_svdf import IntegerSvdf


def _factor(a: TypedArray, b: TypedArray, result: TypedArray) -> float:
    return float(np.float32(a.type.scale) * b.type.scale / result.type.scale)


@kernel(IntegerSvdf)
def integer_svdf(
    op: IntegerSvdf,
    x: TypedArray,
    feature_weights: TypedArray,
    time_weights: TypedArray,
    bias: TypedArray | None,
    state: TypedArray,
    out: list[TypedArray],
) -> list[Array]:
    batch, units = out[1].type.dims
    history = centered(state).reshape(batch, *time_weights.type.dims)
    features = centered(x) @ centered(feature_weights).T
    history[..., -1] = WORD16.saturate(rescaled(features, _factor(x, feature_weights, state)))
    filtered = (history * centered(time_weights)).sum(-1)
    total = filtered.reshape(batch, units, op.rank).sum(-1) + (bias.data if bias else 0)
    history[..., 0] = 0  # the oldest place comes round as the free one
    steps = rescaled(total, _factor(state, time_weights, out[1]))
    return [np.roll(history, -1, -1), stored(steps, out[1])]
