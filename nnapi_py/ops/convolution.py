"""Convolutions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from nnapi_py.core.codes import Layout, OperationCode, PaddingCode
from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims, as_nhwc, from_nhwc
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare import slots
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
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
from nnapi_py.declare.vectors import row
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
