"""Joins tensors along an axis, and takes them apart again."""

import math
from collections.abc import Sequence
from itertools import accumulate

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import OpFailedError, require
from nnapi_py.core.limits import MAX_OPERANDS
from nnapi_py.core.shapes import Dims, Shape, normalize_axis
from nnapi_py.core.text import counted
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.op import Limit, arguments
from nnapi_py.declare.rules import same_quantization, up_to_4d
from nnapi_py.declare.sizes import wrong_shape
from nnapi_py.declare.slots import INPUT, UP_TO_4D, Form, scalar, tensor
from nnapi_py.declare.vectors import row, with_axis
from nnapi_py.ops.rearrangement import Rearrangement, require_from_front
from nnapi_py.ops.reshaping import MOVABLE_REALS

AXIS = scalar("axis")
COUNT = scalar("count")
INPUTS = tensor("input", many=True)
OUTPUTS = (tensor("output", many=True),)


def _require_shapes(inputs: OperandTypes, expected: Shape) -> None:
    for position, x in enumerate(inputs):
        if not shapes.agree(x.dims, expected):
            found = f"tensor {position} is {x}"
            complaint = f"{found}; expected {shapes.describe(expected)}, like the first"
            raise wrong_shape(x, expected, complaint)


def _quantized_as_output(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    for position, x in enumerate(inputs):
        if x.is_quantized and x.quantization != outputs[0].quantization:
            return f"input {position} is {x}, which is not quantised as the output {outputs[0]} is"
    return None


class Joining(Rearrangement):
    """Makes one tensor of many."""

    axis: int = 0

    def check_as_android(self, inputs: OperandTypes) -> None:
        require_from_front([self.axis])


class Concatenation(Joining, code=OperationCode.CONCATENATION):
    """Joins tensors end to end along `axis`."""

    forms = (Form((tensor("input", ranks=UP_TO_4D, many=True), AXIS)),)
    types = MOVABLE_REALS
    limits = (Limit(_quantized_as_output, lifted_at=3),)
    android_checks = (up_to_4d,)
    accepts_empty = True
    method = arguments("axis", quantization="same")

    def infer(self, *inputs: OperandType) -> Dims:
        dims = inputs[0].dims
        axis = normalize_axis(self.axis, len(dims))
        _require_shapes(inputs, (*dims[:axis], None, *dims[axis + 1 :]))
        return with_axis(dims, axis, sum(x.dims[axis] for x in inputs))

    @decomposition(exact=always)
    def without_empty_inputs(self, b: Builder, *inputs: Symbol, out: OperandType) -> Symbol | None:
        kept = [x for x in inputs if x.type.size]
        return b.concatenation(*kept, axis=self.axis % out.rank, out=out) if kept else None


def _one_rank_below_output(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    expected = len(outputs[0].shape or ()) - 1
    for position, x in enumerate(inputs):
        if x.shape and expected <= 0:
            expected = len(x.shape)
        elif x.shape and len(x.shape) != expected:
            return f"input {position} is {x}; expected rank {expected}"
    return None


class Pack(Joining, code=OperationCode.PACK, level=6):
    """Stacks tensors of one shape along a new axis, which becomes `axis`."""

    forms = (Form((AXIS, INPUTS)),)
    limits = (Limit(_quantized_as_output), Limit(_one_rank_below_output))
    method = arguments("axis")

    def infer(self, *inputs: OperandType) -> Dims:
        dims = inputs[0].dims
        axis = normalize_axis(self.axis, len(dims) + 1)
        _require_shapes(inputs, dims)
        return (*dims[:axis], len(inputs), *dims[axis:])

    @decomposition(exact=always)
    def as_concatenation(self, b: Builder, *inputs: Symbol, out: OperandType) -> Symbol:
        # With the later axes merged, so that the result may have one more than NNAPI joins.
        rows = math.prod(out.dims[: self.axis % out.rank])
        return b.concatenation(*(b.reshape(x, shape=(rows, -1)) for x in inputs), axis=1, out=out)


def _an_output_for_each_part(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    if sum(output.size for output in outputs) != inputs[0].size:
        return f"it has {counted(len(outputs), 'output')}; its parameters give more"
    return None


class Splitting(Rearrangement):
    """Cuts a tensor across `axis` into parts."""

    axis: int = 0

    checks = (_an_output_for_each_part,)
    android_checks = (same_quantization,)

    def lengths(self, size: int) -> Sequence[int]:
        """How much each part takes of an axis of this size."""
        raise NotImplementedError

    def infer(self, x: OperandType) -> list[Shape]:
        axis = normalize_axis(self.axis, x.rank)
        return [with_axis(x.dims, axis, length) for length in self.lengths(x.dims[axis])]

    @decomposition(exact=always)
    def as_slices(self, b: Builder, x: Symbol, out: list[OperandType]) -> list[Symbol]:
        dims, axis = x.type.dims, self.axis % x.type.rank
        lengths, origin = self.lengths(dims[axis]), (0,) * len(dims)
        return [
            b.slice(
                x, begin=with_axis(origin, axis, end - length), size=with_axis(dims, axis, length)
            )
            for length, end in zip(lengths, accumulate(lengths), strict=True)
        ]


class Split(Splitting, code=OperationCode.SPLIT, level=3):
    """Cuts a tensor across `axis` into `count` equal parts."""

    count: int

    forms = (Form((INPUT, AXIS, COUNT), OUTPUTS),)
    method = arguments("count", "axis")

    def lengths(self, size: int) -> Sequence[int]:
        require(
            0 < self.count <= MAX_OPERANDS and size % self.count == 0,
            f"the count is {self.count}; expected the number of outputs, and a divisor of {size}",
        )
        return [size // self.count] * self.count

    @property
    def output_count(self) -> int:
        return self.count


class SplitV(Splitting, name="SPLIT_V"):
    """Cuts a tensor across `axis` into parts of these `sizes`. One may be -1 for the rest."""

    sizes: tuple[int, ...]

    forms = (Form((INPUT, row("sizes"), AXIS), OUTPUTS),)
    method = arguments("sizes", "axis")

    def lengths(self, size: int) -> Sequence[int]:
        lengths = list(self.sizes)
        if -1 in lengths:
            lengths[lengths.index(-1)] += size - sum(lengths)
        if min(lengths, default=-1) < 0 or sum(lengths) != size:
            raise OpFailedError(f"the sizes are {list(self.sizes)}; expected parts of {size}")
        return lengths

    @property
    def output_count(self) -> int:
        return len(self.sizes)


class Unpack(Splitting, name="UNPACK"):
    """The `count` slices of a tensor along `axis`, each without that axis."""

    count: int

    forms = (Form((INPUT, COUNT, AXIS), OUTPUTS),)
    method = arguments("count", "axis")

    def lengths(self, size: int) -> Sequence[int]:
        require(
            self.count == size <= MAX_OPERANDS,
            f"the count is {self.count}; expected an output for each of the {size} slices",
        )
        return [1] * size

    def infer(self, x: OperandType) -> list[Shape]:
        return [with_axis(x.dims, normalize_axis(self.axis, x.rank))] * len(super().infer(x))

    @property
    def output_count(self) -> int:
        return self.count

    @decomposition(exact=always)
    def as_split(self, b: Builder, x: Symbol, out: list[OperandType]) -> list[Symbol]:
        return b.split(x, axis=self.axis, count=self.count) if self.count > 1 else [x]
