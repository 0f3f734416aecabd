"""Operations with a kernel of their own: convolutions, matrix products and pools."""

import math
import operator
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, Protocol

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.emitters.depthwise import Depthwise
from nnapi_py.devices.jit.emitters.expressions import Apply, Expression, Head, Load
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import FLOATS, Home, View, step_size
from nnapi_py.devices.jit.lowering import dense, tiling
from nnapi_py.devices.jit.lowering.assembly import Assembly
from nnapi_py.devices.jit.lowering.dense import Layer
from nnapi_py.devices.jit.lowering.stages import POINTWISE, DepthwiseStage
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.convolution import Convolution, DepthwiseConv2D, TransposeConv2D
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D, Pool
from nnapi_py.ops.window import Axis, Window

Arrange = Callable[[View], View]


class Epilogue(Protocol):
    """What is done to a layer's sums."""

    def __call__(self, scale: Array, arrange: Arrange, sums: Expression | None = None) -> Store:
        """The sums, or this formula of them, times `scale` are the real results.

        `scale` broadcasts against the output.
        `arrange` turns a view in the shape of the output into the NHWC image that is computed.
        """


def _layer(
    assembly: Assembly, x: Value, weights: Value, bias: Value | None = None
) -> tuple[Layer, Array]:
    """The constants, and the real value of 1 in its sums."""
    start, scale = bias and assembly.view(bias), step_size(weights.type).ravel()
    if start and weights.type.is_quantized > x.type.is_quantized:
        start = View.constant(start.array / scale)
    return Layer(assembly.view(weights), start), scale * step_size(x.type)


