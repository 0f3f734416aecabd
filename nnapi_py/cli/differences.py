"""How far two results lie apart, and how far they may."""

import math

import numpy as np

from nnapi_py.core.types import Array, OperandType

# Shares of a tensor's greatest magnitude, by the bytes of an element.
_FLOAT_TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-4}


def difference(a: Array, b: Array) -> float:
    """The greatest distance between stored values. A lone NaN, or another shape, is infinite."""
    if a.shape != b.shape:
        return math.inf
    wide = np.result_type(a, np.float64)
    with np.errstate(all="ignore"):
        distances = np.abs(a.astype(wide) - b.astype(wide))
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    return float(
        np.where(is_same, 0, np.where(np.isnan(distances), np.inf, distances)).max(initial=0)
    )


def allowance(expected: Array, operand: OperandType, tolerance: float | None, steps: int) -> float:
    """The greatest difference from `expected` that still counts as agreement."""
    if expected.dtype.kind not in "fc":
        return steps * operand.is_quantized
    share = _FLOAT_TOLERANCES[expected.itemsize] if tolerance is None else tolerance
    return share * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
