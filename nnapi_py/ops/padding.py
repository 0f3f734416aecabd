"""Padding, with a constant or a mirror image."""

from bisect import bisect_left
from enum import IntEnum
from typing import Any, cast

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import FLOATS, QUANT8S, or_any_type, typings
from nnapi_py.declare.op import REQUIRED, Limit, arguments
from nnapi_py.declare.rules import same_quantization, up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, real, scalar, tensor
from nnapi_py.declare.vectors import (
    Margins,
    checked_sizes,
    margin_totals,
    margins,
    require_length,
    row,
)
from nnapi_py.ops.rearrangement import Rearrangement, same_rank
from nnapi_py.ops.reshaping import MOVABLE_REALS


def zero_point_is_zero(inputs: OperandTypes, _: OperandTypes) -> str | None:
    """Android first padded with the byte 0, whatever that stood for."""
    return f"the input {inputs[0]} has a zero point" if inputs[0].zero_point else None


class Padding(Rearrangement):
    """Adds `paddings[axis]`, a pair of counts, before and after each axis."""

    paddings: Margins

    def infer(self, x: OperandType) -> Dims:
        added = margin_totals(self.paddings, "paddings", x.rank)
        return tuple(map(sum, zip(x.dims, added, strict=True)))


class Pad(Padding, code=OperationCode.PAD, level=2):
    """Pads each axis with zeros: `paddings[axis]` says how many before and after."""

    forms = (Form((INPUT_UP_TO_4D, margins("paddings"))),)
    types = MOVABLE_REALS
    limits = (Limit(zero_point_is_zero, lifted_at=3),)
    android_checks = (up_to_4d, same_quantization)


class PadV2(Padding, code=OperationCode.PAD_V2, level=3):
    """Like PAD, with `value`, which for a quantised tensor is the stored integer."""

    value: float = 0

    forms = (Form((INPUT_UP_TO_4D, margins("paddings"), real("value"))),)
    types = or_any_type(*typings(*FLOATS), *typings(*QUANT8S, S=OperandCode.INT32))
    android_checks = (up_to_4d, same_quantization)
    method = arguments("paddings", "value", value=REQUIRED)

    def fill(self, output: OperandType) -> float:
        return self.value


class MirrorMode(IntEnum):
    """Whether the mirror stands on the edge's elements, or beside them so that they repeat."""

    REFLECT = 0
    SYMMETRIC = 1


def _a_pair_for_each_axis(inputs: OperandTypes, _: OperandTypes) -> str | None:
    x, paddings = inputs[:2]
    expected = (len(x.shape) if x.shape else None, 2)
    if not shapes.agree(paddings.shape, expected):
        return f"input 1 (paddings) is {paddings}; expected {shapes.describe(expected)}"
    return None


class MirrorPad(Padding, code=OperationCode.MIRROR_PAD, level=7):
    """Like PAD, with a mirror image of the input."""

    mode: MirrorMode = MirrorMode.REFLECT

    forms = (Form((INPUT, margins("paddings"), scalar("mode", parse=MirrorMode))),)
    limits = (Limit(_a_pair_for_each_axis), Limit(same_quantization), Limit(same_rank))
    method = arguments("paddings", "mode")

    def infer(self, x: OperandType) -> Dims:
        dims = super().infer(x)
        for axis, pair in enumerate(self.paddings):
            most = max(x.dims[axis] - (self.mode == MirrorMode.REFLECT), 0)
            if max(pair) > most:
                found = f"the padding of axis {axis} is {list(pair)}"
                raise OpFailedError(f"{found}; expected {most} at most, which can be mirrored")
        return dims

    @decomposition(exact=always)
    def as_gathers(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        for axis, pair in enumerate(self.paddings):
            if any(pair):
                places = np.pad(
                    np.arange(x.type.dims[axis]), pair, cast("Any", self.mode.name.lower())
                )
                x = b.gather(x, b.constant(places), axis=axis)
        return x


class InteriorPad(Rearrangement, name="INTERIOR_PAD"):
    """Puts `value` before, after and between the elements of each axis. A negative edge crops."""

    before: tuple[int, ...]
    after: tuple[int, ...]
    between: tuple[int, ...]

    forms = (Form((INPUT, tensor("value"), row("before"), row("after"), row("between"))),)
    types = or_any_type()

    def meetings(self, x: Dims, out: Dims) -> tuple[list[slice], list[slice]]:
        """Return the subscript of the elements that are kept, and that of their places."""
        sources, targets = [], []
        for count, size, low, gap in zip(x, out, self.before, self.between, strict=True):
            places = range(low, low + count * (gap + 1), gap + 1)
            sources.append(slice(bisect_left(places, 0), bisect_left(places, size)))
            kept = places[sources[-1]] or range(0)
            targets.append(slice(kept.start, kept.stop, kept.step))
        return sources, targets

    def infer(self, x: OperandType, value: OperandType) -> Dims:
        require(value.size == 1, f"the value is {value}; expected one element")
        for role in ("before", "after", "between"):
            require_length(getattr(self, role), f"padding {role}", x.rank)
        gaps = checked_sizes(self.between, "padding between")
        axes = zip(x.dims, self.before, self.after, gaps, strict=True)
        return tuple(size + low + high + max(size - 1, 0) * gap for size, low, high, gap in axes)
