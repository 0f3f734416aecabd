"""Inputs, and expected results worked out one element at a time."""

import numpy as np

from tests.support import tensor

BYTE_TYPES = [np.uint8, np.int8]


def counting(*shape, dtype=np.float32):
    """A tensor whose elements are 1, 2, 3 and so on, so that each can be traced."""
    return tensor(np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape), dtype)


def every_byte(dtype, scale, zero_point, shape=(256,)):
    """All 256 values. `zero_point` counts from the least of them."""
    least = np.iinfo(dtype).min
    return tensor(np.arange(least, least + 256).reshape(shape), dtype, scale, least + zero_point)


def by_index(shape, element):
    """The array that has `element(*index)` at each index."""
    return np.array([element(*index) for index in np.ndindex(*shape)]).reshape(shape)


def by_element(function, *arrays):
    """`function` of the Python numbers at each place, with broadcasting."""
    arrays = np.broadcast_arrays(*arrays)
    return by_index(arrays[0].shape, lambda *at: function(*(x[at].item() for x in arrays)))


def assert_same(result, expected):
    """The same shape and the same numbers."""
    assert result.shape == np.shape(expected)
    np.testing.assert_array_equal(result, expected)


def assert_nearest(result, real, out, steps=0.501):
    """`result` holds the numbers of type `out` nearest to `real`, to within `steps`."""
    bounds = np.iinfo(out.dtype)
    exact = np.asarray(real, np.float64) / out.scale + out.zero_point
    assert result.dtype == out.dtype
    np.testing.assert_allclose(result, exact.clip(bounds.min, bounds.max), atol=steps, rtol=0)
