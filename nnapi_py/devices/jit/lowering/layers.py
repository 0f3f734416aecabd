"""Operations with a kernel of their own: convolutions and matrix products."""

import math
import operator
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.declare.vectors import with_axis
from nnapi_py.devices.jit.emitters.depthwise import Depthwise
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.ir import (
    FLOAT32,
    FLOAT64,
    Accumulator,
    Expression,
    Number,
    Reduce,
)
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.devices.jit.lowering.along import widened
from nnapi_py.devices.jit.lowering.moves import by_axes
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.lowering.weighted_sum import MAX_EXACT_FLOAT32, WeightedSum
from nnapi_py.devices.jit.scheduling import dense, tiling
from nnapi_py.devices.jit.scheduling.dense import Layer
from nnapi_py.devices.jit.scheduling.stages import POINTWISE, DepthwiseStage
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.convolution import Convolution, DepthwiseConv2D, TransposeConv2D
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected
from nnapi_py.ops.window import Axis, Window

# From the numbers of a layer's output to the store of its group, in the shape of that output.
Epilogue: TypeAlias = Callable[[Expression], Store]

# Float32 sums this many products of a window accurately.
MAX_FLOAT32_TAPS = 128
_FEW_ROWS, _SHORT_DEPTH = 2, 4096


def _dense(scope: Scope, terms: WeightedSum) -> Layer:
    chosen = dense.choose_product(scope.builder.target, terms.source, terms.weights)
    return Layer(chosen, terms.weights, terms.take_start(chosen.total))


