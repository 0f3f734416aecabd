"""Operations that move elements, as pairs of views of one shape to copy between."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, TypeAlias

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.declare.vectors import with_axis
from nnapi_py.devices.jit.emitters.views import View
from nnapi_py.ops import Op
from nnapi_py.ops.blocks import DepthToSpace, SpaceToDepth
from nnapi_py.ops.joining import Concatenation, Pack, Splitting
from nnapi_py.ops.padding import Pad, Padding, PadV2
from nnapi_py.ops.rearrangement import BroadcastTo, ChannelShuffle, Reverse, Tile, Transpose
from nnapi_py.ops.slicing import Slicing

# Which input, its part and the output's. No input means the operation's `fill`.
Move: TypeAlias = tuple[int | None, View | None, View]
_Views: TypeAlias = Sequence[View]


def _whole(arrange: Callable[[Any, View], View]) -> Callable[..., Iterator[Move]]:
    """For an output that is, in order, the elements of a view of the input."""

    def moves(op: Op, inputs: _Views, outputs: _Views) -> Iterator[Move]:
        source = arrange(op, inputs[0])
        yield 0, source, outputs[0].reshape(*source.shape)

    return moves


def _shuffled(op: ChannelShuffle, x: View) -> View:
    axis = op.axis % len(x.shape)
    grouped = x.reshape(*with_axis(x.shape, axis, op.groups, -1))
    return grouped.through(np.swapaxes, axis, axis + 1)


def _tiled(op: Tile, x: View) -> View:
    spaced = x.reshape(*chain(*((1, size) for size in x.shape)))
    return spaced.broadcast_to(tuple(chain(*zip(op.multiples, x.shape, strict=True))))


def _space_to_depth(op: SpaceToDepth, x: View) -> View:
    (batch, height, width, _), side = x.shape, op.block_size
    return x.reshape(batch, height // side, side, width // side, -1).transpose(0, 1, 3, 2, 4)


def _depth_to_space(op: DepthToSpace, x: View) -> View:
    return x.reshape(*x.shape[:3], op.block_size, -1).transpose(0, 1, 3, 2, 4)


def _part(view: View, axis: int, start: int, stop: int | None) -> View:
    return view[(slice(None),) * (axis % len(view.shape)) + (slice(start, stop),)]


def parts(whole: View, axis: int, shapes: Sequence[Dims]) -> Iterator[View]:
    """The slices of `whole` that have as many elements as each of the shapes, in those shapes."""
    slice_size = whole.array.size // whole.shape[axis]
    edges = accumulate((math.prod(shape) // slice_size for shape in shapes), initial=0)
    for shape, (start, stop) in zip(shapes, pairwise(edges), strict=True):
        yield _part(whole, axis, start, stop).reshape(*shape)


def _join(op: Concatenation | Pack, inputs: _Views, outputs: _Views) -> Iterator[Move]:
    places = parts(outputs[0], op.axis, [x.shape for x in inputs])
    moves = zip(range(len(inputs)), inputs, places, strict=True)
    return ((number, x, place) for number, x, place in moves if x.buffer is not place.buffer)


def _split(op: Splitting, inputs: _Views, outputs: _Views) -> Iterator[Move]:
    places = parts(inputs[0], op.axis, [y.shape for y in outputs])
    return zip([0] * len(outputs), places, outputs, strict=True)


def _pad(op: Padding, inputs: _Views, outputs: _Views) -> Iterator[Move]:
    inside = outputs[0]
    for axis, (before, _) in enumerate(op.paddings):
        end = before + inputs[0].shape[axis]
        yield None, None, _part(inside, axis, 0, before)
        yield None, None, _part(inside, axis, end, None)
        inside = _part(inside, axis, before, end)
    yield 0, inputs[0], inside


MOVES: dict[type[Op], Callable[[Any, _Views, _Views], Iterator[Move]]] = {
    Transpose: _whole(lambda op, x: x.transpose(*op.order(len(x.shape)))),
    Reverse: _whole(lambda op, x: x.through(np.flip, op.axes)),
    Slicing: _whole(lambda op, x: x[op.subscript(x.shape)]),
    BroadcastTo: _whole(lambda op, x: x.broadcast_to(op.shape)),
    ChannelShuffle: _whole(_shuffled),
    Tile: _whole(_tiled),
    SpaceToDepth: _whole(_space_to_depth),
    DepthToSpace: _whole(_depth_to_space),
    Concatenation: _join,
    Pack: _join,
    Splitting: _split,
    Pad: _pad,
    PadV2: _pad,
}
