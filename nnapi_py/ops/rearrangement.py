"""Operations that reorder or repeat a tensor's elements, and the base of all that copy them."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.shapes import Dims, normalize_axis
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import or_any_type
from nnapi_py.declare.op import Limit, Op, Rule, arguments
from nnapi_py.declare.rules import require_dims, same_quantization, up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, scalar, tensor
from nnapi_py.declare.vectors import checked_sizes, flattened, require_length, row
from nnapi_py.ops.reshaping import MOVABLE, MOVABLE_REALS


class Rearrangement(Op):
    """Each element of an output is `fill`, or a copy of one in an input whose slot has type T.

    Its kernel takes any dtype, so running it on indexes tells where the elements go. Those that
    join tensors also requantise an input whose scale or zero point is not the output's.
    """

    types = MOVABLE
    android_checks: ClassVar[Sequence[Rule]] = (same_quantization,)

    def fill(self, output: OperandType) -> float:
        """The stored value of the elements that come from no input."""
        return output.zero_point


def require_from_front(axes: Sequence[int]) -> None:
    """Fail where Android does not count axes from the back."""
    require(min(axes, default=0) >= 0, f"axis is {min(axes, default=0)}; expected 0 or more")


def same_rank(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    """The output has the rank of the first input, where both are known."""
    x, output = inputs[0], outputs[0]
    if x.shape and output.shape and len(x.shape) != len(output.shape):
        return f"the output is {output}; expected the rank of the input {x}"
    return None


class Transpose(Rearrangement, code=OperationCode.TRANSPOSE, level=2):
    """Makes `axes[i]` of the input the output's axis i; by default reverses their order."""

    axes: tuple[int, ...] | None = None

    forms = (Form((INPUT_UP_TO_4D, row("axes", optional=True))),)
    types = MOVABLE_REALS
    android_checks = (up_to_4d, same_quantization)
    accepts_empty = True
    method = arguments("axes")

    def order(self, rank: int) -> tuple[int, ...]:
        """`axes` counted from the front, or their default."""
        if self.axes is None:
            return tuple(reversed(range(rank)))
        require_length(self.axes, "axes", rank)
        order = tuple(normalize_axis(axis, rank) for axis in self.axes)
        require(len(set(order)) == rank, f"the axes are {list(self.axes)}; expected each once")
        return order

    def infer(self, x: OperandType) -> Dims:
        return shapes.permute(x.dims, self.order(x.rank))

    def check_as_android(self, inputs: OperandTypes) -> None:
        require_from_front(self.axes or ())


def _one_axis(inputs: OperandTypes, _: OperandTypes) -> str | None:
    axes = inputs[1]
    return None if shapes.agree(axes.shape, (1,)) else f"input 1 is {axes}; expected the shape [1]"


class Reverse(Rearrangement, code=OperationCode.REVERSE, level=7):
    """Reverses the order of the elements along `axes`. NNAPI allows only one."""

    axes: tuple[int, ...]

    forms = (Form((INPUT, row("axes"))),)
    limits = (Limit(_one_axis), Limit(same_quantization), Limit(same_rank))

    def infer(self, x: OperandType) -> Dims:
        axes = {normalize_axis(axis, x.rank) for axis in self.axes}
        require(len(axes) == len(self.axes), "an axis is listed twice")
        return x.dims

    def check_as_android(self, inputs: OperandTypes) -> None:
        require_length(self.axes, "axes", 1)
        require_from_front(self.axes)

    @decomposition(exact=always)
    def as_strided_slice(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        rank, reversed_axes = x.type.rank, {axis % x.type.rank for axis in self.axes}
        strides = tuple(-1 if axis in reversed_axes else 1 for axis in range(rank))
        zeros, every = (0,) * rank, 2**rank - 1
        return b.strided_slice(
            x, begin=zeros, end=zeros, strides=strides, begin_mask=every, end_mask=every
        )


class ChannelShuffle(Rearrangement, code=OperationCode.CHANNEL_SHUFFLE, level=3):
    """Cuts `axis` into `groups` and interleaves them."""

    groups: int
    axis: int = -1

    forms = (Form((INPUT_UP_TO_4D, scalar("groups"), scalar("axis"))),)
    types = MOVABLE_REALS
    method = arguments("groups", "axis")

    def infer(self, x: OperandType) -> Dims:
        size = x.dims[normalize_axis(self.axis, x.rank)]
        require(
            self.groups > 0 and size % self.groups == 0,
            f"the group count is {self.groups}; expected a divisor of the axis's size, {size}",
        )
        return x.dims

    @decomposition(exact=always)
    def as_gather(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if not x.type.shape or (size := x.type.shape[self.axis]) is None:
            return None
        order = np.arange(size).reshape(self.groups, -1).T.ravel()
        return b.gather(x, b.constant(order), axis=self.axis, out=out)


class Tile(Rearrangement, code=OperationCode.TILE, level=3):
    """Repeats the whole input along each axis, `multiples[axis]` times."""

    multiples: tuple[int, ...]

    forms = (Form((INPUT, flattened("multiples"))),)

    def infer(self, x: OperandType) -> Dims:
        require_length(self.multiples, "multiples", x.rank)
        multiples = checked_sizes(self.multiples, "multiples")
        return tuple(size * count for size, count in zip(x.dims, multiples, strict=True))


class BroadcastTo(Rearrangement, name="BROADCAST_TO"):
    """Repeats the input along new axes, and along those of size 1, to fill `shape`."""

    shape: tuple[int, ...]

    forms = (Form((INPUT, row("shape"))),)

    def infer(self, x: OperandType) -> Dims:
        dims = checked_sizes(self.shape, "shape")
        if shapes.broadcast(x.dims, dims) != dims:
            raise OpFailedError(f"the input is {x}, which is larger than the shape {list(dims)}")
        return dims

    @decomposition(exact=always)
    def as_tile(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        dims = shapes.extend_rank(x.type.dims, out.rank)
        multiples = tuple(size if own == 1 else 1 for own, size in zip(dims, out.dims, strict=True))
        return b.tile(b.reshape(x, shape=dims), multiples=multiples)


class MatrixSetDiag(Rearrangement, name="MATRIX_SET_DIAG"):
    """The matrices in the last two axes, with their main diagonals replaced."""

    forms = (Form((INPUT, tensor("diagonal"))),)
    types = or_any_type()

    def infer(self, x: OperandType, diagonal: OperandType) -> Dims:
        require(x.rank >= 2, f"the input is {x}; expected rank 2 or more")
        require_dims(diagonal, "diagonal", [*x.dims[:-2], min(x.dims[-2:])])
        return x.dims
