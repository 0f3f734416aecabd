"""Convolutions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, OperationCode, PaddingCode
from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims, as_nhwc, from_nhwc
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare import slots
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition, in_float32
from nnapi_py.declare.dtypes import FLOAT32, FLOATS, PER_CHANNEL, QUANT8, QUANT8S, typings
from nnapi_py.declare.op import HIDDEN, REQUIRED, Limit, Op, arguments
from nnapi_py.declare.rules import output_scale_above_product, require_dims, require_rank
from nnapi_py.declare.slots import (
    ACTIVATION,
    LAYOUT,
    B,
    Form,
    Slot,
    W,
    flag,
    scalar,
    tensor,
)
from nnapi_py.declare.vectors import checked_sizes, require_length, row
from nnapi_py.declare.weights import (
    INPUT_QUANTIZATION,
    MIXED_TYPINGS,
    bias_scale_is_product,
    require_hybrid,
    scales_along,
)
from nnapi_py.ops import window
from nnapi_py.ops.window import (
    ONE,
    Axis,
    Edges,
    Size,
    SlidingOp,
    Window,
    WindowOp,
    one_image,
    require_positive,
)

_TYPINGS = (*typings(*FLOATS, *QUANT8S), *typings(*QUANT8S, W=PER_CHANNEL), *MIXED_TYPINGS)
_OUTPUT_SHAPE = slots.vector("output_shape")
_IMPLICIT_WINDOW = (*window.IMPLICIT_PADDING, *window.STRIDE)
_PARAMETERS_3D = (*window.IMPLICIT_PADDING, row("stride"), row("dilation"), ACTIVATION)


def _tensors(ranks: Sequence[int] | None = None) -> tuple[Slot, ...]:
    return tensor("input", ranks=ranks), tensor("filter", W, ranks=ranks), tensor("bias", B)


def _forms(*middle: Slot, ranks: Sequence[int] | None = None) -> Iterator[Form]:
    for padding in window.PADDINGS:
        plain = Form((*_tensors(ranks), *padding, *window.STRIDE, *middle, ACTIVATION))
        yield plain
        yield plain.extended(LAYOUT, level=3)
        yield plain.extended(LAYOUT, *window.DILATION, level=3)
        yield plain.extended(LAYOUT, *window.DILATION, INPUT_QUANTIZATION, level=BEYOND_NNAPI)


def _grouped_forms() -> Iterator[Form]:
    for padding in window.PADDINGS:
        plain = Form((*_tensors(), *padding, *window.STRIDE, scalar("groups"), ACTIVATION, LAYOUT))
        yield plain
        yield plain.extended(*window.DILATION, level=BEYOND_NNAPI)
        yield plain.extended(*window.DILATION, INPUT_QUANTIZATION, level=BEYOND_NNAPI)


def _transposed_forms() -> Iterator[Form]:
    ending = (*window.STRIDE, ACTIVATION, LAYOUT)
    implicit = Form((*_tensors(), _OUTPUT_SHAPE, *window.IMPLICIT_PADDING, *ending))
    yield implicit
    yield Form((*_tensors(), *window.EXPLICIT_PADDING, *ending))
    yield implicit.extended(flag("exact_shape"), level=BEYOND_NNAPI)


def _taps(weights: OperandType) -> Size:
    require_rank(weights, "filter", 4)
    _, height, width, _ = weights.dims
    require(weights.size, f"the filter is {weights}; expected at least one element")
    return Size(width, height)


def _count_filters(
    op: WindowOp, x: OperandType, weights: OperandType, bias: OperandType, groups: int = 1
) -> int:
    filters, _, _, filter_depth = weights.dims
    depth = op.image(x)[3]
    if filter_depth * groups != depth:
        share = f" over {groups} groups" * (groups != 1)
        raise OpFailedError(
            f"the filter is {weights}, of depth {filter_depth}; expected {depth / groups:g},"
            f" the depth of the input {x} in {op.layout.name}{share}"
        )
    require_dims(bias, "bias", [filters])
    return filters


class Convolution(SlidingOp):
    """What the convolutions that gather from their input share.

    `input_quantization` rounds each float image to int8 first, as in a hybrid layer.
    """

    dilation: Size = ONE
    input_quantization: InputQuantization = InputQuantization.NONE

    types = _TYPINGS
    android_checks = (bias_scale_is_product,)
    accepts_empty = True
    method = arguments(quantization=None)

    def window(self, x: OperandType, weights: OperandType) -> Window:
        """The filter's path over the input."""
        require_hybrid(self.input_quantization, x)
        return self.slide(x, _taps(weights), self.dilation)

    def check_as_android(self, inputs: OperandTypes) -> None:
        self.window(*inputs[:2]).require_padding_inside()

    def multiply_adds(self, inputs: OperandTypes, output: OperandType) -> int:
        return output.size * inputs[1].size // inputs[2].size

    @decomposition(exact=always)
    def after_padding(
        self, b: Builder, x: Symbol, *others: Symbol, out: OperandType
    ) -> Symbol | None:
        if self.edges is None:
            return None
        padded = b.pad(x, paddings=self.edges.margins)
        return b.apply(replace(self, padding=PaddingCode.VALID), padded, *others, out=out)