def _convolution(assembly: Assembly, op: Convolution, node: Node, epilogue: Epilogue) -> None:
    x, weights, _ = node.reads
    source, window = assembly.view(x), op.window(x.type, weights.type)
    layer, scale = _layer(assembly, *node.reads)
    if isinstance(op, DepthwiseConv2D):
        _depthwise(assembly, source, window, layer, epilogue(scale, lambda view: view))
        return
    outputs, _, _, depth = weights.type.dims
    groups = source.shape[3] // depth
    if depth == 1 and groups > 1:
        layer = layer._replace(weights=layer.weights.transpose(3, 1, 2, 0))
        _depthwise(assembly, source, window, layer, epilogue(scale, lambda view: view))
        return
    for group in range(groups):
        channels = slice(group * outputs // groups, (group + 1) * outputs // groups)
        part = Layer(*(view[channels] for view in layer if view))
        inputs = source[..., group * depth : (group + 1) * depth]
        store = epilogue(scale, operator.itemgetter((..., channels)))
        dense.add_dense(assembly, inputs, window, part, store)


def _depthwise(
    assembly: Assembly, source: View, window: Window, layer: Layer, store: Store
) -> None:
    repeats = store.destination.shape[3] // source.shape[3]
    repeated = source[..., np.newaxis].broadcast_to((*source.shape, repeats))
    source = assembly.converted(repeated).reshape(*source.shape[:3], -1)
    taps, bias = (
        assembly.converted(view, view.encoding.stored_as(np.float32)) for view in layer if view
    )
    with assembly.epilogue(store) as near:
        assembly.add(
            DepthwiseStage(source, Depthwise(assembly.target, window, near, taps[0], bias))
        )


def _transposed(assembly: Assembly, op: TransposeConv2D, node: Node, epilogue: Epilogue) -> None:
    """The outputs at each place in a stride are a plain convolution, with some of the taps."""
    x, weights, _ = node.reads
    source, (down, across) = assembly.view(x), op.window(x.type, weights.type)
    layer, scale = _layer(assembly, *node.reads)
    if layer.bias and any(axis.taps < axis.stride for axis in (down, across)):  # some have none
        bias = Load(layer.bias.broadcast_to(node.outputs[0].type.dims))
        store = epilogue(scale, lambda view: view, bias)
        assembly.evaluate(store.expression, store.destination)
    for (row, rows, tap_rows), (column, columns, tap_columns) in product(
        _phases(down), _phases(across)
    ):
        taps = layer.weights[:, tap_rows, tap_columns][:, ::-1, ::-1]
        part = np.s_[:, row :: down.stride, column :: across.stride]
        store = epilogue(scale, operator.itemgetter(part))
        dense.add_dense(assembly, source, Window(rows, columns), Layer(taps, layer.bias), store)


def _phases(axis: Axis) -> Iterator[tuple[int, Axis, slice]]:
    """For each place in a stride: its first output, its path over the input, its taps backwards."""
    for first_tap in range(min(axis.taps, axis.stride)):
        shift, first_output = divmod(first_tap - axis.before, axis.stride)
        if first_output < axis.size:
            taps = len(range(first_tap, axis.taps, axis.stride))
            path = POINTWISE.rows._replace(taps=taps, before=taps - 1 + shift)
            yield first_output, path, slice(first_tap, None, axis.stride)


def _multiply(assembly: Assembly, a: View, layer: Layer, scale: Array, epilogue: Epilogue) -> None:
    """`a` is [matrices, rows, depth]. The weights are [*matrices, units, depth]."""
    layer = layer._replace(weights=layer.weights[..., np.newaxis, np.newaxis, :])
    (matrices, rows, depth), units = a.shape, layer.weights.shape[-4]
    target = assembly.target
    width = tiling.choose_row_length(target, rows, units, dense.choose_product(target, a, layer))
    store = epilogue(scale, lambda view: view.reshape(matrices, -1, width, units))
    dense.add_dense(assembly, a.reshape(matrices, -1, width, depth), POINTWISE, layer, store)


def _fully_connected(assembly: Assembly, _: FullyConnected, node: Node, epilogue: Epilogue) -> None:
    layer, scale = _layer(assembly, *node.reads)
    rows = assembly.view(node.reads[0]).reshape(1, -1, layer.weights.shape[1])
    _multiply(assembly, rows, layer, scale, epilogue)


def _batch_matmul(assembly: Assembly, op: BatchMatmul, node: Node, epilogue: Epilogue) -> None:
    (weights, _), scale = _layer(assembly, *node.reads)
    a, batch = assembly.view(node.reads[0]), node.outputs[0].type.dims[:-2]
    a = a.through(np.matrix_transpose) if op.transpose_a else a
    weights = weights if op.transpose_b else weights.through(np.matrix_transpose)
    matrices = math.prod(batch) if math.prod(weights.shape[:-2]) > 1 else 1
    if matrices > 1:
        weights = weights.broadcast_to((*batch, *weights.shape[-2:]))
    a = assembly.converted(a.broadcast_to((*batch, *a.shape[-2:])))
    _multiply(assembly, a.reshape(matrices, -1, a.shape[-1]), Layer(weights), scale, epilogue)


def _pool(assembly: Assembly, op: Pool, node: Node, epilogue: Epilogue) -> None:
    (x,) = node.reads
    source, window, scale = assembly.view(x), op.window(x.type), step_size(x.type)
    inside, result = window.pixels_inside(), None
    if isinstance(op, AveragePool2D):
        scale = scale / (np.float64(math.prod(op.size)) if op.count_padding else inside)
    elif isinstance(op, L2Pool2D):
        squares = View.new(source.shape, FLOATS, Home.ARENA)
        assembly.evaluate(Apply(lambda x: x * x, Load(source)), squares)
        source, scale = squares, scale / np.sqrt(inside)
        result = Apply(lambda total: total.intrinsic("sqrt"), Head())
    store = epilogue(scale, lambda view: view, result)
    pool = Depthwise(assembly.target, window, store, takes_maximum=isinstance(op, MaxPool2D))
    assembly.add(DepthwiseStage(source, pool))


LAYERS: dict[type[Op], Callable[[Assembly, Any, Node, Epilogue], None]] = {
    Convolution: _convolution,
    TransposeConv2D: _transposed,
    FullyConnected: _fully_connected,
    BatchMatmul: _batch_matmul,
    Pool: _pool,
}
