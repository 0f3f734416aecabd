"""Knows where each value of a graph lives."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nnapi_py.core.quantization import unpack, zero_points
from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.jit.expressions.views import Buffer, Encoding, Storage, View
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.ir.graph import Graph, Value


def temporary(type: OperandType) -> View:
    """A new buffer in the arena for a tensor."""
    encoding = Encoding.of(type)
    if encoding.steps and encoding.dtype == np.int8:
        # The instruction that multiplies bytes wants activations without a sign.
        encoding = encoding.stored_as(np.uint8)
    return View.new(type.dims, encoding, Storage.ARENA)


def model_constant(data: Array) -> View:
    """A view of one of the model's arrays, as it is."""
    elements = np.asarray(data, order="C")
    return View(Buffer(elements, Storage.MODEL, data), elements, Encoding(data.dtype))


def _constant(data: Array, type: OperandType) -> View:
    """Packed weights are unpacked, and zero points by channel are taken off."""
    elements, encoding = np.asarray(unpack(data, type), order="C"), Encoding.of(type)
    if type.channels and type.channels.zero_points:
        elements = elements.astype(np.int16) - zero_points(type)
        encoding = Encoding(elements.dtype, 0, range(-255, 256))
    return View(Buffer(elements, Storage.MODEL, data), elements.reshape(type.dims), encoding)


class Scope:
    """The views of one graph's values, and the builder that its stages go to."""

    def __init__(self, builder: ScheduleBuilder, graph: Graph, views: dict[Value, View]) -> None:
        self.builder, self.readers, self.views = builder, graph.readers(), views
        # What one node's lowering has made or chosen, and another's can use.
        self.derived: dict[Hashable, Any] = {}

    def view(self, value: Value) -> View:
        """All of a value, in its shape."""
        if value not in self.views:
            data = value.data
            self.views[value] = (
                temporary(value.type) if data is None else _constant(data, value.type)
            )
        return self.views[value]

    def view_as(self, value: Value, type: OperandType) -> View:
        """A value's stored elements, read with the zero point of `type`, as a move gives them."""
        return self.view(value).read_as(type)

    def alias(self, value: Value, view: View) -> None:
        """Let a value be these elements. They are copied only if it has a place already."""
        if value in self.views:
            self.builder.copy(view, self.views[value].reshape(*view.shape))
        else:
            self.views[value] = self.builder.reshaped(view, *value.type.dims)
