"""Keeps Winograd's method on floats as accurate as the direct one.

In a square of 2 x 2, each output is made from its own window alone. But there an input also meets
the taps of its neighbours, in terms that cancel only up to rounding. That shows where one input or
one weight stands far out, and an infinity would become a NaN. Those get the direct method.
"""

from collections.abc import Callable

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.emitters.depthwise import Depthwise
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.ir import FLOAT32, Accumulator, Reduce
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import Encoding, Storage, View
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.devices.jit.scheduling.control import Jump, Label
from nnapi_py.devices.jit.scheduling.stages import DepthwiseStage
from nnapi_py.ops.window import Window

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


def add_corrections(
    builder: ScheduleBuilder,
    source: View,
    window: Window,
    store: Store,
    add_direct: Callable[[Store, View], None],
) -> None:
    """Compute again each output that has an outlier in its window.

    `add_direct(store, wanted_rows)` adds the same convolution by the direct method.
    """
    outliers, result, end = _outliers(builder, source), store.destination, Label()
    greatest = Reduce("maximum", Read(outliers.reshape(-1)), [-1])
    builder.add(Jump(end, unless=builder.computed(greatest > 0, (), (outliers.array.size,))))

    images, rows, width, _ = result.shape
    wanted = View.new((images, rows, width, 1), Encoding(FLOAT32), Storage.ARENA)
    pool, pooled = Depthwise(window, "maximum", FLOAT32), Store(wanted, Accumulator(FLOAT32))
    builder.add(DepthwiseStage(builder.target, outliers, pool, pooled))
    in_row = Reduce("maximum", Read(wanted[..., 0]), [-1]) > 0
    wanted_rows = builder.computed(in_row, (images, rows, 1), (images, rows, width))

    direct = View.new(result.shape, result.encoding, Storage.ARENA)
    add_direct(store.into(direct), wanted_rows[..., 0])
    builder.evaluate(Store(result, Read(direct).where(Read(wanted) > 0, Read(result))))
    builder.add(end)


def _outliers(builder: ScheduleBuilder, source: View) -> View:
    """For each pixel, 1 if one of its channels outweighs all the others together, or else 0."""
    magnitudes = abs(Read(source))
    greatest, total = (Reduce(name, magnitudes, [-1]) for name in ("maximum", "add"))
    # With a NaN the total is NaN, which fails the comparison.
    is_even = greatest * 2 <= total.at_most(_GREATEST)
    flags = total.like(0).where(is_even, 1)
    return builder.computed(flags, (*source.shape[:3], 1), source.shape)
