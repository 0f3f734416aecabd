"""A 3x3 convolution in three passes: into spectra, a product for each point, and back."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nnapi_py.devices.jit.codegen.builder import FLOAT, Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters import winograd
from nnapi_py.devices.jit.emitters.expressions import Head
from nnapi_py.devices.jit.emitters.gemm import Gemm, Tile
from nnapi_py.devices.jit.emitters.kernel import Call
from nnapi_py.devices.jit.emitters.products import WORD_BYTES, Product
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import Encoding, Home, View
from nnapi_py.devices.jit.lowering.stages import POINTWISE, WindowStage
from nnapi_py.devices.jit.lowering.tiling import CACHE_LINE, with_lookahead
from nnapi_py.ops.window import Window


class SpectralFilter(NamedTuple):
    """`weights` has a packed matrix for each point of `method`."""

    method: winograd.Transforms
    product: Product
    tile: Tile
    weights: View
    bias: View


class WinogradStage(WindowStage):
    """Each thread keeps the spectra of a few rows of squares."""

    is_channelwise = False

    def __init__(
        self, target: Target, source: View, window: Window, layer: SpectralFilter, store: Store
    ) -> None:
        side, product, depth = layer.method.side, layer.product, source.shape[3]
        per_output = layer.weights.shape[0] / side**2
        words = store.destination.array.size * per_output * depth / product.depth
        super().__init__(source, window, store, words / target.lanes * product.cycles)
        self.dtype = product.activations
        self.row_multiple, self.channel_multiple = side, layer.tile.channels
        self.weight_bytes = layer.weights.array.nbytes
        pixel_bytes = depth * self.dtype.itemsize + self.shape[3] * WORD_BYTES
        self.scratch_per_row = int(per_output * self.shape[2] * pixel_bytes)
        self._target, self._layer = target, layer
        self._kernels: dict[tuple[int, int] | None, Source] = {}

    def reserve(self, rows: int) -> None:
        _, product, tile, weights, _ = self._layer
        sums = np.dtype(np.float32 if product.total == FLOAT else np.int32)
        self._inputs = self._spectra(rows, self.source.shape[3], self.dtype)
        self._outputs = self._spectra(rows, self.shape[3], sums)
        tile = with_lookahead(tile, weights, 1, math.prod(self._inputs.shape[1:3]))
        store = Store(self._outputs, Head())
        self._gemm = Gemm(self._target, product, tile, POINTWISE, weights, None, store)

    def _spectra(self, rows: int, channels: int, dtype: np.dtype[Any]) -> View:
        side, lanes = self.row_multiple, self._target.lanes * WORD_BYTES // dtype.itemsize
        plane = -(-rows // side), -(-self.shape[2] // side), -(-channels // lanes) * lanes
        # An odd number of cache lines from point to point spreads a square over the cache's sets.
        line = CACHE_LINE // dtype.itemsize
        pitch = (-(-math.prod(plane) // line) | 1) * line
        spectra = View.new((self._layer.weights.shape[0], pitch), Encoding(dtype), Home.SCRATCH)
        return spectra[:, : math.prod(plane)].reshape(-1, *plane)[..., :channels]

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[Call]:
        (_, rows, _, channels), (image, row, _, channel) = destination.shape, origin
        method, bias, side = self._layer.method, self._layer.bias, self.row_multiple
        whole, rest = divmod(rows, side)
        squares = whole + bool(rest)
        if None not in self._kernels:
            self._kernels[None] = winograd.emit_inputs(self._target, method, source, self._inputs)
        yield Call(
            self._kernels[None],
            [squares],
            [source.place(), self._inputs.place()],
            source.row_offsets,
        )
        outputs = self._outputs[..., :channels]
        # To the product, all the squares are one row.
        factors, products = (
            spectra[:, :squares].reshape(len(spectra.array), 1, -1, spectra.shape[3])
            for spectra in (self._inputs, outputs)
        )
        yield from self._gemm.calls(factors, products, (0, 0, 0, channel))
        for first, count, height in (0, whole, side), (whole, 1, rest):
            if count and height:
                if (height, channels) not in self._kernels:
                    self._kernels[height, channels] = winograd.emit_outputs(
                        self._target, method, height, outputs, bias, self.store.into(destination)
                    )
                top = first * side
                places = [outputs.place((0, first)), bias.place([channel])]
                places += self.store.places(destination[:, top:], (image, row + top, 0, channel))
                yield Call(self._kernels[height, channels], [count], places)
