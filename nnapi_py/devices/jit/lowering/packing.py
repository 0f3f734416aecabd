"""Lays weights out in the order in which the matrix product reads them."""

from collections.abc import Iterator

from nnapi_py.devices.jit.emitters.products import Product
from nnapi_py.devices.jit.emitters.views import Encoding, View
from nnapi_py.devices.jit.lowering.assembly import Assembly


def pack(
    assembly: Assembly, weights: View, product: Product, panel: int, encoding: Encoding
) -> View:
    """From [*batch, channels, tap rows, tap columns, depth] to what `Gemm` takes.

    Weights that are known only at the run are packed then, by the same copies.
    """
    *batch, channels, rows, columns, depth = weights.shape
    panels, words = -(-channels // panel), -(-depth // product.depth)
    inner = panels, rows, columns, words, panel, product.depth
    packed = assembly.room_for(weights, (*batch, *inner), encoding)
    if channels % panel or depth % product.depth:
        assembly.fill(0, packed.reshape(-1))
    leading = range(len(batch))
    unpacked = packed.transpose(*leading, *(len(batch) + axis for axis in (0, 4, 1, 2, 3, 5)))
    for some_channels, some_panels, in_panel in _blocks(channels, panel):
        for some_depth, some_words, in_word in _blocks(depth, product.depth):
            destination = unpacked[..., some_panels, in_panel, :, :, some_words, in_word]
            source = weights[..., some_channels, :, :, some_depth]
            assembly.copy(source.reshape(*destination.shape), destination)
    return packed.reshape(-1, *inner)


def _blocks(size: int, block: int) -> Iterator[tuple[slice, slice, slice]]:
    """The whole blocks, then the rest: which items, which blocks, and how much of each."""
    whole, rest = divmod(size, block)
    if whole:
        yield slice(size - rest), slice(whole), slice(block)
    if rest:
        yield slice(size - rest, size), slice(whole, None), slice(rest)