class Conv2D(Convolution, code=OperationCode.CONV_2D):
    """Convolves an image with a filter [output depth, height, width, input depth]."""

    forms = tuple(_forms(ranks=[4]))
    checks = (scales_along(0),)
    limits = (Limit(scales_along(0)), Limit(output_scale_above_product, lifted_at=3))

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType) -> Dims:
        path = self.window(x, weights)
        return self.output_dims(x, path, _count_filters(self, x, weights, bias))


class DepthwiseConv2D(Convolution, code=OperationCode.DEPTHWISE_CONV_2D):
    """Convolves each channel apart, with a filter [1, height, width, depth * multiplier]."""

    multiplier: int = 1

    forms = tuple(_forms(scalar("multiplier")))
    checks = (scales_along(3),)
    limits = (Limit(scales_along(3)), Limit(output_scale_above_product, lifted_at=3))
    output_channel_axis = 3

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType) -> Dims:
        path = self.window(x, weights)
        depth = self.image(x)[3] * self.multiplier
        require_dims(weights, "filter", [1, path.rows.taps, path.columns.taps, depth])
        require_dims(bias, "bias", [depth])
        return self.output_dims(x, path, depth)


class GroupedConv2D(Convolution, code=OperationCode.GROUPED_CONV_2D, level=3):
    """Convolves each group of channels apart: [output depth, height, width, depth / groups]."""

    groups: int = 1

    forms = tuple(_grouped_forms())
    checks = (scales_along(0),)
    limits = (Limit(scales_along(0)),)
    accepts_empty = False
    method = arguments(groups=REQUIRED, quantization=None)

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType) -> Dims:
        path = self.window(x, weights)
        require(self.groups > 0, f"the number of groups is {self.groups}; expected 1 or more")
        filters = _count_filters(self, x, weights, bias, self.groups)
        require(
            filters % self.groups == 0,
            f"the output depth is {filters}; expected a multiple of the {self.groups} groups",
        )
        return self.output_dims(x, path, filters)


