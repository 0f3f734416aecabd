"""Operations that move elements. Where it costs their readers nothing, they only make views."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.declare.vectors import with_axis
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.devices.jit.lowering.numbers import TypedExpression
from nnapi_py.devices.jit.lowering.quantized import joined
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.blocks import DepthToSpace, SpaceToDepth
from nnapi_py.ops.joining import Concatenation, Pack, Splitting
from nnapi_py.ops.matmul import BatchMatmul
from nnapi_py.ops.padding import Pad, Padding, PadV2
from nnapi_py.ops.rearrangement import BroadcastTo, ChannelShuffle, Reverse, Tile, Transpose
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.ops.slicing import Slicing

# Shorter runs of elements are better copied together, so that loops over them can be merged.
_LEAST_RUN = 8

Move = Callable[[Scope, Any, Node], None]


def _deliver(scope: Scope, view: View, value: Value) -> None:
    """Make `value` the elements of a view, in their order."""
    has_runs = view.array.flags.c_contiguous or (
        view.shape[-1] >= _LEAST_RUN and view.is_adjacent(-1)
    )
    # A matrix product copies its second operand into panels in any case.
    is_packed = all(
        isinstance(reader.op, BatchMatmul) and reader.reads[0] is not value
        for reader in scope.readers[value]
    )
    if not has_runs and not is_packed:
        scope.view(value)
    scope.alias(value, view)


def _viewing(arrange: Callable[[Any, View], View]) -> Move:
    """For an output that is, in order, the elements of a view of the input."""

    def move(scope: Scope, op: Op, node: Node) -> None:
        (output,) = node.outputs
        _deliver(scope, arrange(op, scope.view_as(node.reads[0], output.type)), output)

    return move


def _shuffled(op: ChannelShuffle, x: View) -> View:
    axis = op.axis % len(x.shape)
    grouped = x.reshape(*with_axis(x.shape, axis, op.groups, -1))
    return grouped.through(np.swapaxes, axis, axis + 1)


def _tiled(op: Tile, x: View) -> View:
    spaced = x.reshape(*chain(*((1, size) for size in x.shape)))
    return spaced.broadcast_to(tuple(chain(*zip(op.multiples, x.shape, strict=True))))


def _space_to_depth(op: SpaceToDepth, x: View) -> View:
    (batch, height, width, _), side = x.shape, op.block_size
    return x.reshape(batch, height // side, side, width // side, side, -1).through(
        np.swapaxes, 2, 3
    )


def _depth_to_space(op: DepthToSpace, x: View) -> View:
    return x.reshape(*x.shape[:3], op.block_size, -1).through(np.swapaxes, 2, 3)


def parts(whole: View, axis: int, shapes: Sequence[Dims]) -> Iterator[View]:
    """The slices of `whole` that have as many elements as each of the shapes, in those shapes."""
    slice_size = whole.array.size // whole.shape[axis]
    edges = accumulate((math.prod(shape) // slice_size for shape in shapes), initial=0)
    for shape, (start, stop) in zip(shapes, pairwise(edges), strict=True):
        yield whole.along(axis, slice(start, stop)).reshape(*shape)


def _join(scope: Scope, op: Concatenation | Pack, node: Node) -> None:
    (output,) = node.outputs
    places = parts(scope.view(output), op.axis, [x.type.dims for x in node.reads])
    for x, place in zip(node.reads, places, strict=True):
        part = TypedExpression(Read(scope.view(x)), x.type)
        if not part.is_quantized_like(output.type):
            scope.builder.evaluate(Store(place[np.newaxis], joined(part, output.type)))
        elif scope.view(x).buffer is not place.buffer:
            scope.builder.copy(scope.view(x), place)


def _split(scope: Scope, op: Splitting, node: Node) -> None:
    whole = scope.view_as(node.reads[0], node.outputs[0].type)
    places = parts(whole, op.axis, [y.type.dims for y in node.outputs])
    for output, place in zip(node.outputs, places, strict=True):
        _deliver(scope, place.read_as(output.type), output)


def _pad(scope: Scope, op: Padding, node: Node) -> None:
    (output,) = node.outputs
    x, inside = scope.view_as(node.reads[0], output.type), scope.view(output)
    filling = op.fill(output.type) - output.type.zero_point
    for axis, (before, _) in enumerate(op.paddings):
        end = before + x.shape[axis]
        scope.builder.fill(filling, inside.along(axis, slice(before)))
        scope.builder.fill(filling, inside.along(axis, slice(end, None)))
        inside = inside.along(axis, slice(before, end))
    scope.builder.copy(x, inside)


MOVES: dict[type[Op], Move] = {
    Reshaping: _viewing(lambda op, x: x),
    Transpose: _viewing(lambda op, x: x.transpose(*op.order(len(x.shape)))),
    Reverse: _viewing(lambda op, x: x.through(np.flip, op.axes)),
    Slicing: _viewing(lambda op, x: x[op.subscript(x.shape)]),
    BroadcastTo: _viewing(lambda op, x: x.broadcast_to(op.shape)),
    ChannelShuffle: _viewing(_shuffled),
    Tile: _viewing(_tiled),
    SpaceToDepth: _viewing(_space_to_depth),
    DepthToSpace: _viewing(_depth_to_space),
    Concatenation: _join,
    Pack: _join,
    Splitting: _split,
    Pad: _pad,
    PadV2: _pad,
}
