"""How a hybrid layer, with a float input and quantised weights, quantises that input at the run."""

from enum import IntEnum

import numpy as np

from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.types import Array

# A row that spans less counts as zeros, since the inverse of its scale could overflow.
LEAST_RANGE = 2.0**-100


class InputQuantization(IntEnum):
    """Whether the input becomes int8, and if so whether it gets a zero point."""

    NONE = 0
    SYMMETRIC = 1
    ASYMMETRIC = 2


def quantize_rows(rows: Array, mode: InputQuantization) -> tuple[Array, Array, Array]:
    """Return whole numbers from -128 to 127, and each row's scale and zero point, as LiteRT does.

    Every step is in float32. A row with NaN or infinity gets a scale that is not finite.
    """
    low, high = rows.min(-1, keepdims=True, initial=0), rows.max(-1, keepdims=True, initial=0)
    if mode is InputQuantization.SYMMETRIC:
        span = np.maximum(-low, high)
        span = np.where(span < LEAST_RANGE, 127, span)
        return round_half_away(rows * (127 / span)), span / 127, np.zeros_like(span)
    scale = np.where(high - low < LEAST_RANGE, 1, (high - low) / 255)
    zero_point = round_half_away(-128 - low / scale)
    return round_half_away(zero_point + rows * (1 / scale)).clip(-128, 127), scale, zero_point
