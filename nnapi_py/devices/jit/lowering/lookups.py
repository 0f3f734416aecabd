"""Operations whose elements are found through tables: resizing, gathering and the like.

Each gives the expression of its output's numbers.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from nnapi_py.core.quantization import scales
from nnapi_py.core.types import Array
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.vectors import require_indexes
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.ir import (
    FLOAT32,
    INT32,
    INT64,
    Argument,
    Expression,
    Load,
    byte_offset,
    look_up,
    plus,
)
from nnapi_py.devices.jit.expressions.views import View
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, from_real
from nnapi_py.devices.jit.lowering.scope import Scope, model_constant
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.blocks import BatchToSpaceNd, SpaceToBatchNd
from nnapi_py.ops.indexing import Gather, GatherNd
from nnapi_py.ops.lookup import EmbeddingLookup
from nnapi_py.ops.padding import MirrorPad
from nnapi_py.ops.resize import Neighbours, ResizeBilinear, ResizeNearestNeighbor


def _table(numbers: Array, axis: int, rank: int) -> Expression:
    """A constant whose axes are those of a space from `axis` on."""
    rest = [1] * (rank - axis - numbers.ndim)
    dtype = FLOAT32 if numbers.dtype.kind == "f" else INT32
    return Load(View.constant(numbers.astype(dtype).reshape(*numbers.shape, *rest)))


def _jumping(first: View, jumps: Sequence[tuple[Expression, int]]) -> Expression:
    return Read(first, byte_offset(first, jumps))


def _picked(x: View, indexes: Mapping[int, Array]) -> Expression:
    """x, with these indexes in place of the plain ones along some axes."""
    rank = len(x.shape)
    first = x[tuple(slice(1 if axis in indexes else None) for axis in range(rank))]
    return _jumping(
        first, [(_table(at, axis, rank), x.strides[axis]) for axis, at in indexes.items()]
    )


def _moved(scope: Scope, node: Node, position: int = 0) -> View:
    return scope.view_as(node.reads[position], node.outputs[0].type)


def _nearest(scope: Scope, op: ResizeNearestNeighbor, node: Node) -> Expression:
    (x,), out = node.reads, node.outputs[0].type
    indexes = {axis: op.nearest(x.type.dims[axis], out.dims[axis]) for axis in (1, 2)}
    pixels = TypedExpression(_picked(scope.view(x), indexes), x.type)
    return pixels.numbers if pixels.is_quantized_like(out) else from_real(pixels.real, out)


def _bilinear(scope: Scope, op: ResizeBilinear, node: Node) -> Expression:
    (x,), out = node.reads, node.outputs[0].type
    image = scope.view(x)
    down, across = (op.neighbours(image.shape[axis], out.dims[axis]) for axis in (1, 2))
    if not out.is_quantized and out.dims[1] >= image.shape[1]:
        # Several rows of the result lie between the same two, which are stretched just once.
        shape = (*image.shape[:2], *out.dims[2:])
        stretched = scope.builder.computed(_blend(image, 2, across), shape)
        return from_real(_blend(stretched, 1, down) + 0, out)  # never -0.0
    is_alike = out.is_quantized and x.type.quantization == out.quantization
    # The four terms are rounded and summed in Android's order, which decides quantised ties.
    terms = []
    for (columns, wide), (rows, tall) in product(across.shares, down.shares):
        pixels = TypedExpression(_picked(image, {1: rows, 2: columns}), x.type)
        real = plus(pixels.numbers, out.zero_point).cast(FLOAT32) if is_alike else pixels.real
        terms.append(real * _table(tall, 1, 4) * _table(wide, 2, 4))
    blend = sum(terms[1:], terms[0])
    if is_alike:
        return plus((blend + 0.5).apply("floor").cast(INT32), -out.zero_point)
    return from_real(blend + 0, out)


def _blend(x: View, axis: int, neighbours: Neighbours) -> Expression:
    lower, upper = (_picked(x, {axis: at}) * _table(by, axis, 4) for at, by in neighbours.shares)
    return lower + upper


def _batch_to_space(scope: Scope, op: BatchToSpaceNd, node: Node) -> Expression:
    x, shape = _moved(scope, node), node.outputs[0].type.dims
    jumps, images = [], x.shape[0]
    for axis, block in enumerate(op.block_shape, 1):
        cropped = op.crops[axis - 1][0] if op.crops else 0
        images //= block
        pixels, places = np.divmod(np.arange(shape[axis]) + cropped, block)
        jumps.append((_table(pixels, axis, len(shape)), x.strides[axis]))
        jumps.append((_table(places, axis, len(shape)), x.strides[0] * images))
    return _jumping(x[(slice(images), *[slice(1)] * len(op.block_shape))], jumps)


def _space_to_batch(scope: Scope, op: SpaceToBatchNd, node: Node) -> Expression:
    x, out = _moved(scope, node), node.outputs[0].type
    batch, *pixels = np.indices(out.dims[: len(op.block_shape) + 1], sparse=True)
    *places, images = np.unravel_index(batch, (*op.block_shape, x.shape[0]))
    spatial = zip(pixels, op.block_shape, places, op.paddings, strict=True)
    wanted = [images, *(at * block + place - before for at, block, place, (before, _) in spatial)]
    nearest = [indexes.clip(0, size - 1) for indexes, size in zip(wanted, x.shape, strict=False)]
    tables = (_table(indexes, 0, out.rank) for indexes in nearest)
    numbers = _jumping(x[(slice(1),) * len(nearest)], list(zip(tables, x.strides, strict=False)))
    filling = Argument(op.fill(out) - out.zero_point, numbers.dtype)
    for index, inside in zip(wanted, nearest, strict=True):
        if (index != inside).any():
            numbers = numbers.where(_table(index == inside, 0, out.rank) > 0, filling)
    return numbers


def _mirrored(scope: Scope, op: MirrorPad, node: Node) -> Expression:
    x = _moved(scope, node)
    mode: Any = op.mode.name.lower()
    padded = ((axis, margins) for axis, margins in enumerate(op.paddings) if any(margins))
    return _picked(x, {axis: np.pad(np.arange(x.shape[axis]), by, mode) for axis, by in padded})


def checked(scope: Scope, indexes: View, count: int, role: str, trailing: int = 0) -> Expression:
    """Indexes that are safe to follow, with `trailing` new axes. Any other fails the run."""
    if not indexes.is_constant or ((indexes.array < 0) | (indexes.array >= count)).any():
        given = Read(indexes)
        holds = (given >= 0) & (given <= count - 1)
        scope.builder.require(holds, indexes, lambda at: require_indexes(at.ravel(), count, role))
    # Clamped all the same, since another thread could change an input after the check.
    return Read(indexes[(..., *[np.newaxis] * trailing)]).at_least(0).at_most(count - 1)


def _gather(scope: Scope, op: Gather, node: Node) -> Expression:
    x, indexes = _moved(scope, node), scope.view(node.reads[1])
    axis, shared = op.axis % len(x.shape), op.shared(node.reads[1].type)
    before, own = (slice(None),) * axis, len(indexes.shape) - shared
    spread = indexes[before[:shared] + (np.newaxis,) * (axis - shared)]
    index = checked(scope, spread, x.shape[axis], "index", len(x.shape) - axis - 1)
    return _jumping(x[(*before, 0, *[np.newaxis] * own)], [(index, x.strides[axis])])


def _embedding_lookup(scope: Scope, op: EmbeddingLookup, node: Node) -> Expression:
    lookups, values = node.reads
    rows, *row_dims = values.type.dims
    index = checked(scope, scope.view(lookups), rows, "lookup", len(row_dims))

    def row_of(table: View) -> Expression:
        spread = table.broadcast_to(values.type.dims)
        return _jumping(spread[0], [(index, spread.strides[0])])

    if values.type.code is node.outputs[0].type.code:
        return row_of(_moved(scope, node, 1))
    steps = _packed_row(values, index) if values.type.is_packed else row_of(scope.view(values))
    if blocks := values.type.blocks:
        table = model_constant(blocks.scales)
        block = _table(np.arange(row_dims[0]) // blocks.size, 1, 2)
        scale = _jumping(table[0, 0], [(index, table.strides[0]), (block, table.strides[1])])
    else:
        scale = row_of(View.constant(scales(values.type)))
    return steps.cast(FLOAT32) * scale


def _packed_row(values: Value, index: Expression) -> Expression:
    """The integers in a row of a table whose elements share bytes."""
    assert values.data is not None
    bits, row = WEIGHT_FORMATS[values.type.code].bits, values.type.dims[1:]
    column = _table(np.arange(math.prod(row)).reshape(row), 1, len(row) + 1)
    first_bit = (index.cast(INT64) * math.prod(row) + column.cast(INT64)) * bits
    byte = look_up(model_constant(values.data), first_bit >> 3).cast(INT32)
    return (byte << 32 - bits - (first_bit & 7).cast(INT32)) >> 32 - bits


def coordinates(scope: Scope, indexes: View, x: View) -> list[tuple[Expression, int]]:
    """The jumps to the slices of `x` that the rows of `indexes` name."""
    length = indexes.shape[-1]
    roles = (f"coordinate {axis} of row" for axis in range(length))
    return [
        (checked(scope, indexes[..., axis], x.shape[axis], role, len(x.shape) - length), stride)
        for axis, (role, stride) in enumerate(zip(roles, x.strides, strict=False))
    ]


def _gather_nd(scope: Scope, op: GatherNd, node: Node) -> Expression:
    x, indexes = _moved(scope, node), scope.view(node.reads[1])
    return _jumping(x[(0,) * indexes.shape[-1]], coordinates(scope, indexes, x))


LOOKUPS: dict[type[Op], Callable[[Scope, Any, Node], Expression]] = {
    ResizeNearestNeighbor: _nearest,
    ResizeBilinear: _bilinear,
    BatchToSpaceNd: _batch_to_space,
    SpaceToBatchNd: _space_to_batch,
    MirrorPad: _mirrored,
    Gather: _gather,
    GatherNd: _gather_nd,
    EmbeddingLookup: _embedding_lookup,
}
