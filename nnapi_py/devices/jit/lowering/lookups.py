"""Operations whose elements are found through tables: resizing, gathering and the like.

Each gives an expression for the steps of the input that it picks from, in the shape of its output.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.devices.jit.codegen import maths
from nnapi_py.devices.jit.codegen.builder import Value
from nnapi_py.devices.jit.emitters.expressions import Apply, Expression, Load, Reduce
from nnapi_py.devices.jit.emitters.views import FLOATS, Encoding, Home, View
from nnapi_py.devices.jit.lowering.assembly import Assembly
from nnapi_py.ir.graph import Node
from nnapi_py.ops import Op
from nnapi_py.ops.blocks import BatchToSpaceNd, SpaceToBatchNd
from nnapi_py.ops.indexing import Gather
from nnapi_py.ops.lookup import EmbeddingLookup
from nnapi_py.ops.padding import MirrorPad
from nnapi_py.ops.resize import Neighbours, ResizeBilinear, ResizeNearestNeighbor

_INDEXES = Encoding(np.dtype(np.int32))


def _along(axis: int, numbers: Array, shape: Dims) -> View:
    """A constant whose axes are those of a space from `axis` on."""
    rest = [1] * (len(shape) - axis - numbers.ndim)
    return View.constant(numbers.reshape(*numbers.shape, *rest)).broadcast_to(shape)


def _picked(x: View, indexes: Mapping[int, Array], shape: Dims) -> Load:
    """x, with these indexes in place of the plain ones along some axes."""
    first = x[tuple(slice(1 if axis in indexes else None) for axis in range(len(shape)))]
    jumps = [
        (_along(axis, picks.astype(np.int32), shape), x.strides[axis])
        for axis, picks in indexes.items()
    ]
    return Load(first.broadcast_to(shape), jumps)


def _nearest(_: Assembly, op: ResizeNearestNeighbor, node: Node, x: View) -> Expression:
    shape = node.outputs[0].type.dims
    return _picked(x, {axis: op.nearest(x.shape[axis], shape[axis]) for axis in (1, 2)}, shape)


def _bilinear(assembly: Assembly, op: ResizeBilinear, node: Node, x: View) -> Expression:
    shape = node.outputs[0].type.dims
    down, across = (op.neighbours(x.shape[axis], shape[axis]) for axis in (1, 2))
    if shape[1] < x.shape[1]:
        lines = (_blend(2, across, shape, x, {1: rows}) for rows in (down.lower, down.upper))
        return Apply(_between, *lines, Load(_along(1, down.fraction.astype(np.float32), shape)))
    # Several rows of the result lie between the same two, which are therefore stretched just once.
    stretched = View.new((*x.shape[:2], *shape[2:]), FLOATS, Home.ARENA)
    assembly.evaluate(_blend(2, across, stretched.shape, x, {}), stretched)
    return _blend(1, down, shape, stretched, {})


def _blend(
    axis: int, neighbours: Neighbours, shape: Dims, x: View, others: Mapping[int, Array]
) -> Expression:
    ends = (_picked(x, {**others, axis: end}, shape) for end in neighbours[:2])
    return Apply(_between, *ends, Load(_along(axis, neighbours.fraction.astype(np.float32), shape)))


def _between(first: Value, second: Value, fraction: Value) -> Value:
    return first * (1 - fraction) + second * fraction


def _batch_to_space(_: Assembly, op: BatchToSpaceNd, node: Node, x: View) -> Expression:
    shape, jumps, images = node.outputs[0].type.dims, [], x.shape[0]
    for axis, block in enumerate(op.block_shape, 1):
        cropped = op.crops[axis - 1][0] if op.crops else 0
        images //= block
        pixels, places = np.divmod(np.arange(shape[axis], dtype=np.int32) + cropped, block)
        jumps.append((_along(axis, pixels, shape), x.strides[axis]))
        jumps.append((_along(axis, places, shape), x.strides[0] * images))
    first = x[(slice(images), *[slice(1)] * len(op.block_shape))]
    return Load(first.broadcast_to(shape), jumps)


def _space_to_batch(_: Assembly, op: SpaceToBatchNd, node: Node, x: View) -> Expression:
    shape = node.outputs[0].type.dims
    batch, *pixels = np.indices(shape[: len(op.block_shape) + 1], sparse=True)
    *places, images = np.unravel_index(batch, (*op.block_shape, x.shape[0]))
    spatial = zip(pixels, op.block_shape, places, op.paddings, strict=True)
    wanted = [images, *(at * block + place - before for at, block, place, (before, _) in spatial)]
    nearest = [indexes.clip(0, size - 1) for indexes, size in zip(wanted, x.shape, strict=False)]
    first = x[(slice(1),) * len(nearest)].broadcast_to(shape)
    tables = (_along(0, indexes.astype(np.int32), shape) for indexes in nearest)
    steps: Expression = Load(first, list(zip(tables, x.strides, strict=False)))
    output = node.outputs[0].type
    filling = op.fill(output) - output.zero_point
    for index, inside in zip(wanted, nearest, strict=True):
        if (index != inside).any():
            is_inside = Load(_along(0, (index == inside).astype(np.int32), shape))
            steps = Apply(lambda x, flag: x.where(flag > 0, filling), steps, is_inside)
    return steps


def _mirrored(_: Assembly, op: MirrorPad, node: Node, x: View) -> Expression:
    mode: Any = op.mode.name.lower()
    indexes = {
        axis: np.pad(np.arange(x.shape[axis]), margins, mode)
        for axis, margins in enumerate(op.paddings)
        if any(margins)
    }
    return _picked(x, indexes, node.outputs[0].type.dims)


def _gathered(assembly: Assembly, op: Gather | EmbeddingLookup, node: Node, x: View) -> Expression:
    axis, position = (op.axis % len(x.shape), 1) if isinstance(op, Gather) else (0, 0)
    indexes, shape = assembly.view(node.reads[position]), node.outputs[0].type.dims or (1,)
    safe = _checked(assembly, node, indexes.reshape(-1), x.shape[axis])
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    first = x[(slice(None),) * axis + (0,)].reshape(*before, *[1] * len(indexes.shape), *after)
    table = safe.reshape(*indexes.shape, *[1] * len(after))
    return Load(first.broadcast_to(shape), [(table.broadcast_to(shape), x.strides[axis])])


def _checked(assembly: Assembly, node: Node, indexes: View, size: int) -> View:
    """Indexes that are safe to follow. Any that were not make the run fail when it has ended."""
    given = Load(indexes)
    nearest = Apply(lambda index: maths.clamp(index, 0, size - 1), given)
    excess = Apply(lambda index, nearest: abs(index - nearest), given, nearest)
    safe, flag = View.new(indexes.shape, _INDEXES, Home.ARENA), View.new([1], FLOATS, Home.ARENA)
    assembly.evaluate(nearest, safe)
    assembly.evaluate(
        Reduce(Value.at_least, -math.inf, excess, [0]), flag.broadcast_to(indexes.shape)
    )
    assembly.check(flag, node, f"an index is out of range; expected 0 to {size - 1}")
    return safe


LOOKUPS: dict[type[Op], Callable[[Assembly, Any, Node, View], Expression]] = {
    ResizeNearestNeighbor: _nearest,
    ResizeBilinear: _bilinear,
    BatchToSpaceNd: _batch_to_space,
    SpaceToBatchNd: _space_to_batch,
    MirrorPad: _mirrored,
    Gather: _gathered,
    EmbeddingLookup: _gathered,
}
