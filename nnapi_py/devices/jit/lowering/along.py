"""The axes along which an operation reduces, and sums along them in a wide type."""

import math
from typing import Any

from nnapi_py.core.fixed_point import INT32_MAX
from nnapi_py.core.types import OperandType
from nnapi_py.devices.jit.expressions.ir import FLOAT64, INT64, Expression, Reduce
from nnapi_py.devices.jit.expressions.views import Encoding
from nnapi_py.devices.jit.lowering.numbers import TypedExpression
from nnapi_py.ops import Op, normalization, reduction


def reduced_axes(op: Any, rank: int) -> tuple[int, ...]:
    """The axes of its input along which a reducing operation combines elements."""
    if isinstance(op, reduction.Reduction):
        return op.reduced(rank)
    return (1, 2) if isinstance(op, normalization.InstanceNormalization) else (op.axis % rank,)


class Along:
    """The reductions that an operation makes along the axes of its input."""

    def __init__(self, op: Op, x: OperandType) -> None:
        self.axes = [axis - x.rank for axis in reduced_axes(op, x.rank)]
        self.count = math.prod(x.dims[axis] for axis in self.axes)
        # The greatest magnitude of a sum, if x is quantised.
        self.bound = Encoding.of(x).most_steps * self.count

    def reduce(self, combine: str, x: Expression) -> Expression:
        """Combine in the type of `x`."""
        return Reduce(combine, x, self.axes)

    def sum(self, x: Expression) -> Expression:
        """The sum, in float64 or int64."""
        return self.reduce("add", widened(x))

    def total(self, x: TypedExpression) -> Expression:
        """The sum of the input's numbers, in a type that is wide enough."""
        is_small = 0 < self.bound <= INT32_MAX // 2
        return self.reduce("add", x.numbers) if is_small else self.sum(x.numbers)


def widened(x: Expression) -> Expression:
    """In float64 or int64."""
    return x.cast(FLOAT64 if x.dtype.kind == "f" else INT64)
