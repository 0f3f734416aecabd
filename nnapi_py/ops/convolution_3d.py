"""Convolutions over three axes, such as the frames, rows and columns of a video."""

import math
from collections.abc import Sequence

import numpy as np

from nnapi_py.core.codes import FuseCode, PaddingCode
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, in_float32
from nnapi_py.declare.dtypes import FLOATS, typings
from nnapi_py.declare.op import Op, arguments
from nnapi_py.declare.rules import require_dims, require_rank
from nnapi_py.declare.slots import (
    B,
    Form,
    W,
    tensor,
)
from nnapi_py.declare.vectors import checked_sizes, require_length, row
from nnapi_py.ops.convolution import _PARAMETERS_3D
from nnapi_py.ops.window import (
    Axis,
    Size,
)


class Conv3D(Op, name="CONV_3D"):
    """Convolves [batch, depth, height, width, channels] with a filter.

    The filter is [depth, height, width, input channels, output channels].
    """

    padding: PaddingCode = PaddingCode.VALID
    stride: tuple[int, ...] = (1, 1, 1)
    dilation: tuple[int, ...] = (1, 1, 1)
    activation: FuseCode = FuseCode.NONE

    forms = (
        Form(
            (
                tensor("input"),
                tensor("filter", W),
                tensor("bias", B, optional=True),
                *_PARAMETERS_3D,
            )
        ),
    )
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
