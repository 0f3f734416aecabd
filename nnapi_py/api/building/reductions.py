"""Reductions and searches along axes."""

from __future__ import annotations

from numpy.typing import DTypeLike

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import (
    Axes,
    Operand,
    Quantization,
)
from nnapi_py.api.tensor import Tensor


class Reductions(Builder):
    """`keep_dims` leaves each reduced axis in place, with size 1."""

    @operation
    def mean(
        self,
        x: Operand,
        axes: Axes,
        *,
        keep_dims: bool = False,
        quantization: Quantization = "same",
    ) -> Tensor:
        """The average along `axes`."""

    @operation
    def reduce_sum(
        self, x: Operand, axes: Axes, *, keep_dims: bool = False, quantization: Quantization = None
    ) -> Tensor:
        """The sum along `axes`."""

    @operation
    def reduce_prod(
        self, x: Operand, axes: Axes, *, keep_dims: bool = False, quantization: Quantization = None
    ) -> Tensor:
        """The product along `axes`."""

    @operation
    def reduce_max(self, x: Operand, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """The greatest element along `axes`."""

    @operation
    def reduce_min(self, x: Operand, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """The least element along `axes`."""

    @operation
    def reduce_all(self, x: Operand, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """Whether every element along `axes` is true."""

    @operation
    def reduce_any(self, x: Operand, axes: Axes, *, keep_dims: bool = False) -> Tensor:
        """Whether some element along `axes` is true."""

    @operation
    def cumsum(
        self, x: Operand, axis: int = 0, *, exclusive: bool = False, reverse: bool = False
    ) -> Tensor:
        """Running totals along `axis`: from its end if `reverse`, a step behind if `exclusive`."""

    @operation
    def argmax(self, x: Operand, axis: int = -1, *, dtype: DTypeLike = "int32") -> Tensor:
        """The index of the first greatest element along `axis`."""

    @operation
    def argmin(self, x: Operand, axis: int = -1, *, dtype: DTypeLike = "int32") -> Tensor:
        """The index of the first least element along `axis`."""

    @operation
    def topk_v2(self, x: Operand, k: int) -> list[Tensor]:
        """The `k` greatest elements of each row, greatest first, and their indexes."""
