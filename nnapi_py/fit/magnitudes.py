"""Bounds the magnitude of integer tensors, to tell when a narrower type can hold them."""

import math
from collections.abc import Sequence

import numpy as np

from nnapi_py.declare.slots import N
from nnapi_py.ir.builder import value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Add, Extremum, FloorDiv, FloorMod, Mul, Sub
from nnapi_py.ops.comparison import Select
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.padding import PadV2
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reduction import ArgExtremum, ReduceMax, ReduceMin, ReduceSum, TopkV2
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.ops.unary import Abs, Neg, Sign

# On whole numbers, these give nothing of a greater magnitude than their inputs have.
NOT_GROWING = (
    *(Rearrangement, Reshaping, Select, Extremum, ReduceMax, ReduceMin),
    *(Abs, Neg, Sign, FloorDiv, FloorMod),
)


class Magnitudes:
    """Knows a bound for each tensor: at worst, that of its element type."""

    def __init__(self) -> None:
        self._bounds: dict[Operand, float] = {}

    def __getitem__(self, x: Operand) -> float:
        if x not in self._bounds:
            values, dtype = value_of(x), x.type.dtype
            if dtype.kind not in "biu":
                return math.inf
            extremes = [0, 1] if dtype.kind == "b" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
            if values is not None:
                extremes = [int(values.min(initial=0)), int(values.max(initial=0))]
            self._bounds[x] = max(-extremes[0] - (values is None), extremes[1])
        return self._bounds[x]

    def of_results(self, op: Op, tensors: Sequence[Operand | None]) -> list[float]:
        """Return a bound for the first result of `op` and, if they differ, one for the others."""
        slots = (slot for slot in op.forms[0].inputs if not slot.parameter)
        indexes = [position for position, slot in enumerate(slots) if slot.type == N]
        bounds = [self[x] for position, x in enumerate(tensors) if x and position not in indexes]
        count = tensors[0].type.size if tensors and tensors[0] else 0
        match op:
            case ArgExtremum():
                return [count]
            case TopkV2():
                return [bounds[0], count]
            case Add() | Sub():
                return [sum(bounds)]
            case Mul():
                return [math.prod(bounds) if all(bounds) else 0]
            case ReduceSum():
                return [bounds[0] * max(count, 1)]
            case PadV2():
                return [max(*bounds, abs(op.value))]
        return [max(bounds) if isinstance(op, (*NOT_GROWING, Cast)) else math.inf]

    def record(self, results: Sequence[Operand], bounds: Sequence[float]) -> None:
        """Note what `of_results` has found."""
        for position, result in enumerate(results):
            if result.type.dtype.kind == "i" and not result.type.is_quantized:
                self._bounds[result] = min(self[result], bounds[min(position, len(bounds) - 1)])
