"""Operations that sum up, or search, the elements along axes."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims, Shape, normalize_axis
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition, in_float32, never
from nnapi_py.declare.dtypes import BOOL8, FLOAT32, FLOATS, INT32, INT64, QUANT8S, beyond, typings
from nnapi_py.declare.op import Op, Rule, arguments
from nnapi_py.declare.rules import same_quantization, up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, N, flag, scalar, tensor
from nnapi_py.declare.vectors import around_axis, row, single, with_axis
from nnapi_py.ops.arithmetic import NUMBERS

# A float32 sum of this many terms is off by at most 6e-5 of the sum of their magnitudes.
MAX_TERMS_IN_ORDER = 1024

_MAX_TRIANGLE = 1024
_OR_ANY_NUMBER = (*beyond(*NUMBERS), *beyond(*NUMBERS, N=INT64))


class Reduction(Op):
    """Combines the elements along `axes`, which may repeat. `keep_dims` leaves them as ones."""

    axes: tuple[int, ...]
    keep_dims: bool = False

    forms: ClassVar[Sequence[Form]] = (Form((INPUT_UP_TO_4D, row("axes"), flag("keep_dims"))),)
    types = (*typings(*FLOATS, *QUANT8S), *_OR_ANY_NUMBER)
    android_checks: ClassVar[Sequence[Rule]] = (up_to_4d, same_quantization)

    def reduced(self, rank: int) -> tuple[int, ...]:
        """The axes in order, counted from the front, once each."""
        return tuple(sorted({normalize_axis(axis, rank) for axis in self.axes}))

    def infer(self, x: OperandType) -> Dims:
        reduced = self.reduced(x.rank)
        if self.keep_dims:
            return tuple(1 if axis in reduced else size for axis, size in enumerate(x.dims))
        return tuple(size for axis, size in enumerate(x.dims) if axis not in reduced)


class ReduceSum(Reduction, code=OperationCode.REDUCE_SUM, level=3):
    """The sum along `axes`."""

    types = (*typings(*FLOATS), *_OR_ANY_NUMBER)

    def adds_in_order(self, x: OperandType) -> bool:
        """Whether the terms are added one by one in float32, and not in a wide type.

        A short sum across rows keeps the rounding of Android and LiteRT, on which a model's
        results can depend where it subtracts two such sums.
        """
        reduced = self.reduced(x.rank)
        long_axes = [axis for axis, size in enumerate(x.dims) if size > 1]
        count = math.prod(x.dims[axis] for axis in reduced)
        keeps_rows = bool(long_axes) and long_axes[-1] not in reduced
        return x.code is FLOAT32 and keeps_rows and 0 < count <= MAX_TERMS_IN_ORDER

    method = arguments(quantization=None)


class ReduceProd(Reduction, code=OperationCode.REDUCE_PROD, level=3):
    """The product along `axes`."""

    types = (*typings(*FLOATS), *_OR_ANY_NUMBER)
    method = arguments(quantization=None)


class ReduceMax(Reduction, code=OperationCode.REDUCE_MAX, level=3):
    """The greatest element along `axes`."""


class ReduceMin(Reduction, code=OperationCode.REDUCE_MIN, level=3):
    """The least element along `axes`."""


class ReduceAll(Reduction, code=OperationCode.REDUCE_ALL, level=3):
    """Whether every element along `axes` is true."""

    types = typings(BOOL8)

    @decomposition(exact=always)
    def as_any(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.logical_not(b.reduce_any(b.logical_not(x), **vars(self)))


class ReduceAny(Reduction, code=OperationCode.REDUCE_ANY, level=3):
    """Whether some element along `axes` is true."""

    types = typings(BOOL8)


class Mean(Reduction, code=OperationCode.MEAN, level=2):
    """The average along `axes`."""

    forms = (Form((INPUT_UP_TO_4D, row("axes"), scalar("keep_dims", parse=lambda n: n > 0))),)
    android_checks = (same_quantization,)
    method = arguments(quantization="same")


class Search(Op):
    """An operation that finds elements by their order, and gives their indexes."""

    types = (*typings(*FLOATS, INT32, *QUANT8S), *_OR_ANY_NUMBER)


class ArgExtremum(Search):
    """The index along `axis` of one element: of equal ones, the first."""

    axis: int = -1

    forms = (Form((INPUT, scalar("axis")), (tensor("output", N),)),)
    types = (*Search.types, *beyond(BOOL8), *beyond(BOOL8, N=INT64))
    method = arguments("axis", dtype="int32")

    def infer(self, x: OperandType) -> Dims:
        axis = normalize_axis(self.axis, x.rank)
        require(x.dims[axis], f"the input is {x}; expected at least one element along axis {axis}")
        return with_axis(x.dims, axis)


class Argmax(ArgExtremum, code=OperationCode.ARGMAX, level=3):
    """The index of the greatest element along `axis`."""


class Argmin(ArgExtremum, code=OperationCode.ARGMIN, level=3):
    """The index of the least element along `axis`."""


class TopkV2(Search, code=OperationCode.TOPK_V2, level=3):
    """The `k` greatest elements of each row, greatest first, and their indexes.

    Of equal elements the later comes first, as on Android.
    """

    k: int

    forms = tuple(
        Form((INPUT, k), (tensor("values"), tensor("indices", N)), level)
        for k, level in ((scalar("k"), 1), (single("k", INT32), BEYOND_NNAPI))
    )
    android_checks = (same_quantization,)

    def infer(self, x: OperandType) -> list[Shape]:
        length = x.dims[normalize_axis(-1, x.rank)]
        require(0 < self.k <= length, f"k is {self.k}; expected 1 to {length}, a row's length")
        return [(*x.dims[:-1], self.k)] * 2


class Cumsum(Op, name="CUMSUM"):
    """Running totals along `axis`: from its end if `reverse`, one step behind if `exclusive`."""

    axis: int = 0
    exclusive: bool = False
    reverse: bool = False

    forms = (Form((INPUT, scalar("axis"), flag("exclusive"), flag("reverse"))),)
    types = typings(*NUMBERS)
    method = arguments("axis")

    def infer(self, x: OperandType) -> Dims:
        normalize_axis(self.axis, x.rank)
        return x.dims

    @decomposition(exact=never)  # a NaN or an infinity reaches every total
    @in_float32
    def as_triangular_product(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        before, length, after = around_axis(x.type.dims, self.axis % x.type.rank)
        if length > _MAX_TRIANGLE:
            return None
        triangle = np.tri(length, k=-int(self.exclusive))
        weights = b.constant(triangle.T if self.reverse else triangle, x.type)
        rows = b.transpose(b.reshape(x, shape=(before, length, after)), axes=(0, 2, 1))
        totals = b.fully_connected(rows, weights, b.constant(np.zeros(length), x.type))
        totals = b.transpose(b.reshape(totals, shape=(before, after, length)), axes=(0, 2, 1))
        return b.reshape(totals, shape=out.dims)
