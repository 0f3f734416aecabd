"""Finds extremes as Android's loops do, where every comparison with a NaN is false."""

import math

import numpy as np

from nnapi_py.core.types import Array


def limits(x: Array) -> tuple[float, float]:
    """The least and the greatest value of the array's dtype."""
    if x.dtype.kind == "f":
        return -math.inf, math.inf
    bounds = np.iinfo(x.dtype)
    return bounds.min, bounds.max


def unsigned_zero(x: Array) -> Array:
    """`x` with -0.0 made 0.0, so that an extreme does not depend on the order of the search."""
    return x + 0


def index_of(extreme: np.ufunc, x: Array, axis: int = -1) -> Array:
    """The index along `axis` of the first `np.fmax` or `np.fmin`. A NaN wins only at index 0."""
    is_extreme = x == extreme.reduce(x, axis, keepdims=True)
    return np.where(np.isnan(x.take(0, axis)), 0, is_extreme.argmax(axis))
