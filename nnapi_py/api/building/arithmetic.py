"""Arithmetic, comparisons and logic, element by element."""

from __future__ import annotations

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import (
    Activation,
    Operand,
    Quantization,
)
from nnapi_py.api.tensor import Tensor


class Arithmetic(Builder):
    """Two tensors broadcast against each other, as in numpy."""

    @operation
    def add(
        self,
        a: Operand,
        b: Operand,
        *,
        activation: Activation = "none",
        quantization: Quantization = None,
    ) -> Tensor:
        """a + b."""

    @operation
    def sub(
        self,
        a: Operand,
        b: Operand,
        *,
        activation: Activation = "none",
        quantization: Quantization = None,
    ) -> Tensor:
        """a - b."""

    @operation
    def mul(
        self,
        a: Operand,
        b: Operand,
        *,
        activation: Activation = "none",
        quantization: Quantization = None,
    ) -> Tensor:
        """a * b."""

    @operation
    def div(
        self,
        a: Operand,
        b: Operand,
        *,
        activation: Activation = "none",
        quantization: Quantization = None,
    ) -> Tensor:
        """a / b. Integers are rounded down, and give 0 where b is 0."""

    @operation
    def floor_div(self, a: Operand, b: Operand) -> Tensor:
        """a / b, rounded down."""

    @operation
    def floor_mod(self, a: Operand, b: Operand) -> Tensor:
        """What `floor_div` leaves over, which has the sign of b."""

    @operation
    def pow(self, a: Operand, b: Operand) -> Tensor:
        """a ** b."""

    @operation
    def maximum(self, a: Operand, b: Operand, *, quantization: Quantization = "same") -> Tensor:
        """The greater of a and b."""

    @operation
    def minimum(self, a: Operand, b: Operand, *, quantization: Quantization = "same") -> Tensor:
        """The lesser of a and b."""

    @operation
    def squared_difference(
        self, a: Operand, b: Operand, *, quantization: Quantization = None
    ) -> Tensor:
        """(a - b) ** 2."""

    @operation
    def atan2(self, a: Operand, b: Operand) -> Tensor:
        """The angle of the point (b, a)."""

    @operation
    def equal(self, a: Operand, b: Operand) -> Tensor:
        """a == b."""

    @operation
    def not_equal(self, a: Operand, b: Operand) -> Tensor:
        """a != b."""

    @operation
    def greater(self, a: Operand, b: Operand) -> Tensor:
        """a > b."""

    @operation
    def greater_equal(self, a: Operand, b: Operand) -> Tensor:
        """a >= b."""

    @operation
    def less(self, a: Operand, b: Operand) -> Tensor:
        """a < b."""

    @operation
    def less_equal(self, a: Operand, b: Operand) -> Tensor:
        """a <= b."""

    @operation
    def logical_and(self, a: Operand, b: Operand) -> Tensor:
        """a and b."""

    @operation
    def logical_or(self, a: Operand, b: Operand) -> Tensor:
        """a or b."""

    @operation
    def logical_not(self, x: Operand) -> Tensor:
        """not x."""

    @operation
    def select(
        self, condition: Operand, a: Operand, b: Operand, *, quantization: Quantization = "same"
    ) -> Tensor:
        """a where the condition holds, else b. NNAPI wants the three in one shape."""
