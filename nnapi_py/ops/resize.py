"""Resizing of images. Coordinates are float32, since Android's roundings pick the pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnapi_py.core.codes import Layout, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.shapes import Dims, from_nhwc
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.decomposition import (
    Builder,
    Symbol,
    decomposition,
    in_float32,
    unless_requantized,
)
from nnapi_py.declare.dtypes import (
    BOOL8,
    FLOATS,
    INT32,
    QUANT8S,
    QUANT16_SYMM,
    UINT32,
    beyond,
    typings,
)
from nnapi_py.declare.rules import same_quantization
from nnapi_py.declare.slots import LAYOUT, Form, S, flag, group, tensor, vector
from nnapi_py.declare.vectors import with_axis
from nnapi_py.ops.window import ImageOp, Size, require_positive


class Scale(NamedTuple):
    """The output's lengths as multiples of the input's."""

    width: float
    height: float


class Neighbours(NamedTuple):
    """For each output index along an axis: two input indexes, and the weight of the second."""

    lower: Array
    upper: Array
    fraction: Array

    @property
    def shares(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """The lower indexes and the upper ones, each with their weights."""
        return (self.lower, 1 - self.fraction), (self.upper, self.fraction)


def _height_first(lengths: list[int]) -> Size:
    height, width = map(int, lengths)
    return Size(width, height)


def _forms(*, needs_layout: bool) -> Iterator[Form]:
    x, corners, centers = tensor("input"), flag("align_corners"), flag("half_pixel_centers")
    for plain in Form((x, *group("size", Size))), Form((x, *group("size", Scale, S)), level=3):
        if not needs_layout:
            yield plain
        yield plain.extended(LAYOUT, level=3)
        yield plain.extended(LAYOUT, corners, level=4)
        yield plain.extended(LAYOUT, corners, centers, level=4)
    # Model files may compute the size, as one tensor [height, width].
    computed = vector("size", parse=_height_first)
    yield Form((x, computed, LAYOUT, corners, centers), level=BEYOND_NNAPI)


class Resize(ImageOp):
    """What the two ways of resizing share."""

    size: Size | Scale
    align_corners: bool = False
    half_pixel_centers: bool = False

    types = (*typings(*FLOATS), *typings(*QUANT8S, level=3), *beyond(QUANT16_SYMM))
    android_checks = (same_quantization,)
    accepts_empty = True

    def infer(self, x: OperandType) -> Dims:
        area, size = self.area(x), self.size
        if isinstance(size, Scale):
            require(all(0 < factor < 2**31 for factor in size), f"{size} gives no valid size")
            size = Size(*map(int, np.array(area, np.float32) * np.array(size, np.float32)))
        require_positive(size, "output's size")
        batch, _, _, depth = self.image(x)
        return from_nhwc((batch, size.height, size.width, depth), self.layout)

    def check_as_android(self, inputs: object) -> None:
        require(
            not (self.align_corners and self.half_pixel_centers),
            "align corners and half pixel centers are both set; expected one at most",
        )

    def coordinates(self, source: int, target: int) -> Array:
        """Where each of `target` output indexes falls along an input axis of length `source`."""
        ends = int(self.align_corners and target > 1)
        step = np.float32(source - ends) / np.float32(target - ends)
        return (np.arange(target, dtype=np.float32) + 0.5 * self.half_pixel_centers) * step

    def image_axes(self) -> tuple[int, int]:
        """Return the axes of the rows and the columns."""
        return (1, 2) if self.layout is Layout.NHWC else (2, 3)


class ResizeBilinear(Resize, code=OperationCode.RESIZE_BILINEAR):
    """Each output pixel blends the four input pixels round it."""

    forms = tuple(_forms(needs_layout=False))

    def neighbours(self, source: int, target: int) -> Neighbours:
        """What each of `target` output indexes blends, along an axis of length `source`."""
        places = self.coordinates(source, target) - 0.5 * self.half_pixel_centers
        lower = np.floor(places).clip(0, source - 1)
        upper = np.ceil(places).clip(0, source - 1)
        return Neighbours(lower.astype(np.intp), upper.astype(np.intp), places - lower)

    @decomposition()
    @in_float32
    def as_gathers(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        for axis in self.image_axes():
            shares = self.neighbours(x.type.dims[axis], out.dims[axis]).shares
            shape = with_axis((1, 1, 1, 1), axis, -1)
            x = b.add(
                *(
                    b.mul(
                        b.gather(x, b.constant(places), axis=axis),
                        b.constant(weights.reshape(shape), x.type),
                    )
                    for places, weights in shares
                )
            )
        return x


class ResizeNearestNeighbor(Resize, code=OperationCode.RESIZE_NEAREST_NEIGHBOR, level=3):
    """Each output pixel copies one input pixel."""

    forms = tuple(_forms(needs_layout=True))
    types = (*Resize.types, *beyond(INT32, UINT32, BOOL8))

    def nearest(self, source: int, target: int) -> Array:
        """What each of `target` output indexes copies, along an axis of length `source`."""
        places = self.coordinates(source, target)
        whole = round_half_away(places) if self.align_corners else np.floor(places)
        indexes: Array = np.minimum(whole.astype(np.intp), source - 1)
        return indexes

    @decomposition(exact=unless_requantized)
    def as_gathers(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        for axis in self.image_axes():
            x = b.gather(x, b.constant(self.nearest(x.type.dims[axis], out.dims[axis])), axis=axis)
        return b.convert(x, out)
