"""Where a tensor's elements are, and how they are stored.

A view is a numpy array that is sliced, reshaped and broadcast for the sake of its strides. Only a
constant's array is ever read or written: the others stand for memory that exists at the run.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core.alignment import allocate_pages
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array, OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS

DType: TypeAlias = np.dtype[Any]


def type_name(dtype: DType) -> str:
    """The short name of an element type in listings, such as f32."""
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


class Encoding(NamedTuple):
    """A quantised element is a whole number of `steps` from zero, stored plus `zero_point`."""

    dtype: DType
    zero_point: int = 0
    steps: range | None = None

    @classmethod
    def of(cls, operand: OperandType) -> Encoding:
        """The encoding that the model gives an operand."""
        if not operand.is_quantized:
            return cls(operand.dtype)
        dtype, zero = operand.dtype, operand.zero_point
        bits = WEIGHT_FORMATS[operand.code].bits if operand.is_packed else 8 * dtype.itemsize
        least = -(1 << bits - 1) if dtype.kind == "i" else 0
        return cls(dtype, zero, range(least - zero, least - zero + (1 << bits)))

    @property
    def most_steps(self) -> int:
        """The greatest magnitude of a quantised element, or 0 if it is not quantised."""
        return max(-self.steps[0], self.steps[-1]) if self.steps else 0

    def stored_as(self, dtype: DTypeLike) -> Encoding:
        """The same numbers in another type. One with room to spare needs no zero point."""
        dtype = np.dtype(dtype)
        if self.steps is None or dtype.itemsize > 1:
            return Encoding(dtype, 0, self.steps)
        least = -128 if dtype.kind == "i" else 0
        fits = least <= self.steps[0] and self.steps[-1] < least + 256
        return Encoding(dtype, 0 if fits else least - self.steps.start, self.steps)


class Storage(Enum):
    """Who provides a buffer."""

    MODEL = auto()  # a constant that is still in the model's own array
    CONSTANT = auto()  # one that the compiler has made
    CALLER = auto()
    ARENA = auto()
    SCRATCH = auto()  # in the arena too, but each thread has its own


class Buffer:
    """A block of memory. One of a model's constants stems from the array `origin`."""

    # The buffer whose bytes it shares, if a copy between the two was removed.
    merged_into: Buffer | None = None

    def __init__(self, memory: Array, storage: Storage, origin: Array | None = None) -> None:
        self.memory, self.storage, self.origin = memory, storage, origin

    @cached_property
    def start(self) -> int:
        """The address of `memory`."""
        return address_of(self.memory)

    @property
    def root(self) -> Buffer:
        """The buffer that gets the memory."""
        buffer = self
        while buffer.merged_into:
            buffer = buffer.merged_into
        return buffer


class Address(NamedTuple):
    """A byte of a buffer."""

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
        self._offset = 0 if array is buffer.memory else None

    @classmethod
    def new(cls, shape: Sequence[int], encoding: Encoding, storage: Storage) -> View:
        """All of a new buffer. Pages that are never touched take no memory."""
        if storage is Storage.CONSTANT:
            size = math.prod(shape) * encoding.dtype.itemsize
            array = allocate_pages(size).view(encoding.dtype).reshape(shape)
        else:
            array = np.empty(shape, encoding.dtype)
        return cls(Buffer(array, storage), array, encoding)

    @classmethod
    def constant(cls, data: Array) -> View:
        """All of a new buffer that holds a copy of `data`."""
        view = cls.new(data.shape, Encoding(data.dtype), Storage.CONSTANT)
        view.array[...] = data
        return view

    @property
    def is_constant(self) -> bool:
        """Whether `array` holds the values."""
        return self.buffer.storage in (Storage.MODEL, Storage.CONSTANT)

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its buffer, in order."""
        return self.array.flags.c_contiguous and self.array.nbytes == self.buffer.memory.nbytes

    @property
    def axes(self) -> frozenset[int]:
        """The axes along which the address changes."""
        return frozenset(i for i, size in enumerate(self.shape) if size > 1 and self.strides[i])

    def is_adjacent(self, axis: int) -> bool:
        """Whether the elements along an axis follow each other in memory."""
        return self.strides[axis] == self.array.itemsize

    def address(self, index: Sequence[int] = ()) -> Address:
        """Where an element is; missing indexes are 0."""
        if self._offset is None:
            self._offset = address_of(self.array) - self.buffer.start
        distance = sum(map(operator.mul, index, self.strides)) if index else 0
        return Address(self.buffer, self._offset + distance)

    def read_as(self, type: OperandType) -> View:
        """The same stored elements, with the zero point of `type`."""
        encoding = Encoding.of(type)
        if encoding.dtype != self.encoding.dtype:
            encoding = encoding.stored_as(self.encoding.dtype)
        return View(self.buffer, self.array, encoding)

    def through(self, function: Callable[..., Array], *arguments: Any) -> View:
        """Apply a numpy function that returns a view."""
        return View(self.buffer, function(self.array, *arguments), self.encoding)

    def __getitem__(self, subscript: Any) -> View:
        entries = subscript if isinstance(subscript, tuple) else (subscript,)
        # Without an ellipsis, numpy would read a single element instead of pointing at it.
        array = self.array[entries if ... in entries else (*entries, ...)]
        return View(self.buffer, array, self.encoding)

    def part(self, start: Dims, shape: Dims) -> View:
        """The block of this shape that starts at an index. It is quicker than slicing."""
        return _LazyView(self, start, shape)

    def along(self, axis: int, part: slice | int) -> View:
        """Index one axis."""
        return self[(slice(None),) * (axis % len(self.shape)) + (part,)]

    def reshape(self, *shape: int) -> View:
        """The same elements in another shape. Raises ValueError if no strides give that."""
        return View(self.buffer, self.array.reshape(shape, copy=False), self.encoding)

    def transpose(self, *axes: int) -> View:
        """With the axes in another order."""
        return View(self.buffer, self.array.transpose(axes), self.encoding)

    def broadcast_to(self, shape: Dims) -> View:
        """Repeated to fill `shape`. Leading axes of length 1 may be dropped."""
        array = self.array[(0,) * (len(self.shape) - len(shape)) + (...,)]
        spread = array if array.shape == shape else np.broadcast_to(array, shape)
        return View(self.buffer, spread, self.encoding)

    def __repr__(self) -> str:
        """All that a kernel's code may depend on: neither the address nor the zero point."""
        text = f"{type_name(self.encoding.dtype)}{list(self.shape)}"
        return f"{text} strides {list(self.strides)}" + " by row" * bool(self.row_offsets)


class _LazyView(View):
    """A schedule has thousands of these, and asks few of them for more than their address."""

    def __init__(self, whole: View, start: Dims, shape: Dims) -> None:
        self.buffer, self._offset = whole.address(start)
        self.shape, self.strides, self.encoding = shape, whole.strides, whole.encoding
        self._whole, self._start = whole, start

    @cached_property
    def array(self) -> Array:  # type: ignore[override]
        ends = map(operator.add, self._start, self.shape)
        return self._whole.array[tuple(map(slice, self._start, ends))]


def address_of(array: Array) -> int:
    """The address of an array's first element."""
    return array.ctypes.data
