"""SVDF in integers, with LiteRT's roundings."""

import numpy as np

from nnapi_py.core.fixed_point import WORD16
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.recurrent import filter_history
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
    products = centered(x) @ centered(feature_weights).T
    features = WORD16.saturate(rescaled(products, _factor(x, feature_weights, state)))
    new_state, sums = filter_history(centered(state), features, centered(time_weights), op.rank)
    steps = rescaled(sums + (bias.data if bias else 0), _factor(state, time_weights, out[1]))
    return [new_state, stored(steps, out[1])]
