"""How far two results lie apart, and how far Android's compatibility tests (the CTS) let them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core import shapes
from nnapi_py.core.types import Array


class Tolerance(NamedTuple):
    """An element may be off by `absolute + relative * |expected|`."""

    absolute: float
    relative: float

    def allowance(self, expected: Array) -> Array:
        """Return how far each element may be off. An infinity or a NaN has to match."""
        magnitudes = np.nan_to_num(np.abs(widened(expected)), posinf=0)
        return np.asarray(self.absolute + self.relative * magnitudes)


_FLOAT32 = Tolerance(1e-5, 5 * 2.0**-23)
_FLOAT16 = Tolerance(5 * 2.0**-10, 5 * 2.0**-10)


def tolerance_for(dtype: DTypeLike, *, relaxed: bool = False, exact: bool = False) -> Tolerance:
    """Return the CTS's tolerance for a dtype. The options are those of `assert_close`."""
    dtype = np.dtype(dtype)
    if dtype.kind in "fc":
        return _FLOAT16 if relaxed or dtype == np.float16 else _FLOAT32
    return Tolerance(0 if exact or dtype.kind == "b" else 1, 0)


def widened(array: Array) -> Array:
    """Return the elements in a type in which their differences neither wrap nor round."""
    return array.astype(np.result_type(array, np.float64))


@np.errstate(all="ignore")
def distances(a: Array, b: Array) -> Array:
    """Return the distance of each pair of elements. A NaN is infinitely far from any number."""
    if a.dtype.kind == "b":
        a = a.view(np.uint8) != 0  # any byte but 0 is true
    apart = np.abs(widened(a) - widened(b))
    if a.dtype.kind in "iu":
        apart = np.maximum(apart, a != b)  # float64 cannot tell large int64s apart
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(is_same, 0, np.where(np.isnan(apart), np.inf, apart))


def difference(a: Array, b: Array) -> float:
    """Return the greatest distance between two arrays, which is infinite if their shapes differ."""
    return float(distances(a, b).max(initial=0)) if a.shape == b.shape else np.inf


def complaint(actual: Array, expected: Array, allowed: Array) -> str | None:
    """Return what is wrong with `actual`, if an element is further off than `allowed` says."""
    if actual.shape != expected.shape:
        found, wanted = map(shapes.describe, (actual.shape, expected.shape))
        return f"has the shape {found}; expected {wanted}"
    wrong = np.argwhere(distances(actual, expected) > allowed)
    if not len(wrong):
        return None
    at = tuple(wrong[0].tolist())
    found = f"is {actual[at]!s} at {list(at)}; expected {expected[at]!s}"
    return f"{found} within {allowed[at]:.3g} ({len(wrong)} of {actual.size} elements are off)"


def assert_close(actual: Any, expected: Any, *, relaxed: bool = False, exact: bool = False) -> None:
    """Raise AssertionError unless the results agree within the CTS's tolerances.

    Each is an array, or a list or a dict of arrays as a run gives. The dtype of `actual` chooses
    the tolerance. `relaxed` gives float32 that of float16, and `exact` gives integers none.
    """
    __tracebackhide__ = True
    for label, array, wanted in _pairs(actual, expected):
        got, want = np.asarray(array), np.asarray(wanted)
        if isinstance(wanted, np.ndarray) and (got.dtype.kind in "fc") != (want.dtype.kind in "fc"):
            raise AssertionError(f"{label} is {got.dtype}; expected {want.dtype}")
        allowed = tolerance_for(got.dtype, relaxed=relaxed, exact=exact).allowance(want)
        if found := complaint(got, want, allowed):
            raise AssertionError(f"{label} {found}")


def _pairs(actual: Any, expected: Any) -> list[tuple[str, Any, Any]]:
    if isinstance(actual, Mapping):
        if set(actual) != set(expected):
            raise AssertionError(f"the outputs are {list(actual)}; expected {list(expected)}")
        return [(f"output {name!r}", actual[name], expected[name]) for name in actual]
    if isinstance(actual, Sequence) and actual and isinstance(actual[0], np.ndarray):
        wanted = [expected] if isinstance(expected, np.ndarray) else expected
        if len(actual) != len(wanted):
            raise AssertionError(f"the output count is {len(actual)}; expected {len(wanted)}")
        return [(f"output {i}", actual[i], wanted[i]) for i in range(len(actual))]
    return [("the result", actual, expected)]
