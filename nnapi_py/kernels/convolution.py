"""Convolutions."""

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array, OperandType
from nnapi_py.kernels.accumulation import (
    centered,
    epilogue,
    prepared_weights,
    room_for_sums,
    zero_bias,
)
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.tape import NO_RECORDING, Tape
from nnapi_py.kernels.window import Band, bands
from nnapi_py.kernels.wrappers import channels_last
from nnapi_py.ops.convolution import (
    Conv2D,
    Convolution,
    DepthwiseConv2D,
    GroupedConv2D,
    TransposeConv2D,
    TransposeConvEx,
)

# A band of this many elements stays in the cache, and is worth the calls that it takes.
_BAND_ELEMENTS = 1 << 18
# With this many channels, one pixel is a long enough run for einsum.
_MANY_CHANNELS = 400


def _bands(weights: TypedArray, op: Convolution, x: OperandType, channels: int) -> list[Band]:
    window = op.window(x, weights.type)
    rows, columns = window
    if isinstance(op, DepthwiseConv2D):
        budget, pixel = _BAND_ELEMENTS, channels * rows.stride * columns.stride
    else:
        # BLAS packs the filters anew for each band, so a band outweighs them.
        budget = max(_BAND_ELEMENTS, 4 * weights.data.size)
        pixel = max(channels, rows.taps * columns.taps * x.dims[3])
    return bands(window, x.dims[0], budget // pixel)


def _filters_last(filters: Array) -> Array:
    return filters.transpose(1, 2, 3, 0)


@kernel(Conv2D, GroupedConv2D)
@channels_last
def convolve(
    op: Convolution, x: TypedArray, weights: TypedArray, bias: TypedArray, out: TypedArray
) -> Array:
    tape, filters = out.tape, out.data.shape[3]
    parts = weights.derived(_bands, op, x.type, filters)
    factors = prepared_weights(weights, x, _filters_last)
    finish = epilogue(op.activation, x, weights, bias, out, parts[0].width)
    matrix, groups = factors.reshape(-1, filters), x.data.shape[3] // factors.shape[2]
    for band in parts:
        target = out.data[band.target]
        sums = room_for_sums(tape, target, factors)
        seen = band.patches(tape, x, factors.dtype)
        _multiply(tape, seen, matrix, groups, sums.reshape(-1, filters))
        finish(tape, sums, target)
    return out.data


def _multiply(tape: Tape, seen: Array, matrix: Array, groups: int, sums: Array) -> None:
    """One matrix product for each group: [pixels, terms] @ [terms, filters]."""
    shape: Dims = len(sums), len(matrix)
    if groups > 1:
        seen = seen.reshape(*seen.shape[:-1], groups, -1).transpose(5, 0, 1, 2, 3, 4, 6)
        shape, matrix, sums = (groups, *shape), _by_group(matrix, groups), _by_group(sums, groups)
    tape.do(np.matmul, tape.packed("patches", seen).reshape(shape), matrix, out=sums)


def _by_group(array: Array, groups: int) -> Array:
    return array.reshape(-1, groups, array.shape[-1] // groups).swapaxes(0, 1)


def _repeated(filters: Array, pixels: int) -> Array:
    return np.tile(filters[0], pixels)


@kernel(DepthwiseConv2D)
@channels_last
def convolve_depthwise(
    op: DepthwiseConv2D, x: TypedArray, weights: TypedArray, bias: TypedArray, out: TypedArray
) -> Array:
    tape, parts = out.tape, weights.derived(_bands, op, x.type, out.data.shape[3])
    # Whole rows are longer runs than pixels, but with a stride they have to be copied.
    is_deep = out.data.shape[3] * op.stride.width >= _MANY_CHANNELS
    factors = prepared_weights(weights, x, _repeated, 1 if is_deep else parts[0].width)
    finish = epilogue(op.activation, x, weights, bias, out, parts[0].width)
    if op.multiplier > 1:
        copies = np.broadcast_to(x.data[..., np.newaxis], (*x.data.shape, op.multiplier))
        data = tape.packed("copies", copies).reshape(*x.data.shape[:3], -1)
        x = TypedArray(data, x.type.with_shape(data.shape))
    for band in parts:
        target = out.data[band.target]
        sums = room_for_sums(tape, target, factors)
        if is_deep:
            seen = band.patches(tape, x, factors.dtype)
            tape.do(np.einsum, "nhwijc,ijc->nhwc", seen, factors, out=sums)
        else:
            seen, rows = band.rows(tape, x, factors.dtype), sums.reshape(*sums.shape[:2], -1)
            tape.do(np.einsum, "nhijk,ijk->nhk", seen, factors[..., : rows.shape[2]], out=rows)
        finish(tape, sums, target)
    return out.data


@kernel(TransposeConv2D)
@channels_last
def convolve_transposed(
    op: TransposeConv2D, x: TypedArray, weights: TypedArray, bias: TypedArray, out: TypedArray
) -> Array:
    factors = prepared_weights(weights, x, _filters_last)
    image = centered(x.data, x.type.zero_point, factors.dtype)
    pixels = image.reshape(-1, image.shape[3])
    rows, columns = op.window(x.type, weights.type)
    sums = room_for_sums(NO_RECORDING, out.data, factors)
    sums.fill(0)
    for i, j in np.ndindex(factors.shape[:2]):
        (from_rows, to_rows), (from_columns, to_columns) = rows.meetings(i), columns.meetings(j)
        spread = (pixels @ factors[i, j]).reshape(*image.shape[:3], factors.shape[3])
        sums[:, to_rows, to_columns] += spread[:, from_rows, from_columns]
    epilogue(op.activation, x, weights, bias, out, columns.size)(NO_RECORDING, sums, out.data)
    return out.data


@kernel(TransposeConvEx)
def convolve_transposed_ex(
    op: TransposeConvEx, weights: TypedArray, x: TypedArray, out: TypedArray
) -> Array:
    convolve_transposed(op.standard, x, weights, zero_bias(len(weights.data)), out=out)
    return out.data
