"""Decompositions that bring an operation's tensors to the ranks that NNAPI has: 1 to 4."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from nnapi_py.core.shapes import Dims, extend_rank
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Decomposition, Symbol, always, unless_quantized
from nnapi_py.declare.vectors import around_axis
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.ops.joining import Concatenation, Split
from nnapi_py.ops.normalization import AxisNormalization
from nnapi_py.ops.padding import Pad, PadV2
from nnapi_py.ops.rearrangement import Tile, Transpose
from nnapi_py.ops.reduction import ArgExtremum, Reduction
from nnapi_py.ops.slicing import Slicing
from nnapi_py.ops.softmax import Distribution

MAX_NNAPI_RANK = 4


def rerankings(op: Op, types: Sequence[OperandType]) -> list[Decomposition]:
    """Return the decomposition that reshapes `op`, if one of its `types` has a rank to avoid."""
    if all(0 < x.rank <= MAX_NNAPI_RANK for x in types):
        return []
    exact = unless_quantized if isinstance(op, Reduction) else always
    return [Decomposition(way, exact) for kinds, way in _WAYS.items() if isinstance(op, kinds)]


def _again(op: Op, b: Builder, *inputs: Symbol, out: Any, **fields: object) -> Any:
    return getattr(b, op.name)(*inputs, out=out, **vars(op) | fields)


def _merged(dims: Dims, keys: Sequence[object]) -> Dims:
    """Return the shape in which neighbouring axes with equal keys are one."""
    runs = groupby(zip(dims, keys, strict=True), lambda pair: pair[1])
    return tuple(math.prod(size for size, _ in run) for _, run in runs)


def with_merged_axes(op: Elementwise, b: Builder, *inputs: Symbol, out: OperandType) -> Any:
    """Merge the neighbouring axes along which the same inputs broadcast."""
    shapes = [extend_rank(x.type.dims, out.rank) for x in inputs]
    axes = [axis for axis, size in enumerate(out.dims) if size != 1]
    keys = [[dims[axis] == 1 for dims in shapes] for axis in axes]
    merged = (_merged(tuple(dims[axis] for axis in axes), keys) or (1,) for dims in shapes)
    tensors = (b.reshape(x, shape=dims) for x, dims in zip(inputs, merged, strict=True))
    return _again(op, b, *tensors, out=out)


def around_its_axis(op: Any, b: Builder, *inputs: Symbol, out: Any) -> Any:
    """Merge the axes before the operation's axis, and those after it."""
    axis = op.axis % inputs[0].type.rank
    shapes = [around_axis(x.type.dims, axis) for x in inputs]
    is_last = all(dims[2] == 1 for dims in shapes)
    tensors = (
        b.reshape(x, shape=dims[: 3 - is_last]) for x, dims in zip(inputs, shapes, strict=True)
    )
    return _again(
        op, b, *tensors, out=out, axis=-1 if is_last and isinstance(op, Distribution) else 1
    )


def as_block_moves(op: Transpose, b: Builder, x: Symbol, out: OperandType) -> Symbol:
    """Drop the axes of size 1. Then move each run of axes that stay together into its place."""
    dims = x.type.dims
    wanted = [axis for axis in op.order(len(dims)) if dims[axis] != 1]
    order = sorted(wanted)
    while order != wanted:
        place = next(n for n, axis in enumerate(order) if axis != wanted[n])
        start = stop = order.index(wanted[place])
        while stop < len(order) and order[stop] == wanted[place + stop - start]:
            stop += 1
        blocks = order[:place], order[place:start], order[start:stop], order[stop:]
        shape = tuple(math.prod(dims[axis] for axis in block) for block in blocks)
        x = b.transpose(b.reshape(x, shape=shape), axes=(0, 2, 1, 3))
        order = blocks[0] + blocks[2] + blocks[1] + blocks[3]
    return x


def as_smaller_reductions(op: Reduction, b: Builder, x: Symbol, out: OperandType) -> Symbol:
    """Reduce each run of neighbouring axes in turn."""
    keys = [axis in op.reduced(x.type.rank) for axis in range(x.type.rank)]
    dims, is_reduced = list(_merged(x.type.dims, keys)), [key for key, _ in groupby(keys)]
    axes = [axis for axis, key in enumerate(is_reduced) if key]
    for axis in axes:
        x = b.reshape(x, shape=around_axis(tuple(dims), axis))
        x = _again(op, b, x, out=out if axis == axes[-1] else x.type, axes=(1,), keep_dims=False)
        dims[axis] = 1
    return x if axes else b.convert(x, out)


def axis_by_axis(op: Any, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
    """Slice, pad or tile along one axis at a time."""
    if not (x.type.size and out.size):
        return None
    dims, whole = list(x.type.dims), x.type
    for axis in range(len(dims)):
        rows = b.reshape(x, shape=around_axis(tuple(dims), axis))
        if isinstance(op, Slicing):
            taken = op.ranges(whole)[axis]
            if taken != range(dims[axis]):
                end = taken.stop if taken.stop >= 0 else -dims[axis] - 1
                bounds = {"begin": (0, taken.start), "end": (0, end), "strides": (1, taken.step)}
                x = b.strided_slice(rows, end_mask=1, **bounds)
                dims[axis] = len(taken)
        elif out.dims[axis] != dims[axis]:
            fields = (
                {"multiples": (1, op.multiples[axis], 1)}
                if isinstance(op, Tile)
                else {"paddings": ((0, 0), op.paddings[axis], (0, 0))}
            )
            x = _again(op, b, rows, out=x.type, **fields)
            dims[axis] = out.dims[axis]
    return x


_WAYS: dict[Any, Callable[..., Any]] = {
    Elementwise: with_merged_axes,
    (Concatenation, Split, Distribution, AxisNormalization, ArgExtremum): around_its_axis,
    Transpose: as_block_moves,
    Reduction: as_smaller_reductions,
    (Slicing, Pad, PadV2, Tile): axis_by_axis,
}
