"""When Winograd's method is as accurate on floats as the direct one.

In a square of 2 x 2, each output is made from its own window alone. But there an input also meets
the taps of its neighbours, in terms that cancel only up to rounding. That shows where one input or
one weight stands far out, and an infinity would become a NaN. Those get the direct method.
"""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.ir import Reduce
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder

_SIDE = 2
# With fewer channels, ordinary inputs stand out too.
_LEAST_DEPTH = 32
# No sum of products of such numbers overflows.
_GREATEST = 2.0**48


def sides_for(weights: View, sides: list[int]) -> list[int]:
    """Those of these sides of squares that the guard can protect, for this filter."""
    is_possible = _SIDE in sides and weights.shape[3] >= _LEAST_DEPTH
    return [_SIDE] if is_possible and _has_even_weights(weights.array) else []


def _has_even_weights(weights: Array) -> bool:
    """Whether no weight outweighs all the channels of any tap of its filter together."""
    magnitudes = np.abs(weights, dtype=np.float32)
    weakest_taps = magnitudes.sum(3).min((1, 2))
    return bool((magnitudes.max((1, 2, 3)) <= np.minimum(weakest_taps, _GREATEST)).all())


def has_even_input(builder: ScheduleBuilder, source: View) -> View:
    """A flag that is set if no element outweighs the other channels of its pixel together."""
    magnitudes = abs(Read(source))
    greatest, total = (Reduce(name, magnitudes, [-1]) for name in ("maximum", "add"))
    # A NaN makes the total one, which fails the comparison.
    is_even = greatest * 2 <= total.at_most(_GREATEST)
    by_pixel = builder.computed(is_even, (*source.shape[:3], 1), source.shape).reshape(-1)
    return builder.computed(Reduce("and", Read(by_pixel), [-1]), (), by_pixel.shape)
