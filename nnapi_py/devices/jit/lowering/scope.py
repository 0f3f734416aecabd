"""Knows where each value of a graph lives."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nnapi_py.core.quantization import unpack, zero_points
from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.jit.expressions.views import Buffer, Encoding, Storage, View
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.ir.graph import Value

# Shorter runs of elements are better copied together, so that loops over them can be merged.
_LEAST_RUN = 8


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

    def __init__(self, builder: ScheduleBuilder, views: dict[Value, View]) -> None:
        self.builder, self.views = builder, views
        # What one node's lowering has made or chosen, and another's can use.
        self.derived: dict[Hashable, Any] = {}
        self._aliases: dict[Value, View] = {}

    def alias(self, value: Value, view: View) -> None:
        """Let a value be these elements, in their order. They are copied only when need be."""
        if value in self.views:
            self.builder.copy(view, self.views[value].reshape(*view.shape))
        else:
            self._aliases[value] = view

    def elements(self, value: Value) -> View:
        """A value's elements in their order, with any strides and in any shape."""
        return self.views.get(value) or self._aliases.get(value) or self.view(value)

    def view(self, value: Value) -> View:
        """All of a value, in its shape, with strides that loops read quickly."""
        if value not in self.views:
            self.views[value] = self._new_view(value)
        return self.views[value]

    def view_as(self, value: Value, type: OperandType) -> View:
        """A value's stored elements, read with the zero point of `type`, as a move gives them."""
        return self.view(value).read_as(type)

    def temporary(self, like: Value) -> View:
        """A new buffer for a value of this type."""
        return self.builder.temporary(like.type.dims, Encoding.of(like.type))

    def _new_view(self, value: Value) -> View:
        if value.data is not None:
            return _constant(value.data, value.type)
        if (view := self._aliases.get(value)) is None:
            return self.temporary(value)
        has_runs = view.shape[-1:] >= (_LEAST_RUN,) and view.is_adjacent(-1)
        view = view if has_runs else self.builder.converted(view)
        return self.builder.reshaped(view, *value.type.dims)
