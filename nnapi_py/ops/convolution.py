"""Convolutions."""

from collections.abc import Iterator, Sequence

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.ops.base import Limit, Rule
from nnapi_py.ops.rules import (
    bias_scale_is_product,
    output_scale_above_product,
    require_dims,
    require_rank,
)
from nnapi_py.ops.slots import (
    ACTIVATION,
    FLOAT32,
    FLOATS,
    LAYOUT,
    PER_CHANNEL,
    QUANT8_SYMM,
    QUANT8S,
    B,
    Form,
    Slot,
    W,
    scalar,
    tensor,
    typings,
)
from nnapi_py.ops.window import DILATION, ONE, PADDINGS, STRIDE, Size, Window, WindowOp


def _forms(*middle: Slot, ranks: Sequence[int] | None = None) -> Iterator[Form]:
    tensors = tensor("input", ranks=ranks), tensor("filter", W, ranks=ranks), tensor("bias", B)
    for padding in PADDINGS:
        plain = Form((*tensors, *padding, *STRIDE, *middle, ACTIVATION))
        yield plain
        yield plain.extended(LAYOUT, level=3)
        yield plain.extended(LAYOUT, *DILATION, level=3)


def _scales_along(axis: int) -> Rule:
    def rule(inputs: Sequence[OperandType], _: Sequence[OperandType]) -> str | None:
        channels = inputs[1].channels
        if channels is not None and channels.axis != axis:
            return f"the filter's scales run along dimension {channels.axis}; expected {axis}"
        return None

    return rule


class Convolution(WindowOp):
    """What the convolutions that gather from their input share."""

    dilation: Size = ONE

    types = (
        *typings(*FLOATS, *QUANT8S),
        *typings(*QUANT8S, W=PER_CHANNEL),
        *typings(FLOAT32, W=QUANT8_SYMM, level=BEYOND_NNAPI),
        *typings(FLOAT32, W=PER_CHANNEL, level=BEYOND_NNAPI),
    )
    android_checks = (bias_scale_is_product,)
    accepts_empty = True

    def window(self, x: OperandType, weights: OperandType) -> Window:
        """The filter's path over the input."""
        require_rank(weights, "filter", 4)
        _, height, width, _ = weights.dims
        return self.slide(x, Size(width, height), self.dilation)


class Conv2D(Convolution, code=OperationCode.CONV_2D):
    """Convolves an image with a filter [output depth, height, width, input depth]."""

    forms = tuple(_forms(ranks=[4]))
    limits = (Limit(_scales_along(0)), Limit(output_scale_above_product, lifted_at=3))

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType) -> Dims:
        window = self.window(x, weights)
        filters, _, _, filter_depth = weights.dims
        depth = self.image(x)[3]
        require(
            filter_depth == depth,
            f"the filter is {weights}, of depth {filter_depth}; expected {depth},"
            f" the depth of the input {x} in {self.layout.name}",
        )
        require_dims(bias, "bias", [filters])
        return self.output_dims(x, window, filters)

    def multiply_adds(self, inputs: Sequence[OperandType], output: OperandType) -> int:
        return output.size * inputs[1].size // inputs[1].dims[0]


class DepthwiseConv2D(Convolution, code=OperationCode.DEPTHWISE_CONV_2D):
    """Convolves each channel apart, with a filter [1, height, width, depth * multiplier]."""

    multiplier: int = 1

    forms = tuple(_forms(scalar("multiplier")))
    limits = (Limit(_scales_along(3)), Limit(output_scale_above_product, lifted_at=3))

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType) -> Dims:
        window = self.window(x, weights)
        depth = self.image(x)[3] * self.multiplier
        require_dims(weights, "filter", [1, window.rows.taps, window.columns.taps, depth])
        require_dims(bias, "bias", [depth])
        return self.output_dims(x, window, depth)

    def multiply_adds(self, inputs: Sequence[OperandType], output: OperandType) -> int:
        return output.size * inputs[1].dims[1] * inputs[1].dims[2]
