"""The geometry of a window that slides over an image: what convolutions and pools share."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.shapes import AXES_INTO, Dims, as_nhwc, from_nhwc
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.op import Op
from nnapi_py.declare.rules import require_rank
from nnapi_py.declare.slots import group, scalar


class Size(NamedTuple):
    """Two lengths, in NNAPI's order."""

    width: int
    height: int


class Edges(NamedTuple):
    """Explicit padding, in NNAPI's order."""

    left: int
    right: int
    top: int
    bottom: int

    @property
    def margins(self) -> tuple[tuple[int, int], ...]:
        """The same, for each axis of an NHWC image."""
        return (0, 0), (self.top, self.bottom), (self.left, self.right), (0, 0)


ONE = Size(1, 1)
STRIDE = group("stride", Size)
DILATION = group("dilation", Size)
IMPLICIT_PADDING = (scalar("padding", parse=PaddingCode),)
EXPLICIT_PADDING = group("padding", Edges)
PADDINGS = (IMPLICIT_PADDING, EXPLICIT_PADDING)


def require_positive(size: Size, role: str) -> None:
    """Fail the computation unless both lengths are 1 or more."""
    if min(size) < 1:
        raise OpFailedError(f"the {role} is {size}; expected 1 or more each way")


class Axis(NamedTuple):
    """A window's path along one axis of an image that is `size` long."""

    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        """From the window's first tap to its last."""
        return (self.taps - 1) * self.dilation + 1

    @property
    def padded_size(self) -> int:
        """The image's length with its padding."""
        return self.before + self.size + self.after

    @property
    def steps(self) -> int:
        """The number of positions, which is the output's length."""
        return max(0, (self.padded_size - self.span) // self.stride + 1)

    def padded_to_same(self) -> Self:
        """With the least padding that gives every stride-th element a position."""
        covered = (-(-self.size // self.stride) - 1) * self.stride + self.span
        total = max(0, covered - self.size)
        return self._replace(before=total // 2, after=total - total // 2)

    def extents(self) -> tuple[Array, Array]:
        """For each position: the first element that the window spans, and the one past its last."""
        starts = np.arange(self.steps) * self.stride - self.before
        return np.maximum(starts, 0), np.minimum(starts + self.span, self.size)

    def meetings(self, tap: int) -> tuple[slice, slice]:
        """The positions at which `tap` is inside the image, and the elements that it meets."""
        offset = tap * self.dilation - self.before
        first = max(0, -(offset // self.stride))
        stop = max(first, min(self.steps, (self.size - 1 - offset) // self.stride + 1))
        start = first * self.stride + offset
        return slice(first, stop), slice(start, start + (stop - first) * self.stride, self.stride)


class Window(NamedTuple):
    """A window's path down and across an image."""

    rows: Axis
    columns: Axis

    def pixels_inside(self) -> Array:
        """How many of an undilated window's pixels are not padding: [rows, columns, 1]."""
        heights, widths = (stop - first for first, stop in (axis.extents() for axis in self))
        return np.outer(heights, widths)[..., np.newaxis]

    def require_padding_inside(self) -> None:
        """Fail the computation if the window could lie wholly in the padding."""
        for direction, axis in zip(self._fields, self, strict=True):
            require(
                max(axis.before, axis.after) < axis.span,
                f"the padding is {axis.before} and {axis.after} {direction}; expected less than"
                f" the {axis.span} that the window spans",
            )


class ImageOp(Op):
    """An operation whose first input and first output are images in `layout`."""

    layout: Layout = Layout.NHWC

    def in_layout(self, layout: Layout) -> Self:
        """The operation that does the same to images in another layout."""
        return replace(self, layout=layout)

    def image(self, x: OperandType) -> Dims:
        """The batch, height, width and depth of the input."""
        require_rank(x, "input", 4)
        return as_nhwc(x.dims, self.layout)

    def area(self, x: OperandType) -> Size:
        """The width and height of an input in which only the batch may be empty."""
        _, height, width, depth = self.image(x)
        if not (height and width and depth):
            raise OpFailedError(f"the input is {x}; expected no 0 except as the batch")
        return Size(width, height)

    @decomposition(exact=always)
    def in_nhwc(self, b: Builder, x: Symbol, *others: Symbol, out: OperandType) -> Symbol | None:
        if self.layout is Layout.NHWC:
            return None
        image = b.transpose(x, axes=AXES_INTO[Layout.NHWC])
        result = b.apply(self.in_layout(Layout.NHWC), image, *others, out=out)
        return b.transpose(result, axes=AXES_INTO[Layout.NCHW])


class WindowOp(ImageOp):
    """An operation that slides a window over an image."""

    padding: PaddingCode | Edges = PaddingCode.VALID
    stride: Size = ONE
    activation: FuseCode = FuseCode.NONE

    def slide(self, x: OperandType, taps: Size, dilation: Size = ONE) -> Window:
        """The checked path of a window with this many taps over the input."""
        width, height = self.area(x)
        edges = self.padding if isinstance(self.padding, Edges) else Edges(0, 0, 0, 0)
        require(min(edges) >= 0, f"the padding is {edges}; expected nothing negative")
        for role, size in (("stride", self.stride), ("window", taps), ("dilation", dilation)):
            require_positive(size, role)
        rows = Axis(height, taps.height, self.stride.height, dilation.height, *edges[2:])
        columns = Axis(width, taps.width, self.stride.width, dilation.width, *edges[:2])
        if self.padding is PaddingCode.SAME:
            return Window(rows.padded_to_same(), columns.padded_to_same())
        return Window(rows, columns)

    def output_dims(self, x: OperandType, window: Window, depth: int) -> Dims:
        """The shape of the result, with `depth` values at each position of `window`."""
        rows, columns = window
        # As on Android, a window that overhangs by less than two strides gives an empty result.
        if any(axis.span - axis.padded_size >= 2 * axis.stride for axis in window):
            raise OpFailedError(
                f"the window spans {rows.span} rows and {columns.span} columns; expected at most"
                f" the {rows.padded_size} and {columns.padded_size} of the padded input {x}"
            )
        return from_nhwc((self.image(x)[0], rows.steps, columns.steps, depth), self.layout)


class SlidingOp(WindowOp):
    """An operation with one result for each position of a window over its input."""

    if TYPE_CHECKING:

        def window(self, *types: Any) -> Window:
            """The window's path over the input."""

    @property
    def edges(self) -> Edges | None:
        """The padding, if it is explicit and the images are NHWC."""
        is_explicit = isinstance(self.padding, Edges) and self.layout is Layout.NHWC
        return cast("Edges", self.padding) if is_explicit else None

    @decomposition(exact=always)
    def with_padding_code(self, b: Builder, *inputs: Symbol, out: OperandType) -> Symbol | None:
        if self.edges is None:
            return None
        if not any(self.edges):
            return b.apply(replace(self, padding=PaddingCode.VALID), *inputs, out=out)
        x, same = inputs[0].type, replace(self, padding=PaddingCode.SAME)
        types = one_image(x), *(weights.type for weights in inputs[1:2])
        paths = [[(axis.before, axis.steps) for axis in op.window(*types)] for op in (self, same)]
        counts_padding = getattr(self, "count_padding", False)
        return (
            b.apply(same, *inputs, out=out) if paths[0] == paths[1] and not counts_padding else None
        )


def one_image(x: OperandType) -> OperandType:
    """Return the type of one channel of one NHWC image, whose batch and depth may be unknown."""
    return x.with_shape(x.shape and (1, *x.shape[1:3], 1))