class TransposeConv2D(WindowOp, code=OperationCode.TRANSPOSE_CONV_2D, level=3):
    """Spreads each pixel through a filter [output depth, height, width, input depth].

    The padding is cut from the result. A padding code needs `output_shape`, from which Android
    takes only the padding; with `exact_shape` the result has that shape, as in TensorFlow Lite.
    """

    output_shape: tuple[int, ...] | None = None
    exact_shape: bool = False

    forms = tuple(_transposed_forms())
    types = _TYPINGS
    checks = (scales_along(0),)
    limits = (Limit(scales_along(0)),)
    android_checks = (bias_scale_is_product,)
    accepts_empty = True
    method = arguments(padding=0, exact_shape=HIDDEN, quantization=None)

    def in_layout(self, layout: Layout) -> Self:
        shape = self.output_shape and from_nhwc(as_nhwc(self.output_shape, self.layout), layout)
        return replace(self, layout=layout, output_shape=shape)

    def window(self, x: OperandType, weights: OperandType) -> Window:
        """The filter's path over the *output*, with a position for each pixel of the input.

        `after` is negative where the output goes on past the last window.
        """
        area, taps = self.area(x), _taps(weights)
        require_positive(self.stride, "stride")
        rows = _uncut(area.height, taps.height, self.stride.height)
        columns = _uncut(area.width, taps.width, self.stride.width)
        if isinstance(self.padding, Edges):
            left, right, top, bottom = self.padding
            require(
                min(left, top) >= 0,
                f"the padding is {self.padding}; expected nothing negative at the left or top",
            )
            return Window(_cut(rows, top, bottom), _cut(columns, left, right))
        shape = self.output_shape
        if not isinstance(shape, tuple) or [type(size) for size in shape] != [int] * 4:
            raise OpFailedError(f"the output shape is {shape}; expected four sizes")
        _, height, width, _ = as_nhwc(shape, self.layout)
        return Window(self._cut_towards(rows, height), self._cut_towards(columns, width))

    def _cut_towards(self, axis: Axis, length: int) -> Axis:
        before = excess = 0
        if self.padding is PaddingCode.SAME:
            excess = (-(-length // axis.stride) - 1) * axis.stride + axis.taps - length
            before = max(excess, 0) // 2
        if self.exact_shape:
            excess = axis.size - length
        return _cut(axis, before, excess - before)

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType) -> Dims:
        rows, columns = self.window(x, weights)
        require(
            rows.size > 0 and columns.size > 0,
            f"the output would have {rows.size} rows and {columns.size} columns once its padding"
            " is cut; expected 1 or more of each",
        )
        filters = _count_filters(self, x, weights, bias)
        return from_nhwc((self.image(x)[0], rows.size, columns.size, filters), self.layout)

    def multiply_adds(self, inputs: OperandTypes, output: OperandType) -> int:
        return inputs[0].size * inputs[1].size // inputs[1].dims[3]

    @decomposition(exact=always)
    def uncut_and_sliced(
        self, b: Builder, x: Symbol, weights: Symbol, bias: Symbol, out: OperandType
    ) -> Symbol | None:
        if self.layout is not Layout.NHWC:
            return None
        if isinstance(self.padding, Edges):
            cuts = self.padding.margins[1:3]
        else:
            window = self.window(one_image(x.type), weights.type)
            cuts = tuple((axis.before, axis.after) for axis in window)
        # Past the last window the result is the bias, which rows and columns of zeros give.
        strides = self.stride[::-1]
        added = [max(-(after // step), 0) for (_, after), step in zip(cuts, strides, strict=True)]
        if any(added):
            x = b.pad(x, paddings=Edges(0, added[1], 0, added[0]).margins)
        uncut = replace(self, padding=Edges(0, 0, 0, 0), output_shape=None, exact_shape=False)
        ends = [
            -after - count * step
            for (_, after), count, step in zip(cuts, added, strides, strict=True)
        ]
        return b.strided_slice(
            b.apply(uncut, x, weights, bias, out=out),
            begin=(0, cuts[0][0], cuts[1][0], 0),
            end=(0, *ends, 0),
            strides=(1, 1, 1, 1),
            end_mask=sum((end == 0) << axis for axis, end in enumerate((0, *ends, 0))),
        )


def _uncut(steps: int, taps: int, stride: int) -> Axis:
    return Axis((steps - 1) * stride + taps, taps, stride, dilation=1, before=0, after=0)


def _cut(axis: Axis, before: int, after: int) -> Axis:
    return axis._replace(size=axis.size - before - after, before=before, after=after)


class TransposeConvEx(Op, code=OperationCode.TRANSPOSE_CONV_EX):
    """nnfw's transposed convolution, which takes the filter before the input and has no bias."""

    output_shape: tuple[int, ...]
    padding: PaddingCode = PaddingCode.VALID
    stride: Size = ONE

    forms = (Form((_OUTPUT_SHAPE, tensor("filter"), tensor("input"), *_IMPLICIT_WINDOW)),)
    types = typings(FLOAT32, QUANT8)

    @property
    def standard(self) -> TransposeConv2D:
        """The operation that does the same, given a bias of zeros."""
        return TransposeConv2D(
            output_shape=self.output_shape,
            exact_shape=True,
            padding=self.padding,
            stride=self.stride,
        )

    def infer(self, weights: OperandType, x: OperandType) -> Dims:
        dims = self.standard.infer(x, weights, weights.with_shape(weights.dims[:1]))
        require(
            dims == self.output_shape,
            f"the output shape is {list(self.output_shape)}; expected {list(dims)}, with the"
            " input's batch and the filter's output depth",
        )
        return dims

    def multiply_adds(self, inputs: OperandTypes, output: OperandType) -> int:
        return self.standard.multiply_adds(inputs[::-1], output)


class Conv3D(Op, name="CONV_3D"):
    """Convolves [batch, depth, height, width, channels] with a filter.

    The filter is [depth, height, width, input channels, output channels].
    """

    padding: PaddingCode = PaddingCode.VALID
    stride: tuple[int, ...] = (1, 1, 1)
    dilation: tuple[int, ...] = (1, 1, 1)
    activation: FuseCode = FuseCode.NONE

    forms = (Form((*_tensors()[:2], tensor("bias", B, optional=True), *_PARAMETERS_3D)),)
    types = typings(*FLOATS)

    def axes(self, x: OperandType, weights: OperandType) -> list[Axis]:
        """Return the filter's path along the depth, the height and the width."""
        lengths = zip(x.dims[1:4], weights.dims[:3], self.stride, self.dilation, strict=True)
        axes = [Axis(*each, before=0, after=0) for each in lengths]
        return [a.padded_to_same() if self.padding is PaddingCode.SAME else a for a in axes]

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType | None) -> Dims:
        require_rank(x, "input", 5)
        require_rank(weights, "filter", 5)
        *taps, _, filters = checked_sizes(weights.dims, "filter's shape", least=1)
        require_dims(weights, "filter", [*taps, x.dims[4], filters])
        if bias:
            require_dims(bias, "bias", [filters])
        for role, steps in (("stride", self.stride), ("dilation", self.dilation)):
            require_length(checked_sizes(steps, role, least=1), role, 3)
        return (x.dims[0], *(axis.steps for axis in self.axes(x, weights)), filters)

    def multiply_adds(self, inputs: OperandTypes, output: OperandType) -> int:
        return output.size * inputs[1].size // output.dims[4]

    @decomposition()
    @in_float32
    def as_2d_convolution(
        self, b: Builder, x: Symbol, weights: Symbol, bias: Symbol | None, out: OperandType
    ) -> Symbol:
        """The frames under the filter become the channels of one image for each output frame."""
        frames = self.axes(x.type, weights.type)[0]
        (batch, _, *image, depth), (_, *area, _, filters) = x.type.dims, weights.type.dims
        x = b.reshape(x, shape=(batch, frames.size, math.prod(image), depth))
        if frames.before or frames.after:
            x = b.pad(x, paddings=((0, 0), (frames.before, frames.after), (0, 0), (0, 0)))
        taps = [
            b.strided_slice(
                x,
                begin=(0, first, 0, 0),
                end=(batch, first + (frames.steps - 1) * frames.stride + 1, *x.type.dims[2:]),
                strides=(1, frames.stride, 1, 1),
            )
            for first in range(0, frames.span, frames.dilation)
        ]
        stacked = b.concatenation(*taps, axis=3) if len(taps) > 1 else taps[0]
        weights = b.reshape(weights, shape=(frames.taps, -1, depth, filters))
        result = b.conv_2d(
            b.reshape(stacked, shape=(-1, *image, frames.taps * depth)),
            b.reshape(b.transpose(weights, axes=(3, 1, 0, 2)), shape=(filters, *area, -1)),
            bias or b.constant(np.zeros(filters), x.type),
            padding=self.padding,
            stride=Size(*self.stride[:0:-1]),
            dilation=Size(*self.dilation[:0:-1]),
            activation=self.activation,
        )
        return b.reshape(result, shape=out.dims)


class Conv3DTranspose(Op, name="CONV_3D_TRANSPOSE"):
    """The transpose of the CONV_3D that leads from `output_shape` to the input's shape.

    The filter is [depth, height, width, output channels, input channels].
    """

    output_shape: tuple[int, ...]
    padding: PaddingCode = PaddingCode.VALID
    stride: tuple[int, ...] = (1, 1, 1)
    dilation: tuple[int, ...] = (1, 1, 1)
    activation: FuseCode = FuseCode.NONE

    forms = (Conv3D.forms[0].extended(row("output_shape")),)
    types = Conv3D.types
    method = arguments("output_shape", "bias")

    @property
    def forward(self) -> Conv3D:
        """The convolution of which this is the transpose."""
        return Conv3D(padding=self.padding, stride=self.stride, dilation=self.dilation)

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType | None) -> Dims:
        dims = checked_sizes(self.output_shape, "output shape")
        require_dims(x, "input", self.forward.infer(x.with_shape(dims), weights, None))
        if bias:
            require_dims(bias, "bias", dims[4:])
        return dims

    def multiply_adds(self, inputs: Sequence[OperandType], output: OperandType) -> int:
        return self.forward.multiply_adds(inputs, inputs[0])

    @decomposition()
    def spread_and_convolve(
        self, b: Builder, x: Symbol, weights: Symbol, bias: Symbol | None, out: OperandType
    ) -> Symbol:
        axes = self.forward.axes(out, weights.type)
        before = [axis.span - 1 - axis.before for axis in axes]
        after = [
            axis.size + axis.before - max((axis.steps - 1) * axis.stride + 1, 0) for axis in axes
        ]
        spread = b.interior_pad(
            x,
            0.0,
            before=(0, *before, 0),
            after=(0, *after, 0),
            between=(0, *(step - 1 for step in self.stride), 0),
        )
        flipped = b.transpose(b.reverse(weights, axes=(0, 1, 2)), axes=(0, 1, 2, 4, 3))
        return b.conv_3d(spread, flipped, bias, dilation=self.dilation, activation=self.activation)
