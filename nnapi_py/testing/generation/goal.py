"""What the generator is asked for, one operation at a time, and what it gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.slots import Slot
from nnapi_py.ops import Op
from nnapi_py.testing.generation.variants import Variant


class DrawnOperand(NamedTuple):
    """An operand's type and value. `number` is its place in the model, if it has one yet."""

    type: OperandType
    array: Array | None
    number: int | None = None


class DrawnOperation(NamedTuple):
    """An operation with its operands, and the reference's results."""

    kind: type[Op]
    slots: Sequence[Slot]
    inputs: Sequence[DrawnOperand]
    outputs: Sequence[DrawnOperand]


class Bounds(NamedTuple):
    """What all operations of a model share: a feature level, and a number of elements to aim at.

    `usual_share` of them look like layers of real networks, and the others are awkward.
    """

    level: int
    most: int
    usual_share: float

    @property
    def is_nnapi(self) -> bool:
        """Whether the model has to keep to Android's rules."""
        return self.level < BEYOND_NNAPI


class Goal(NamedTuple):
    """What to draw. It reads `anchor` and perhaps some of `pool`, and first writes `result`."""

    variant: Variant
    bounds: Bounds
    anchor: DrawnOperand | None = None
    pool: Sequence[DrawnOperand] = ()
    result: OperandType | None = None
