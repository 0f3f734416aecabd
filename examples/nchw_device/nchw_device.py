"""A plug-in device that runs float32 convolutions and activations, on images in NCHW."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnapi_py.core.codes import DeviceTypeCode, Layout, OperandCode
from nnapi_py.core.quantization import ACTIVATION_RANGES
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device, Executable
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ops.activation import Clamp
from nnapi_py.ops.convolution import Conv2D


class NchwDevice(Device):
    """The compiler converts the images at the edges of each partition that it gives this device."""

    name = "example-nchw"
    type = DeviceTypeCode.ACCELERATOR
    version = "1.0"
    layout = Layout.NCHW

    def decline(self, node: Node) -> str | None:
        if not issubclass(node.kind, Conv2D | Clamp):
            return "it has only CONV_2D, RELU, RELU1 and RELU6"
        tensors = (value.type for value in node.reads if value.type.is_tensor)
        if any(tensor.code is not OperandCode.TENSOR_FLOAT32 for tensor in tensors):
            return "it computes only in float32"
        return None

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        steps = [(_function(node), node.reads, node.outputs[0]) for node in graph.nodes]
        constants = {value: value.data for value in graph.values() if value.data is not None}

        def run(inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
            # Local, because several threads may be here at once.
            arrays = constants | dict(zip(graph.inputs, inputs, strict=True))
            for function, reads, result in steps:
                arrays[result] = function(*(arrays[value] for value in reads))
            for value, output in zip(graph.outputs, outputs, strict=True):
                output[...] = arrays[value]

        return run


def _function(node: Node) -> Callable[..., Array]:
    op = node.op
    if isinstance(op, Clamp):
        return lambda x: x.clip(*ACTIVATION_RANGES[op.fuse_code])
    assert isinstance(op, Conv2D)
    rows, columns = op.window(node.reads[0].type, node.reads[1].type)
    margins = (0, 0), (0, 0), (rows.before, rows.after), (columns.before, columns.after)

    def convolve(x: Array, weights: Array, bias: Array) -> Array:
        spans = sliding_window_view(np.pad(x, margins), (rows.span, columns.span), axis=(2, 3))
        positions = spans[:, :, :: rows.stride, :: columns.stride]
        taps = positions[..., :: rows.dilation, :: columns.dilation]
        sums: Array = np.einsum("nchwij,oijc->nohw", taps, weights, optimize=True)
        sums += bias[:, None, None]
        return sums.clip(*ACTIVATION_RANGES[op.activation])

    return convolve
