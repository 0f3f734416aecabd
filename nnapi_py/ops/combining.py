"""Operations that combine elements in a chosen way: by segment and by window."""

import math
from enum import IntEnum

import numpy as np

from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition
from nnapi_py.declare.dtypes import BOOL8, FLOAT32, FLOAT64, FLOATS, INT32, INT64, typings
from nnapi_py.declare.op import Op
from nnapi_py.declare.rules import require_dims
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import INPUT, Form, N, scalar, tensor
from nnapi_py.declare.vectors import checked_sizes, require_length, row, single
from nnapi_py.ops.conversion import STORED_INTEGERS
from nnapi_py.ops.window import Axis

_STORED = (*FLOATS, FLOAT64, *STORED_INTEGERS, BOOL8)
STORED_TYPINGS = (*typings(*_STORED), *typings(*_STORED, N=INT64))


class Combiner(IntEnum):
    """How two stored numbers become one. Integers wrap, and MIN and MAX pass over NaN."""

    REPLACE = 0
    ADD = 1
    MUL = 2
    MIN = 3
    MAX = 4


COMBINER = scalar("combiner", parse=Combiner)


class Combining(Op):
    """An operation that has a combiner."""

    combiner: Combiner = Combiner.ADD

    types = STORED_TYPINGS

    def require_commutative(self) -> None:
        """Fail the computation if the result would depend on the order of the elements."""
        require(self.combiner, "the combiner is REPLACE; expected ADD, MUL, MIN or MAX")


class SegmentReduce(Combining, name="SEGMENT_REDUCE"):
    """Combines the slices of the input that have one id, for each id below `count`.

    The ids have the input's first axes, and a negative one drops its slice. An empty segment is 0,
    1, or the greatest or least finite number.
    """

    count: int

    forms = (Form((INPUT, tensor("ids", N), single("count", N), COMBINER)),)
    types = typings(*FLOATS, INT32, INT64)

    def infer(self, x: OperandType, ids: OperandType) -> Dims:
        self.require_commutative()
        require_dims(ids, "tensor of ids", x.dims[: ids.rank])
        return (*checked_sizes([self.count], "count"), *x.dims[ids.rank :])


class ReduceWindow(Combining, name="REDUCE_WINDOW"):
    """Combines `initial` and the elements under a window, which slides along every axis."""

    window: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]

    forms = (
        Form((INPUT, tensor("initial"), row("window"), row("strides"), row("dilations"), COMBINER)),
    )
    types = typings(*_STORED, N=INT64)

    def axes(self, x: OperandType) -> list[Axis]:
        """The window's path along each axis."""
        lists = {"window": self.window, "strides": self.strides, "dilations": self.dilations}
        for role, values in lists.items():
            require_length(checked_sizes(values, role, least=1), role, x.rank)
        lengths = zip(x.dims, self.window, self.strides, self.dilations, strict=True)
        return [Axis(*each, before=0, after=0) for each in lengths]

    def infer(self, x: OperandType, initial: OperandType) -> Dims:
        self.require_commutative()
        require(initial.size == 1, f"the initial value is {initial}; expected one element")
        return tuple(axis.steps for axis in self.axes(x))


class BagCombiner(IntEnum):
    """What divides a weighted sum: nothing, the sum of the weights, or their L2 norm."""

    SUM = 0
    MEAN = 1
    SQRTN = 2


class EmbeddingLookupSparse(Op, name="EMBEDDING_LOOKUP_SPARSE"):
    """Weighted sums of rows of the values, over the last axis of a sparse tensor of lookups.

    That tensor has `shape`, and each lookup and its weight at a row of the indices.
    """

    shape: tuple[int, ...]
    combiner: BagCombiner = BagCombiner.SUM

    forms = (
        Form(
            (
                tensor("lookups", INT32),
                tensor("indices", INT32),
                row("shape"),
                tensor("weights"),
                tensor("values"),
                scalar("combiner", parse=BagCombiner),
            )
        ),
    )
    types = typings(FLOAT32)

    def infer(
        self, lookups: OperandType, indices: OperandType, weights: OperandType, values: OperandType
    ) -> Dims:
        sizes = Sizes()
        sizes.match(lookups, "lookups", "count")
        sizes.match(weights, "weights", "count")
        sizes.match(indices, "indices", "count", len(self.shape))
        require(
            self.shape and values.rank >= 2,
            f"the shape is {list(self.shape)} and the values are {values}; expected an axis or"
            " more, and rank 2 or more",
        )
        return (*checked_sizes(self.shape, "shape")[:-1], *values.dims[1:])

    @decomposition()
    def gather_and_sum(
        self,
        b: Builder,
        lookups: Symbol,
        indices: Symbol,
        weights: Symbol,
        values: Symbol,
        out: OperandType,
    ) -> Symbol:
        *bags, _ = self.shape
        strides = [math.prod(bags[axis + 1 :]) for axis in range(len(bags))]
        ids = b.reduce_sum(
            b.mul(indices, b.constant(np.clip([*strides, 0], 0, 2**31 - 1))), axes=(1,)
        )

        def total(x: Symbol) -> Symbol:
            return b.segment_reduce(x, ids, count=math.prod(bags))

        weights = b.reshape(weights, shape=(*lookups.type.dims, *[1] * (values.type.rank - 1)))
        sums = total(b.mul(b.gather(values, lookups), weights))
        if self.combiner is not BagCombiner.SUM:
            is_mean = self.combiner is BagCombiner.MEAN
            divisors = total(weights) if is_mean else b.sqrt(total(b.mul(weights, weights)))
            sums = b.select(b.equal(divisors, 0.0), sums, b.div(sums, divisors))
        return b.reshape(sums, shape=out.dims)
