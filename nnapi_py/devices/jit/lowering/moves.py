"""Operations that move elements. Where it costs their readers nothing, they only make views."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from operator import mul
from typing import Any

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.declare.vectors import with_axis
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.expressions.views import Encoding, Storage, View
from nnapi_py.devices.jit.lowering.numbers import TypedExpression
from nnapi_py.devices.jit.lowering.quantized import joined
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.blocks import DepthToSpace, SpaceToDepth
from nnapi_py.ops.conversion import Bitcast
from nnapi_py.ops.generation import Fill
from nnapi_py.ops.joining import Concatenation, Pack, Splitting
from nnapi_py.ops.padding import InteriorPad, Pad, Padding, PadV2
from nnapi_py.ops.rearrangement import BroadcastTo, ChannelShuffle, Reverse, Tile, Transpose
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.ops.slicing import Slicing

Move = Callable[[Scope, Any, Node], None]


def _viewing(arrange: Callable[[Any, View], View]) -> Move:
    """For an output that is, in order, the elements of a view of the input."""

    def move(scope: Scope, op: Op, node: Node) -> None:
        (output,) = node.outputs
        scope.alias(output, arrange(op, scope.view_as(node.reads[0], output.type)))

    return move


def _reshape(scope: Scope, _: Reshaping, node: Node) -> None:
    scope.alias(node.outputs[0], scope.elements(node.reads[0]).read_as(node.outputs[0].type))


def _transpose(scope: Scope, op: Transpose, node: Node) -> None:
    (x,), (output,) = node.reads, node.outputs
    view, axes = by_axes(scope, x)
    order = chain(*(axes[axis] for axis in op.order(x.type.rank)))
    scope.alias(output, view.transpose(*order).read_as(output.type))


def by_axes(scope: Scope, value: Value) -> tuple[View, list[range]]:
    """A view of a value, and the run of its axes that makes up each axis of the value.

    So a tensor that is broadcast and reshaped, as attention's shared keys are, is not copied.
    """
    view, dims = scope.elements(value), value.type.dims
    given, wanted = (list(accumulate(shape, mul, initial=1)) for shape in (view.shape, dims))
    edges = sorted({*given, *wanted})
    if any(later % earlier for earlier, later in pairwise(edges)):
        return scope.view(value), [range(axis, axis + 1) for axis in range(len(dims))]
    finest = view.reshape(*(later // earlier for earlier, later in pairwise(edges)))
    return finest, [range(*map(edges.index, ends)) for ends in pairwise(wanted)]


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
        scope.alias(output, place.read_as(output.type))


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


def _pad_interior(scope: Scope, op: InteriorPad, node: Node) -> None:
    (output,) = node.outputs
    (x, value), padded = (
        (scope.view_as(each, output.type) for each in node.reads),
        scope.view(output),
    )
    sources, targets = op.meetings(x.shape, padded.shape)
    scope.builder.copy(value.reshape().broadcast_to(padded.shape), padded)
    if (kept := x[*sources]).array.size:
        scope.builder.copy(kept, padded[*targets])


def _bitcast(scope: Scope, op: Bitcast, node: Node) -> None:
    (x,), (output,) = node.reads, node.outputs
    source, stored = scope.view(x), Encoding.of(x.type)
    if source.encoding != stored or not source.array.flags.c_contiguous:
        source, given = View.new(source.shape, stored, Storage.ARENA), source
        scope.builder.copy(given, source)
    elements = source.array.reshape(-1).view(output.type.dtype).reshape(output.type.dims)
    scope.alias(output, View(source.buffer, elements, Encoding.of(output.type)))


def _fill(scope: Scope, op: Fill, node: Node) -> None:
    (output,) = node.outputs
    scope.builder.fill(op.value - output.type.zero_point, scope.view(output))


MOVES: dict[type[Op], Move] = {
    Reshaping: _reshape,
    Transpose: _transpose,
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
    Fill: _fill,
    Pad: _pad,
    PadV2: _pad,
    InteriorPad: _pad_interior,
    Bitcast: _bitcast,
}
