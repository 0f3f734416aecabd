"""Operations that look elements up, or make new ones."""

from __future__ import annotations

from typing import Literal

from numpy.typing import DTypeLike

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import (
    Integers,
    Operand,
)
from nnapi_py.api.tensor import Tensor


class Indexing(Builder):
    """Indexes are int32."""

    @operation
    def gather(self, x: Operand, indices: Operand, axis: int = 0, *, batch_dims: int = 0) -> Tensor:
        """The slices along `axis` that the indices name. The two share `batch_dims` axes."""

    @operation
    def gather_nd(self, x: Operand, indices: Operand) -> Tensor:
        """The slices whose coordinates are the rows of the indices."""

    @operation
    def scatter_nd(self, indices: Operand, updates: Operand, shape: Integers) -> Tensor:
        """Zeros in `shape`, plus each update at the coordinates in its row of the indices."""

    @operation
    def where(self, x: Operand) -> Tensor:
        """The int64 coordinates of the elements that are not zero, a row for each."""

    @operation
    def one_hot(
        self,
        indices: Operand,
        depth: int,
        *,
        on: float = 1,
        off: float = 0,
        axis: int = -1,
        dtype: DTypeLike = "float32",
    ) -> Tensor:
        """A new `axis` of `depth` places, with `on` at each index's place and `off` elsewhere."""

    @operation
    def embedding_lookup(self, lookups: Operand, values: Operand) -> Tensor:
        """values[lookups]."""

    @operation
    def hashtable_lookup(self, lookups: Operand, keys: Operand, values: Operand) -> list[Tensor]:
        """The row of values for each lookup among the ascending keys, or zeros; and 1 for a hit."""

    @operation
    def lsh_projection(
        self,
        seeds: Operand,
        x: Operand,
        weights: Operand | None = None,
        *,
        projection_type: Literal["sparse", "dense", "sparse_deprecated"] = "sparse",
    ) -> Tensor:
        """For each of the seeds [functions, bits], the sign of the sum of the rows' hashes."""

    @operation
    def random_multinomial(
        self, logits: Operand, sample_count: int = 1, seeds: Operand = (0, 0)
    ) -> Tensor:
        """Draw classes from the softmax of each row. Two seeds of 0 give new draws in each run."""

    @operation
    def fill(self, shape: Integers, value: float = 0, dtype: DTypeLike = "float32") -> Tensor:
        """A tensor of `shape` with `value` everywhere."""

    @operation
    def range(
        self, start: float, limit: float, delta: float = 1, dtype: DTypeLike = "int32"
    ) -> Tensor:
        """The numbers from `start` on, in steps of `delta`, that come before `limit`."""

    @operation
    def rank(self, x: Operand) -> Tensor:
        """The number of a tensor's dimensions."""

    @operation
    def shape(self, x: Operand, dtype: DTypeLike = "int32") -> Tensor:
        """A tensor's dimensions."""
