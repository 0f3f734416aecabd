"""Operations that take or give tensors of indexes."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import ClassVar

import numpy as np

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims, Shape, normalize_axis
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition, never
from nnapi_py.declare.dtypes import (
    BOOL8,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    INTEGERS,
    or_any_type,
    typings,
)
from nnapi_py.declare.op import Op, arguments
from nnapi_py.declare.rules import require_dims, require_rank
from nnapi_py.declare.slots import INPUT, OUTPUT, Form, N, T, scalar, tensor, vector
from nnapi_py.declare.vectors import around_axis, checked_sizes, row, single, with_axis
from nnapi_py.ops.arithmetic import NUMBERS, RARE_NUMBERS
from nnapi_py.ops.rearrangement import Rearrangement

INDICES = tensor("indices", N)
_GATHER = Form((INPUT, scalar("axis"), INDICES))
_VALUES = (*typings(*NUMBERS, BOOL8), *typings(*NUMBERS, BOOL8, N=INT64))


class Gather(Rearrangement, code=OperationCode.GATHER, level=3):
    """The slices along `axis` that the indices name.

    Beyond NNAPI, the input and the indices may share their first `batch_dims` axes.
    """

    axis: int = 0
    batch_dims: int = 0

    forms = (_GATHER, _GATHER.extended(scalar("batch_dims"), level=BEYOND_NNAPI))
    android_checks = ()
    method = arguments("axis")

    def shared(self, indices: OperandType) -> int:
        """`batch_dims`, counted from the front."""
        return self.batch_dims + (indices.rank if self.batch_dims < 0 else 0)

    def infer(self, x: OperandType, indices: OperandType) -> Dims:
        axis, shared = normalize_axis(self.axis, x.rank), self.shared(indices)
        require(
            0 <= shared <= axis and x.dims[:shared] == indices.dims[:shared],
            f"batch dims is {self.batch_dims}; expected axes that the input and the indices share,"
            f" before axis {axis}",
        )
        return with_axis(x.dims, axis, *indices.dims[shared:])

    @decomposition(exact=always)
    def with_flat_indices(
        self, b: Builder, x: Symbol, indices: Symbol, out: OperandType
    ) -> Symbol | None:
        if self.shared(indices.type):
            return None
        dims, axis = x.type.dims, self.axis % x.type.rank
        table = b.reshape(x, shape=around_axis(dims, axis)) if len(dims) > 3 else x
        return b.gather(table, b.reshape(indices, shape=(-1,)), axis=1 if len(dims) > 3 else axis)


def _slices_at(indices: OperandType, dims: Dims) -> Dims:
    """The shape of the slices of a tensor that the rows of `indices` point to."""
    require(
        indices.rank and 0 < indices.dims[-1] <= len(dims),
        f"the indices are {indices}; expected rows of 1 to {len(dims)} coordinates",
    )
    return indices.dims[:-1] + dims[indices.dims[-1] :]


class GatherNd(Rearrangement, name="GATHER_ND"):
    """The slices whose coordinates are the rows of the indices."""

    forms = (Form((INPUT, INDICES)),)

    def infer(self, x: OperandType, indices: OperandType) -> Dims:
        return _slices_at(indices, x.dims)

    @decomposition(exact=never)  # a coordinate that is out of range may go unnoticed
    def as_gather(self, b: Builder, x: Symbol, indices: Symbol, out: OperandType) -> Symbol:
        dims = x.type.dims[: indices.type.dims[-1]]
        first, *others = b.split(b.reshape(indices, shape=(-1, len(dims))), axis=1, count=len(dims))
        for column, size in zip(others, dims[1:], strict=True):
            first = b.add(b.mul(first, size), column)
        return b.gather(b.reshape(x, shape=(math.prod(dims), -1)), first)


class ScatterNd(Op, name="SCATTER_ND"):
    """Zeros in `shape`, plus each update at the coordinates in its row of the indices."""

    shape: tuple[int, ...]

    forms = (Form((INDICES, tensor("updates"), row("shape"))),)
    types = _VALUES

    def infer(self, indices: OperandType, updates: OperandType) -> Dims:
        dims = checked_sizes(self.shape, "shape")
        require_dims(updates, "tensor of updates", _slices_at(indices, dims))
        return dims


class OneHot(Op, name="ONE_HOT"):
    """A new `axis` of `depth` places, with `on` at the place of each index and `off` elsewhere."""

    depth: int
    on: float = 1
    off: float = 0
    axis: int = -1

    forms: ClassVar[Sequence[Form]] = (
        Form((INDICES, scalar("depth"), single("on", T), single("off", T), scalar("axis"))),
    )
    types = _VALUES
    method = arguments(dtype="float32")

    def infer(self, indices: OperandType) -> Dims:
        require(self.depth >= 0, f"the depth is {self.depth}; expected 0 or more")
        axis = normalize_axis(self.axis, indices.rank + 1)
        return (*indices.dims[:axis], self.depth, *indices.dims[axis:])

    @decomposition(exact=always)
    def as_select(self, b: Builder, indices: Symbol, out: OperandType) -> Symbol:
        axis = self.axis % out.rank
        places = np.arange(self.depth).reshape(with_axis((1,) * out.rank, axis, self.depth))
        is_hot = b.equal(b.expand_dims(indices, axis=axis), b.constant(places, indices.type))
        on, off = (b.constant(np.array([x]).astype(out.dtype), out) for x in (self.on, self.off))
        return b.select(is_hot, on, off)


class Where(Op, name="WHERE"):
    """The coordinates of the elements that are not zero, a row for each."""

    forms = (Form((INPUT,), (tensor("output", INT64),)),)
    types = typings(BOOL8, *NUMBERS, *RARE_NUMBERS)
    sizes_depend_on_values = True

    def infer(self, x: OperandType) -> Shape:
        return None, x.rank


class DynamicUpdateSlice(Op, name="DYNAMIC_UPDATE_SLICE"):
    """The input with `update` written at `starts`, which are clamped so that it fits."""

    forms = (Form((INPUT, tensor("update"), tensor("starts", N))),)
    types = or_any_type()

    def infer(self, x: OperandType, update: OperandType, starts: OperandType) -> Dims:
        require_dims(starts, "tensor of starts", [x.rank])
        require(
            update.rank == x.rank and all(map(operator.le, update.dims, x.dims)),
            f"the update is {update}; expected it to fit within the input {x}",
        )
        return x.dims

    @decomposition(exact=always)
    def as_select(
        self, b: Builder, x: Symbol, update: Symbol, starts: Symbol, out: OperandType
    ) -> Symbol | None:
        if (
            not update.type.size
            or len({x.type.quantization, update.type.quantization, out.quantization}) > 1
        ):
            return None
        masks = []
        for axis, (size, length) in enumerate(zip(out.dims, update.type.dims, strict=True)):
            if length < size:
                start = b.minimum(
                    b.maximum(b.slice(starts, begin=(axis,), size=(1,)), 0), size - length
                )
                places = b.sub(b.constant(range(size), starts.type), start)
                nearest = b.minimum(b.maximum(places, 0), length - 1)
                update = b.gather(update, nearest, axis=axis)
                masks.append(
                    b.reshape(
                        b.equal(places, nearest), shape=with_axis((1,) * out.rank, axis, size)
                    )
                )
        return b.select(reduce(b.logical_and, masks), update, x) if masks else update


class ReverseSequence(Op, name="REVERSE_SEQUENCE"):
    """Reverses the first `lengths[i]` elements along `axis`, at index i of `batch_axis`."""

    axis: int = 1
    batch_axis: int = 0

    forms = (Form((INPUT, tensor("lengths", N), scalar("axis"), scalar("batch_axis"))),)
    types = or_any_type()

    def infer(self, x: OperandType, lengths: OperandType) -> Dims:
        axis, batch_axis = (normalize_axis(each, x.rank) for each in (self.axis, self.batch_axis))
        require(axis != batch_axis, f"both axes are {axis}; expected two different ones")
        require_dims(lengths, "tensor of lengths", [x.dims[batch_axis]])
        return x.dims


class SparseToDense(Op, name="SPARSE_TO_DENSE"):
    """`default` in `shape`, with the values, or the one value, at the rows of the indices."""

    shape: tuple[int, ...]

    forms = (Form((INDICES, row("shape"), tensor("values"), tensor("default"))),)
    types = _VALUES

    def infer(self, indices: OperandType, values: OperandType, default: OperandType) -> Dims:
        dims = checked_sizes(self.shape, "shape")
        count, coordinates = (*indices.dims, 1, 1)[:2]
        require(
            indices.rank <= 2 and coordinates == len(dims) > 0,
            f"the indices are {indices}; expected rows of {len(dims)} coordinates",
        )
        require_dims(values, "tensor of values", [count] if values.rank else [])
        require(default.size == 1, f"the default is {default}; expected one element")
        return dims


class Unique(Op, name="UNIQUE"):
    """The distinct elements in the order in which they appear, and each element's index there."""

    forms = (Form((INPUT,), (OUTPUT, INDICES)),)
    types = _VALUES
    sizes_depend_on_values = True

    def infer(self, x: OperandType) -> list[Shape]:
        require_rank(x, "input", 1)
        return [(None,), x.dims]


class Bucketize(Op, name="BUCKETIZE"):
    """For each element, how many of the ascending `boundaries` are not above it."""

    boundaries: tuple[float, ...]

    forms = (
        Form(
            (INPUT, vector("boundaries", FLOAT32, lambda values: tuple(map(float, values)))),
            (tensor("output", INT32),),
        ),
    )
    types = typings(FLOAT32, FLOAT64, *INTEGERS)

    def infer(self, x: OperandType) -> Dims:
        is_ascending = all(map(operator.le, self.boundaries, self.boundaries[1:]))
        require(is_ascending, "the boundaries are out of order; expected them to ascend")
        return x.dims
