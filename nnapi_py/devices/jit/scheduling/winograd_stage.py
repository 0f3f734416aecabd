"""A 3x3 convolution in three passes: into spectra, a product for each point, and back."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.gemm import Gemm, RegisterTile
from nnapi_py.devices.jit.emitters.kernel import KernelCall, KernelSpec
from nnapi_py.devices.jit.emitters.products import WORD_BYTES, Product
from nnapi_py.devices.jit.emitters.winograd import (
    TAPS,
    Transforms,
    emit_winograd_filter,
    emit_winograd_inputs,
    emit_winograd_outputs,
)
from nnapi_py.devices.jit.expressions.ir import Accumulator
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import DType, Encoding, Storage, View
from nnapi_py.devices.jit.scheduling.stages import POINTWISE, DenseStage, WindowStage
from nnapi_py.devices.jit.scheduling.tiling import CACHE_LINE, with_lookahead
from nnapi_py.ops.window import Window


class SpectralFilter(NamedTuple):
    """`weights` has a packed matrix for each point of `method`.

    Or it is the packed filter in bytes, and the run transforms it a panel at a time.
    """

    method: Transforms
    product: Product
    tile: RegisterTile
    weights: View
    bias: View

    @property
    def is_transformed(self) -> bool:
        """Whether `weights` are spectra."""
        return self.weights.shape[0] > 1


class WinogradStage(WindowStage):
    """Each thread keeps the spectra of a few rows of squares."""

    is_channelwise = False

    def __init__(
        self, target: Target, source: View, window: Window, layer: SpectralFilter, store: Store
    ) -> None:
        side, product, depth = layer.method.side, layer.product, source.shape[3]
        per_output = layer.method.points / side**2
        words = store.destination.array.size * per_output * depth / product.depth
        super().__init__(target, source, window, store, words / target.lanes * product.cycles)
        self.dtype = product.activations
        self.row_multiple, self.channel_multiple = side, layer.tile.channels
        self.weight_bytes = layer.weights.array.nbytes
        pixel_bytes = depth * self.dtype.itemsize + self.shape[3] * WORD_BYTES
        self.scratch_per_row = int(per_output * self.shape[2] * pixel_bytes)
        self._target, self._layer = target, layer

    def reserve(self, rows: int) -> None:
        _, product, tile, weights, _ = self._layer
        self._inputs = self._spectra(rows, self.source.shape[3], self.dtype)
        self._outputs = self._spectra(rows, self.shape[3], product.total)
        if self._layer.is_transformed:
            tile = with_lookahead(tile, weights, 1, math.prod(self._inputs.shape[1:3]))
        else:
            _, panels, _, _, *panel = weights.shape
            self._panel = self._by_point(math.prod(panel), product.weights)
            weights = self._panel.reshape(-1, 1, 1, 1, *panel)
            weights = weights.broadcast_to((weights.shape[0], panels, 1, 1, *panel))
        store = Store(self._outputs, Accumulator(product.total))
        gemm = Gemm(product, tile, POINTWISE, weights)
        self._products = DenseStage(self._target, self._inputs, gemm, store)

    def _spectra(self, rows: int, channels: int, dtype: DType) -> View:
        side, lanes = self.row_multiple, self._target.lanes * WORD_BYTES // dtype.itemsize
        plane = -(-rows // side), -(-self.shape[2] // side), -(-channels // lanes) * lanes
        return self._by_point(math.prod(plane), dtype).reshape(-1, *plane)[..., :channels]

    def _by_point(self, size: int, dtype: DType) -> View:
        # An odd number of cache lines from point to point spreads a square over the cache's sets.
        line = CACHE_LINE // dtype.itemsize
        shape = self._layer.method.points, (-(-size // line) | 1) * line
        return View.new(shape, Encoding(dtype), Storage.SCRATCH)[:, :size]

    def _multiply(self, factors: View, products: View, channel: int) -> Iterator[KernelCall]:
        method, _, tile, weights, _ = self._layer
        if self._layer.is_transformed:
            yield from self._products.calls(factors, products, (0, 0, 0, channel))
            return
        taps, zero_point = (
            weights[0].reshape(weights.shape[1], TAPS, TAPS, -1),
            weights.encoding.zero_point,
        )
        kernel = KernelSpec(
            emit_winograd_filter,
            method=method,
            taps=taps[0],
            zero_point=zero_point,
            spectra=self._panel,
        )
        for first in range(0, products.shape[3], tile.channels):
            panel = (channel + first) // tile.channels
            yield KernelCall(kernel, (), [taps.address([panel]), self._panel.address()])
            part = products[..., first : first + tile.channels]
            yield from self._products.calls(factors, part, (0, 0, 0, channel + first))

    def calls(self, source: View, destination: View, origin: Sequence[int]) -> Iterator[KernelCall]:
        (_, rows, _, channels), (image, row, _, channel) = destination.shape, origin
        method, bias, side = self._layer.method, self._layer.bias, self.row_multiple
        whole, rest = divmod(rows, side)
        squares = whole + bool(rest)
        kernel = KernelSpec(
            emit_winograd_inputs, method=method, source=source, spectra=self._inputs
        )
        addresses = [source.address(), self._inputs.address()]
        yield KernelCall(kernel, [squares], addresses, source.row_offsets)
        outputs = self._outputs[..., :channels]
        # To the product, all the squares are one row.
        factors, products = (
            spectra[:, :squares].reshape(len(spectra.array), 1, -1, spectra.shape[3])
            for spectra in (self._inputs, outputs)
        )
        yield from self._multiply(factors, products, channel)
        for first, count, height in (0, whole, side), (whole, 1, rest):

            def specify(store: Store, height: int = height) -> KernelSpec:
                return KernelSpec(
                    emit_winograd_outputs,
                    method=method,
                    height=height,
                    spectra=outputs,
                    bias=bias,
                    store=store,
                )

            if count and height:
                kernel, store = self._kernel((height, channels), specify, destination)
                top = first * side
                addresses = [outputs.address((0, first)), bias.address([channel])]
                addresses += store.addresses(destination[:, top:], (image, row + top, 0, channel))
                yield KernelCall(kernel, [count], addresses)
