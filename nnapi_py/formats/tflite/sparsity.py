"""Expands a sparse constant, which is stored as a tree with a level for each dimension."""

import math

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.formats.tflite.reader import Level, Sparsity


def densify(values: Array, sparsity: Sparsity, shape: Dims) -> Array:
    """The tensor of `shape` that has `values` at the stored places and zeros elsewhere."""
    order, blocked_axes, levels = sparsity
    rank = len(shape)
    _require(sorted(order) == list(range(rank + len(blocked_axes))) and len(levels) == len(order))
    # How long each dimension is, those of the blocks too, and how far one step along it moves.
    sizes = list(shape)
    steps = [math.prod(shape[axis + 1 :]) for axis in range(rank)]
    for position, axis in enumerate(blocked_axes):
        block = levels[order.index(rank + position)].size
        _require(0 <= axis < rank and block > 0 and sizes[axis] % block == 0)
        sizes.append(block)
        steps.append(steps[axis])
        sizes[axis] //= block
        steps[axis] *= block

    # A compressed level has a segment for each place so far; the last places have a value each.
    stored = max([len(values), *(len(x.segments) for x in levels if x.segments is not None)])
    places: Array = np.zeros(1, np.int64)
    for dimension, level in zip(order, levels, strict=True):
        size, step = sizes[dimension], steps[dimension]
        if level.segments is not None:
            places = _descend(places, level, size, step)
        elif len(places):
            _require(len(places) * size <= stored)
            places = (places[:, None] + np.arange(size) * step).ravel()
    _require(len(places) == len(values))
    dense = np.zeros(math.prod(shape), values.dtype)
    dense[places] = values
    return dense.reshape(shape)


def _descend(places: Array, level: Level, size: int, step: int) -> Array:
    counts = np.diff(np.asarray(level.segments))
    indices = np.empty(0, np.int64) if level.indices is None else level.indices
    _require(len(counts) == len(places) and (counts >= 0).all() and counts.sum() == len(indices))
    _require(((indices >= 0) & (indices < size)).all())
    deeper: Array = np.repeat(places, counts) + indices * step
    return deeper


def _require(condition: object) -> None:
    if not condition:
        raise BadDataError("its sparse indexes contradict its shape or its values")
