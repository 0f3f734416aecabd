"""Converts between real numbers and the numbers of a tensor, as `core/quantization.py` does."""

import math
from typing import NamedTuple

import numpy as np

from nnapi_py.core import quantization
from nnapi_py.core.codes import FuseCode
from nnapi_py.core.types import OperandType
from nnapi_py.devices.jit.expressions.ir import (
    BOOL,
    FLOAT16,
    FLOAT32,
    INT32,
    Argument,
    Expression,
    parameter,
    plus,
)


class TypedExpression(NamedTuple):
    """The numbers of a tensor, which are steps from zero if it is quantised, and its type."""

    numbers: Expression
    type: OperandType

    @property
    def real(self) -> Expression:
        """What a quantised tensor stands for, in float32. Truth values are 0 or 1."""
        if not self.type.is_quantized:
            return self.numbers.cast(INT32) if self.numbers.dtype == BOOL else self.numbers
        return self.numbers.cast(FLOAT32) * parameter(quantization.scales(self.type), FLOAT32)

    def is_quantized_like(self, other: OperandType) -> bool:
        """Whether it has the scale and the zero point of `other`, or is not quantised at all."""
        return not self.type.is_quantized or self.type.quantization == other.quantization


def steps_range(out: OperandType, activation: FuseCode = FuseCode.NONE) -> tuple[float, float]:
    """The least and the greatest number of steps that `out` holds after an activation."""
    low, high = quantization.activation_range(activation, out)
    return low - out.zero_point, high - out.zero_point


def clamped(
    steps: Expression, out: OperandType, activation: FuseCode = FuseCode.NONE
) -> Expression:
    """Steps of any type, held within `steps_range`."""
    low, high = (Argument(bound, steps.dtype) for bound in steps_range(out, activation))
    return steps.at_least(low).at_most(high)


def nearest(x: Expression) -> Expression:
    """C's round() of a float that is within the range of int32, as an int32."""
    almost_half = float(np.nextafter(x.dtype.type(0.5), x.dtype.type(0)))
    return (x + x.like(almost_half).apply("copysign", x)).cast(INT32)


def from_real(
    real: Expression, out: OperandType, activation: FuseCode = FuseCode.NONE
) -> Expression:
    """The numbers that `out` holds for a result, after an activation."""
    if out.is_quantized and real.dtype == BOOL:  # as nnfw's comparisons store it
        return plus(real.cast(INT32), -out.zero_point)
    if out.is_quantized:
        steps = real / parameter(quantization.scales(out), real.dtype)
        return nearest(clamped(steps.where(steps.equals(steps), 0), out, activation))
    numbers = real.cast(FLOAT32 if out.dtype == FLOAT16 else out.dtype)
    low, high = quantization.ACTIVATION_RANGES[activation]
    numbers = numbers if low == -math.inf else numbers.at_least(low)
    numbers = numbers if high == math.inf else numbers.at_most(high)
    return numbers.cast(FLOAT16).cast(FLOAT32) if out.dtype == FLOAT16 else numbers
