"""Lays weights out in the order in which the matrix product reads them, once for each process."""

from collections.abc import Callable, Hashable, Iterator
from weakref import ref

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.emitters.products import Product
from nnapi_py.devices.jit.expressions.views import Buffer, Encoding, Storage, View, address_of
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.host.weak import WeakValues

# Smaller constants are quicker to make again than to look up.
_LEAST_SHARED_BYTES = 4096


class _SharedBuffer(Buffer):
    """A constant that was made from one of a model's arrays, which it does not keep alive."""

    def __init__(self, made: View, origin: Array) -> None:
        super().__init__(made.array, Storage.CONSTANT)
        self.encoding, self.made_from = made.encoding, ref(origin)


_shared = WeakValues[_SharedBuffer]()


def shared(source: View, recipe: Hashable, make: Callable[[], View]) -> View:
    """What `make` derives from `source`, or the same thing that a loaded program already has.

    So the plans for a model's input shapes and signatures hold its weights once.
    """
    origin = source.buffer.origin
    if origin is None or origin.nbytes < _LEAST_SHARED_BYTES:
        return make()
    key = id(origin), source.address().offset, source.shape, source.strides, source.encoding, recipe
    buffer = _shared.get(key)
    if buffer is None or buffer.made_from() is not origin:
        buffer = _shared[key] = _SharedBuffer(make(), origin)
    return View(buffer, buffer.memory, buffer.encoding)


def owned(buffer: Buffer) -> Buffer:
    """A constant that a program can keep, since the model's own array may change or go."""
    if buffer.storage is not Storage.MODEL:
        return buffer
    whole = View(buffer, buffer.memory, Encoding(buffer.memory.dtype))
    return shared(whole, "copy", lambda: View.constant(buffer.memory)).buffer


def pack(
    builder: ScheduleBuilder, weights: View, product: Product, panel: int, encoding: Encoding
) -> View:
    """From [*batch, channels, tap rows, tap columns, depth] to what `Gemm` takes.

    Weights that are known only at the run are packed then, by the same copies.
    """
    *batch, channels, rows, columns, depth = weights.shape
    panels, words = -(-channels // panel), -(-depth // product.depth)
    inner = panels, rows, columns, words, panel, product.depth

    def make() -> View:
        packed = builder.room_for(weights, (*batch, *inner), encoding)
        leading = range(len(batch))
        unpacked = packed.transpose(*leading, *(len(batch) + axis for axis in (0, 4, 1, 2, 3, 5)))
        if channels % panel:
            builder.fill(0, packed.along(-6, -1))
        if depth % product.depth:
            builder.fill(0, packed.along(-3, -1))
        for some_channels, some_panels, in_panel in _blocks(channels, panel):
            for some_depth, some_words, in_word in _blocks(depth, product.depth):
                destination = unpacked[..., some_panels, in_panel, :, :, some_words, in_word]
                source = weights[..., some_channels, :, :, some_depth]
                builder.copy(source.reshape(*destination.shape), destination)
        return packed

    return shared(weights, (inner, encoding), make).reshape(-1, *inner)


def pack_nibbles(
    builder: ScheduleBuilder, weights: View, product: Product, panel: int, encoding: Encoding
) -> View:
    """Like `pack`, for constants of 4 bits. A byte has the same lane of two vectors of a panel."""

    def make() -> View:
        unshared = View(Buffer(weights.array, Storage.CONSTANT), weights.array, weights.encoding)
        packed = pack(builder, unshared, product, panel, encoding).array
        *outer, _, depth = packed.shape
        pairs = packed.reshape(*outer, -1, 2, builder.target.lanes, depth)
        merged = pairs[..., 0, :, :] & 15 | pairs[..., 1, :, :] << 4
        return View.constant(merged.reshape(*outer, panel // 2, depth))

    return shared(weights, ("nibbles", product, panel, builder.target.lanes), make)


def pack_block_scales(weights: View, scales: Array, panel: int) -> View:
    """From [channels, blocks] to [panels, blocks, a panel's channels]."""

    def make() -> View:
        padded = np.pad(scales, ((0, -len(scales) % panel), (0, 0)))
        return View.constant(padded.reshape(-1, panel, scales.shape[1]).mT)

    return shared(weights, ("scales", address_of(scales), panel), make)


def _blocks(size: int, block: int) -> Iterator[tuple[slice, slice, slice]]:
    """The whole blocks, then the rest: which items, which blocks, and how much of each."""
    whole, rest = divmod(size, block)
    if whole:
        yield slice(size - rest), slice(whole), slice(block)
    if rest:
        yield slice(size - rest, size), slice(whole, None), slice(rest)
