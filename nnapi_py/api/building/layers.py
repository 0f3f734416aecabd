"""The layers of image networks: convolutions, pools, products, normalisations and resizes."""

from __future__ import annotations

from collections.abc import Sequence

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import Activation, Layout, Operand, Padding, Pair, Quantization
from nnapi_py.api.tensor import Tensor


class Layers(Builder):
    """A bias that is left out is zeros. Beside a quantised input, it is int32."""

    @operation
    def conv_2d(
        self,
        x: Operand,
        filter: Operand,
        bias: Operand | None = None,
        *,
        padding: Padding = "valid",
        stride: Pair = 1,
        dilation: Pair = 1,
        activation: Activation = "none",
        layout: Layout = "nhwc",
        quantization: Quantization = None,
    ) -> Tensor:
        """Convolve an image with a filter [output depth, height, width, input depth]."""

    @operation
    def depthwise_conv_2d(
        self,
        x: Operand,
        filter: Operand,
        bias: Operand | None = None,
        *,
        multiplier: int = 1,
        padding: Padding = "valid",
        stride: Pair = 1,
        dilation: Pair = 1,
        activation: Activation = "none",
        layout: Layout = "nhwc",
        quantization: Quantization = None,
    ) -> Tensor:
        """Convolve each channel apart, with a filter [1, height, width, depth * multiplier]."""

    @operation
    def grouped_conv_2d(
        self,
        x: Operand,
        filter: Operand,
        bias: Operand | None = None,
        *,
        groups: int,
        padding: Padding = "valid",
        stride: Pair = 1,
        dilation: Pair = 1,
        activation: Activation = "none",
        layout: Layout = "nhwc",
        quantization: Quantization = None,
    ) -> Tensor:
        """Convolve groups of channels apart: [output depth, height, width, depth / groups]."""

    @operation
    def transpose_conv_2d(
        self,
        x: Operand,
        filter: Operand,
        bias: Operand | None = None,
        *,
        padding: Padding = 0,
        output_shape: Sequence[int] | None = None,
        stride: Pair = 1,
        activation: Activation = "none",
        layout: Layout = "nhwc",
        quantization: Quantization = None,
    ) -> Tensor:
        """Spread each pixel through a filter [output depth, height, width, input depth].

        The padding is cut from the result. "same" and "valid" go with an `output_shape`.
        """

    @operation
    def average_pool_2d(
        self,
        x: Operand,
        size: Pair,
        *,
        padding: Padding = "valid",
        stride: Pair = 1,
        count_padding: bool = False,
        activation: Activation = "none",
        layout: Layout = "nhwc",
    ) -> Tensor:
        """The mean under a sliding window. `count_padding`, which NNAPI lacks, adds in zeros."""

    @operation
    def max_pool_2d(
        self,
        x: Operand,
        size: Pair,
        *,
        padding: Padding = "valid",
        stride: Pair = 1,
        activation: Activation = "none",
        layout: Layout = "nhwc",
    ) -> Tensor:
        """The greatest value under a sliding window."""

    @operation
    def l2_pool_2d(
        self,
        x: Operand,
        size: Pair,
        *,
        padding: Padding = "valid",
        stride: Pair = 1,
        activation: Activation = "none",
        layout: Layout = "nhwc",
    ) -> Tensor:
        """The root of the mean square under a sliding window."""

    @operation
    def fully_connected(
        self,
        x: Operand,
        weights: Operand,
        bias: Operand | None = None,
        *,
        activation: Activation = "none",
        keep_dims: bool = False,
        quantization: Quantization = None,
    ) -> Tensor:
        """x @ weights.T + bias, for weights [units, depth] and an `x` cut into rows of `depth`.

        The result is [rows, units]. `keep_dims`, which NNAPI lacks, keeps the leading dimensions.
        """

    @operation
    def batch_matmul(
        self,
        a: Operand,
        b: Operand,
        *,
        transpose_a: bool = False,
        transpose_b: bool = False,
        quantization: Quantization = None,
    ) -> Tensor:
        """a @ b over the last two dimensions, each transposed on request."""

    @operation
    def l2_normalization(self, x: Operand, *, axis: int = -1) -> Tensor:
        """Scale each vector along `axis` to a length of 1."""

    @operation
    def local_response_normalization(
        self,
        x: Operand,
        radius: int,
        *,
        bias: float = 1.0,
        alpha: float = 1.0,
        beta: float = 0.5,
        axis: int = -1,
    ) -> Tensor:
        """x / (bias + alpha * s) ** beta, where s sums the squares within `radius` along `axis`."""

    @operation
    def instance_normalization(
        self,
        x: Operand,
        *,
        gamma: float = 1.0,
        beta: float = 0.0,
        epsilon: float = 1e-5,
        layout: Layout = "nhwc",
    ) -> Tensor:
        """Give each channel of each image the mean `beta` and the standard deviation `gamma`."""

    @operation
    def resize_bilinear(
        self,
        x: Operand,
        size: Pair | float | tuple[float, float],
        *,
        align_corners: bool = False,
        half_pixel_centers: bool = False,
        layout: Layout = "nhwc",
    ) -> Tensor:
        """Resize an image by blending pixels. Integers give the size, and floats a factor."""

    @operation
    def resize_nearest_neighbor(
        self,
        x: Operand,
        size: Pair | float | tuple[float, float],
        *,
        align_corners: bool = False,
        half_pixel_centers: bool = False,
        layout: Layout = "nhwc",
    ) -> Tensor:
        """Resize an image by copying pixels. Integers give the size, and floats a factor."""