def _convolution(scope: Scope, op: Convolution, node: Node, epilogue: Epilogue) -> None:
    source, weights = map(scope.view, node.reads[:2])
    window = op.window(*(value.type for value in node.reads[:2]))
    weights = weights.transpose(3, 1, 2, 0) if isinstance(op, DepthwiseConv2D) else weights
    terms, (outputs, _, _, depth) = WeightedSum(scope, node, source, weights), weights.shape
    groups = source.shape[3] // depth
    if isinstance(op, DepthwiseConv2D) or (depth == 1 and groups > 1):
        _depthwise(scope, terms, window, epilogue)
        return
    layer = _dense(scope, terms)
    store = epilogue(terms.output(layer.total))
    for group in range(groups):
        channels = slice(group * outputs // groups, (group + 1) * outputs // groups)
        part = Layer(layer.product, weights[channels], layer.start and layer.start[channels])
        inputs = terms.source[..., group * depth : (group + 1) * depth]
        arrange = operator.itemgetter((..., channels))
        dense.add_dense(scope.builder, inputs, window, part, store.arranged(arrange))


def _depthwise(scope: Scope, terms: WeightedSum, window: Window, epilogue: Epilogue) -> None:
    builder, source, weights = scope.builder, terms.source, terms.weights
    if source.encoding.steps:
        is_long = dense.largest_sums(source, weights, MAX_EXACT_FLOAT32).max() > MAX_EXACT_FLOAT32
    else:
        is_long = math.prod(weights.shape[1:]) > MAX_FLOAT32_TAPS
    total = FLOAT64 if is_long else FLOAT32
    if (repeats := weights.shape[0] // source.shape[3]) > 1:
        repeated = source[..., np.newaxis].broadcast_to((*source.shape, repeats))
        source = builder.converted(repeated).reshape(*source.shape[:3], -1)
    floats = weights.encoding.stored_as(FLOAT32)
    taps = builder.converted(weights[..., 0].transpose(1, 2, 0), floats)
    depthwise = Depthwise(window, "add", total, taps, terms.take_start(total))
    with builder.epilogue(epilogue(terms.output(total)), total) as near:
        builder.add(DepthwiseStage(builder.target, source, depthwise, near))


def _transposed(scope: Scope, op: TransposeConv2D, node: Node, epilogue: Epilogue) -> None:
    """The outputs at each place in a stride are a plain convolution, with some of the taps."""
    source, weights = map(scope.view, node.reads[:2])
    down, across = op.window(*(value.type for value in node.reads[:2]))
    terms = WeightedSum(scope, node, source, weights)
    if may_not_be_finite(node.reads[1]):
        sums = _scatter_by_tap(scope, terms, Window(down, across), node.outputs[0].type.dims)
        scope.builder.evaluate(epilogue(terms.output(Read(sums))))
        return
    layer = _dense(scope, terms)
    if any(axis.taps < axis.stride for axis in (down, across)):  # some outputs have no tap
        zero = Number(0, layer.total)
        start = zero + Read(layer.start) if layer.start else zero
        scope.builder.evaluate(epilogue(terms.output(start)))
    store = epilogue(terms.output(layer.total))
    for (row, rows, tap_rows), (column, columns, tap_columns) in product(
        _phases(down), _phases(across)
    ):
        part = layer._replace(weights=weights[:, tap_rows, tap_columns][:, ::-1, ::-1])
        arrange = operator.itemgetter(np.s_[:, row :: down.stride, column :: across.stride])
        dense.add_dense(scope.builder, source, Window(rows, columns), part, store.arranged(arrange))


def may_not_be_finite(weights: Value) -> bool:
    """Whether multiplying padding by them could make a NaN."""
    is_float = weights.type.dtype.kind == "f"
    return is_float and (weights.data is None or not np.isfinite(weights.data).all())


def _scatter_by_tap(scope: Scope, terms: WeightedSum, window: Window, dims: Dims) -> View:
    """A transposed convolution's sums with no padding: each tap's products, added in place."""
    builder, (down, across) = scope.builder, window
    chosen = dense.choose_product(builder.target, terms.source, terms.weights)
    sums = builder.computed(Number(0, chosen.total), dims)
    for i, j in np.ndindex(down.taps, across.taps):
        (from_rows, to_rows), (from_columns, to_columns) = down.meetings(i), across.meetings(j)
        pixels, part = terms.source[:, from_rows, from_columns], sums[:, to_rows, to_columns]
        if part.array.size:
            tap = Layer(chosen, terms.weights[:, i : i + 1, j : j + 1])
            store = Store(part, Read(part) + Accumulator(chosen.total))
            dense.add_dense(builder, pixels, POINTWISE, tap, store)
    return sums


def _phases(axis: Axis) -> Iterator[tuple[int, Axis, slice]]:
    """For each place in a stride: its first output, its path over the input, its taps backwards."""
    for first_tap in range(min(axis.taps, axis.stride)):
        shift, first_output = divmod(first_tap - axis.before, axis.stride)
        if first_output < axis.size:
            taps = len(range(first_tap, axis.taps, axis.stride))
            path = POINTWISE.rows._replace(taps=taps, before=taps - 1 + shift)
            yield first_output, path, slice(first_tap, None, axis.stride)


def _multiply(scope: Scope, node: Node, a: View, weights: View, epilogue: Epilogue) -> None:
    """`a` is [matrices, rows, depth]. The weights are [*matrices, units, depth]."""
    builder, (matrices, rows, depth), units = scope.builder, a.shape, weights.shape[-2]
    terms = WeightedSum(scope, node, a, weights[..., np.newaxis, np.newaxis, :])
    if rows <= _FEW_ROWS and not weights.is_constant and not node.reads[1].type.is_quantized:
        _multiply_in_place(scope, node, terms, epilogue)
        return
    layer = _dense(scope, terms)
    if blocks := node.reads[1].type.blocks:
        layer = layer._replace(block_scales=blocks.scales)
    # With the rows that its input was made in, it can be chained to the layer before.
    width = scope.derived.get((a.buffer, "width"), 0)
    if not width or rows % width:
        width = tiling.choose_row_length(builder.target, rows, units, layer.product)
    store = epilogue(terms.output(layer.total))
    store = store.arranged(lambda view: builder.reshaped(view, matrices, -1, width, units))
    if store.reduced:
        scope.derived[store.destination.buffer, "width"] = width
    source = terms.source.reshape(matrices, -1, width, depth)
    dense.add_dense(builder, source, POINTWISE, layer, store)


def _multiply_in_place(scope: Scope, node: Node, terms: WeightedSum, epilogue: Epilogue) -> None:
    """As a reduction, which reads the weights where they are. To pack them would take longer."""
    builder, dims = scope.builder, node.outputs[0].type.dims
    (_, rows, depth), weights = terms.source.shape, terms.weights[..., 0, 0, :]
    *batch, units, _ = weights.shape
    a, b = terms.source.reshape(*batch, rows, 1, depth), weights[..., np.newaxis, :, :]
    shape, axis = [*batch, rows, units, depth], -1
    if not weights.is_adjacent(-1):
        a, b = (view.through(np.matrix_transpose) for view in (a, b))
        shape, axis = [*batch, rows, depth, units], -2
    products = Read(a) * Read(b)
    total = Reduce("add", widened(products) if depth > _SHORT_DEPTH else products, [axis])
    sums = builder.computed(total, with_axis(tuple(shape), len(shape) + axis, 1), tuple(shape))
    builder.evaluate(epilogue(terms.output(Read(sums.reshape(*dims)))))


def _fully_connected(scope: Scope, _: FullyConnected, node: Node, epilogue: Epilogue) -> None:
    x, weights = map(scope.view, node.reads[:2])
    _multiply(scope, node, scope.builder.reshaped(x, 1, -1, weights.shape[1]), weights, epilogue)


def _batch_matmul(scope: Scope, op: BatchMatmul, node: Node, epilogue: Epilogue) -> None:
    (first, second), batch = node.reads, node.outputs[0].type.dims[:-2]
    a, weights = scope.view(first), _matrices(scope, second, batch)
    a = a.through(np.matrix_transpose) if op.transpose_a else a
    weights = weights if op.transpose_b else weights.through(np.matrix_transpose)
    a, matrices = a.broadcast_to((*batch, *a.shape[-2:])), math.prod(weights.shape[:-2])
    _multiply(scope, node, scope.builder.reshaped(a, matrices, -1, a.shape[-1]), weights, epilogue)


def _matrices(scope: Scope, value: Value, batch: Dims) -> View:
    """One matrix, or one for each in the batch. They are packed anyway, so any strides do."""
    *own, rows, columns = value.type.dims
    if math.prod(own) not in (1, math.prod(batch)):
        return scope.view(value).broadcast_to((*batch, rows, columns))
    view, axes = by_axes(scope, value)
    return scope.builder.reshaped(view, *view.shape[: axes[-2].start], rows, columns)


LAYERS: dict[type[Op], Callable[[Scope, Any, Node, Epilogue], None]] = {
    Convolution: _convolution,
    TransposeConv2D: _transposed,
    FullyConnected: _fully_connected,
    BatchMatmul: _batch_matmul,
}
