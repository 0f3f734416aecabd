"""Convolutions."""

from collections.abc import Iterator

import numpy as np

from nnapi_py.core.types import Array, OperandType
from nnapi_py.kernels.accumulation import (
    centered,
    epilogue,
    prepared_weights,
    room_for_sums,
    zero_bias,
)
from nnapi_py.kernels.base import Tensor, kernel
from nnapi_py.kernels.window import patches
from nnapi_py.kernels.wrappers import channels_last
from nnapi_py.ops.convolution import (
    Conv2D,
    Convolution,
    DepthwiseConv2D,
    GroupedConv2D,
    TransposeConv2D,
    TransposeConvEx,
)
from nnapi_py.ops.window import Window

# A band of this many elements stays in the cache from its first step to its last.
_BAND_ELEMENTS = 1 << 16


def _bands(out: Array, row_elements: int) -> Iterator[tuple[slice, slice]]:
    """Cut a batch into runs of rows, or of whole images if those are small."""
    batch, height = out.shape[:2]
    rows = max(1, _BAND_ELEMENTS // row_elements)
    images = max(1, rows // height)
    for image in range(0, batch, images):
        for row in range(0, height, rows):
            yield slice(image, image + images), slice(row, row + rows)


def _window(weights: Tensor, op: Convolution | TransposeConv2D, x: OperandType) -> Window:
    return op.window(x, weights.type)


def _filters_last(filters: Array) -> Array:
    return np.ascontiguousarray(filters.transpose(1, 2, 3, 0))


@kernel(Conv2D, GroupedConv2D)
@channels_last
def convolve(op: Convolution, x: Tensor, weights: Tensor, bias: Tensor, out: Tensor) -> Array:
    _, _, width, filters = out.data.shape
    factors = prepared_weights(weights, x, _filters_last)
    finish = epilogue(op.activation, x, weights, bias, out, width)
    seen = patches(x, weights.derived(_window, op, x.type), factors.dtype)
    # One matrix product for each group: [pixels, terms] @ [terms, filters].
    depth, terms = factors.shape[2], factors.size // filters
    groups = seen.shape[-1] // depth
    matrices = factors.reshape(terms, groups, -1).swapaxes(0, 1)
    seen = seen.reshape(*seen.shape[:-1], groups, depth).transpose(5, 0, 1, 2, 3, 4, 6)
    # BLAS repacks the filters for each band, so a band is never much smaller than they are.
    row_elements = width * max(filters, groups * terms) * _BAND_ELEMENTS
    row_elements //= max(_BAND_ELEMENTS, 4 * factors.size)
    for band in _bands(out.data, max(1, row_elements)):
        target = out.data[band]
        sums = room_for_sums(target, factors)
        by_group = sums.reshape(-1, groups, filters // groups).swapaxes(0, 1)
        np.matmul(seen[:, *band].reshape(groups, -1, terms), matrices, out=by_group)
        finish(sums, target)
    return out.data


def _repeated(filters: Array, pixels: int) -> Array:
    return np.tile(filters[0], pixels)


@kernel(DepthwiseConv2D)
@channels_last
def convolve_depthwise(
    op: DepthwiseConv2D, x: Tensor, weights: Tensor, bias: Tensor, out: Tensor
) -> Array:
    _, _, width, depth = out.data.shape
    factors = prepared_weights(weights, x, _repeated, width)
    finish = epilogue(op.activation, x, weights, bias, out, width)
    window = weights.derived(_window, op, x.type)
    if op.multiplier > 1:
        data = x.data.repeat(op.multiplier, axis=3)
        x = Tensor(data, x.type.with_shape(data.shape))
    # Columns and channels merge into one long axis, with no copy if the stride is 1.
    seen = patches(x, window, factors.dtype).transpose(0, 1, 3, 4, 2, 5)
    for band in _bands(out.data, width * depth):
        target = out.data[band]
        sums = room_for_sums(target, factors)
        rows = target.shape[:2]
        merged = seen[band].reshape(rows + factors.shape)
        np.einsum("nhijk,ijk->nhk", merged, factors, out=sums.reshape(*rows, -1))
        finish(sums, target)
    return out.data


@kernel(TransposeConv2D)
@channels_last
def convolve_transposed(
    op: TransposeConv2D, x: Tensor, weights: Tensor, bias: Tensor, out: Tensor
) -> Array:
    factors = prepared_weights(weights, x, _filters_last)
    image = centered(x.data, x.type.zero_point, factors.dtype)
    pixels = image.reshape(-1, image.shape[3])
    rows, columns = weights.derived(_window, op, x.type)
    sums = room_for_sums(out.data, factors)
    sums.fill(0)
    for i, j in np.ndindex(factors.shape[:2]):
        (from_rows, to_rows), (from_columns, to_columns) = rows.meetings(i), columns.meetings(j)
        spread = (pixels @ factors[i, j]).reshape(*image.shape[:3], factors.shape[3])
        sums[:, to_rows, to_columns] += spread[:, from_rows, from_columns]
    epilogue(op.activation, x, weights, bias, out, columns.size)(sums, out.data)
    return out.data


@kernel(TransposeConvEx)
def convolve_transposed_ex(op: TransposeConvEx, weights: Tensor, x: Tensor, out: Tensor) -> Array:
    convolve_transposed(op.standard, x, weights, zero_bias(len(weights.data)), out=out)
    return out.data
