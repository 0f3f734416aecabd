"""Where a tensor's elements are, and how they are stored.

A view is a numpy array that is sliced, reshaped and broadcast for the sake of its strides. Only a
constant's array is ever read or written: the others stand for memory that exists at the run.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core import quantization
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array, OperandType


class Encoding(NamedTuple):
    """A quantised tensor is a whole number of `steps` from zero, stored plus `zero_point`."""

    dtype: np.dtype[Any]
    zero_point: int = 0
    steps: range | None = None

    @classmethod
    def of(cls, operand: OperandType) -> Encoding:
        """As the model stores it."""
        if not operand.is_quantized:
            return cls(operand.dtype)
        bounds, zero = np.iinfo(operand.dtype), operand.zero_point
        return cls(operand.dtype, zero, range(bounds.min - zero, bounds.max - zero + 1))

    def stored_as(self, dtype: DTypeLike) -> Encoding:
        """The same numbers in another type. One with room to spare needs no zero point."""
        dtype = np.dtype(dtype)
        if self.steps is None or dtype.itemsize > 1:
            return Encoding(dtype, 0, self.steps)
        return Encoding(dtype, int(np.iinfo(dtype.name).min) - self.steps.start, self.steps)


FLOATS = Encoding(np.dtype(np.float32))


def step_size(operand: OperandType) -> Array:
    """The real value of one step, in a shape that broadcasts against the operand."""
    return quantization.scales(operand) if operand.is_quantized else np.ones(1, np.float32)


class Home(Enum):
    """Who provides a buffer."""

    CONSTANT = auto()
    CALLER = auto()
    ARENA = auto()
    SCRATCH = auto()  # in the arena too, but each thread has its own


class Buffer:
    """A block of memory."""

    def __init__(self, memory: Array, home: Home) -> None:
        self.memory, self.home = memory, home
        self.address = memory.ctypes.data


class Place(NamedTuple):
    """An address, once the buffer has one."""

    buffer: Buffer
    offset: int


class View:
    """Some elements of a buffer."""

    # For an image whose rows are not evenly spaced: how far each is from the start, in bytes.
    row_offsets: Sequence[int] = ()

    def __init__(self, buffer: Buffer, array: Array, encoding: Encoding) -> None:
        self.buffer, self.array, self.encoding = buffer, array, encoding
        self.shape: Dims = array.shape
        self.strides: Dims = array.strides
        self._offset: int | None = None

    @classmethod
    def new(cls, shape: Sequence[int], encoding: Encoding, home: Home) -> View:
        """All of a new buffer. Pages that are never touched take no memory."""
        array = np.empty(shape, encoding.dtype)
        return cls(Buffer(array, home), array, encoding)

    @classmethod
    def constant(cls, data: Array, encoding: Encoding | None = None) -> View:
        """All of a buffer that holds `data`."""
        array = np.asarray(data, order="C")
        return cls(Buffer(array, Home.CONSTANT), array, encoding or Encoding(array.dtype))

    @property
    def is_constant(self) -> bool:
        """Whether `array` holds the values."""
        return self.buffer.home is Home.CONSTANT

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its buffer, in order."""
        return self.array.flags.c_contiguous and self.array.nbytes == self.buffer.memory.nbytes

    @property
    def axes(self) -> frozenset[int]:
        """The axes along which the address changes."""
        return frozenset(i for i, size in enumerate(self.shape) if size > 1 and self.strides[i])

    def place(self, index: Sequence[int] = ()) -> Place:
        """Where an element is; missing indexes are 0."""
        if self._offset is None:
            self._offset = self.array.ctypes.data - self.buffer.address
        return Place(self.buffer, sum(map(operator.mul, index, self.strides), self._offset))

    def through(self, function: Callable[..., Array], *arguments: Any) -> View:
        """What a numpy function that returns a view makes of this one."""
        return View(self.buffer, function(self.array, *arguments), self.encoding)

    def __getitem__(self, subscript: Any) -> View:
        entries = np.index_exp[subscript]
        # Without an ellipsis, numpy would read a single element instead of pointing at it.
        return self.through(operator.getitem, entries if ... in entries else (*entries, ...))

    def reshape(self, *shape: int) -> View:
        """The same elements in another shape."""
        return self.through(lambda array: np.reshape(array, shape, copy=False))

    def transpose(self, *axes: int) -> View:
        """With the axes in another order."""
        return self.through(np.transpose, axes)

    def broadcast_to(self, shape: Dims) -> View:
        """Repeated to fill `shape`."""
        return self.through(np.broadcast_to, shape)
