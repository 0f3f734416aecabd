"""Convolutions, each as a sum over the filter's taps."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import factors, layer_output, quantized_at_run
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.window import taps
from nnapi_py.kernels.wrappers import channels_last
from nnapi_py.ops import convolution
from nnapi_py.ops.convolution import Convolution, DepthwiseConv2D
from nnapi_py.ops.convolution_3d import Conv3D
from nnapi_py.ops.window import Axis


@kernel(convolution.Conv2D, convolution.GroupedConv2D)
@channels_last
def conv_2d(
    op: Convolution, x: TypedArray, weights: TypedArray, bias: TypedArray, out: TypedArray
) -> Array:
    images, filters = factors(quantized_at_run(x, op.input_quantization, x.data[0].size), weights)
    depth = filters.shape[3]
    groups = images.shape[3] // depth
    # In each group: [pixels, depth] @ [depth, filters].
    sums = sum(
        pixels.reshape(-1, groups, depth).swapaxes(0, 1)
        @ np.ascontiguousarray(filters[:, i, j]).reshape(groups, -1, depth).mT
        for i, j, pixels in taps(images, op.window(x.type, weights.type))
    )
    by_pixel = np.swapaxes(sums, 0, 1).reshape(out.type.dims)
    return layer_output(by_pixel, x, weights, bias, out, op.activation)


@kernel(DepthwiseConv2D)
@channels_last
def depthwise_conv_2d(
    op: DepthwiseConv2D, x: TypedArray, weights: TypedArray, bias: TypedArray, out: TypedArray
) -> Array:
    images, filters = factors(quantized_at_run(x, op.input_quantization, x.data[0].size), weights)
    sums = np.zeros(out.type.dims)
    for i, j, pixels in taps(images.repeat(op.multiplier, 3), op.window(x.type, weights.type)):
        sums += pixels * filters[0, i, j]
    return layer_output(sums, x, weights, bias, out, op.activation)


@kernel(convolution.TransposeConv2D)
@channels_last
def transpose_conv_2d(
    op: convolution.TransposeConv2D,
    x: TypedArray,
    weights: TypedArray,
    bias: TypedArray | None,
    out: TypedArray,
) -> Array:
    images, filters = factors(x, weights)
    rows, columns = op.window(x.type, weights.type)
    sums = np.zeros(out.type.dims)
    for i, j in np.ndindex(rows.taps, columns.taps):
        (from_rows, to_rows), (from_columns, to_columns) = rows.meetings(i), columns.meetings(j)
        pixels = images[:, from_rows, from_columns]
        sums[:, to_rows, to_columns] += np.tensordot(pixels, filters[:, i, j].T, 1)
    return layer_output(sums, x, weights, bias, out, op.activation)


@kernel(convolution.TransposeConvEx)
def transpose_conv_ex(
    op: convolution.TransposeConvEx, weights: TypedArray, x: TypedArray, out: TypedArray
) -> Array:
    result: Array = transpose_conv_2d(op.standard, x, weights, None, out=out)
    return result


@kernel(Conv3D)
def conv_3d(
    op: Conv3D, x: TypedArray, weights: TypedArray, bias: TypedArray | None, out: TypedArray
) -> Array:
    volumes, filters = factors(x, weights)
    axes = op.axes(x.type, weights.type)
    sums = np.zeros(out.type.dims)
    for tap in np.ndindex(filters.shape[:3]):
        targets, sources = zip(*map(Axis.meetings, axes, tap), strict=True)
        sums[:, *targets] += volumes[:, *sources] @ filters[tap]
    return layer_output(sums, x, weights, bias, out, op.activation)
