"""What all the methods share: the model so far, with its inputs, constants and outputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from nnapi_py.api.arrays import convert, numbers
from nnapi_py.api.building.declarations import checked_shape, code_of, declare
from nnapi_py.api.failures import only_errors
from nnapi_py.api.tensor import Tensor, visible
from nnapi_py.core.errors import BadDataError, BadStateError, Error
from nnapi_py.core.types import OperandType
from nnapi_py.ir.spec import ModelSpec

# numpy's defaults say nothing of what their user wants.
NARROWED = {"float64": "float32", "int64": "int32", "complex128": "complex64"}


class Builder:
    """A model under construction. A call that fails leaves it as it was."""

    def __init__(self) -> None:
        self._spec = ModelSpec()

    @property
    def inputs(self) -> list[Tensor]:
        """What it takes, in order."""
        return visible(self._spec, self._spec.inputs)

    @property
    def outputs(self) -> list[Tensor]:
        """What it gives, in order."""
        return visible(self._spec, self._spec.outputs)

    def input(
        self,
        shape: Sequence[int | None] | None,
        dtype: DTypeLike = "float32",
        *,
        scale: float | None = None,
        zero_point: int = 0,
        name: str = "",
    ) -> Tensor:
        """Add an input. None stands for a dimension, or a rank, that each run chooses."""
        with self._step("input"):
            code = code_of(dtype)
            tensor = self._tensor(declare(code, checked_shape(shape, code), scale, zero_point))
            self._spec.inputs = self._with(self._spec.inputs, tensor, name)
            return tensor

    def constant(
        self,
        values: ArrayLike,
        dtype: DTypeLike | None = None,
        *,
        scale: ArrayLike | None = None,
        zero_point: int = 0,
        axis: int = 0,
    ) -> Tensor:
        """Add a copy of `values`, which for a quantised type are the stored integers.

        int8 weights may have a scale for each index along `axis`. float64 and int64 narrow to 32
        bits unless `dtype` says otherwise.
        """
        with self._step("constant"):
            return self._constant(values, dtype, scale, zero_point, axis)

    def output(self, tensor: Tensor, name: str = "") -> None:
        """Make `tensor` the next output."""
        with self._step("output"):
            self._spec.outputs = self._with(self._spec.outputs, tensor, name)

    def _with(self, ends: tuple[int, ...], tensor: Tensor, name: str) -> tuple[int, ...]:
        index, shown = self._index(tensor), len(ends) - self._spec.state_count
        if not isinstance(name, str):
            raise BadDataError(f"the name is {type(name).__name__}; expected a string")
        if name and any(self._spec.operands[other].name == name for other in ends):
            raise BadDataError(f"the name {name!r} is taken")
        self._spec.operands[index].name = name or tensor.name
        return (*ends[:shown], index, *ends[shown:])

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        count = len(self._spec.operands)
        try:
            with only_errors():
                yield
        except Error as error:
            del self._spec.operands[count:]
            raise BadDataError(f"{name}: {error}") from None

    def _finished(self) -> ModelSpec:
        """The model as it stands, which later additions do not change."""
        if not self.outputs:
            raise BadStateError("the model has no output; expected a call of output()")
        spec = self._spec
        return dataclasses.replace(spec, operands=[*spec.operands], operations=[*spec.operations])

    def _index(self, tensor: object) -> int:
        if not isinstance(tensor, Tensor):
            raise BadDataError(f"expected a Tensor, given {type(tensor).__name__}")
        if tensor._operand not in self._spec.operands[tensor._index : tensor._index + 1]:
            raise BadDataError(f"{tensor!r} belongs to another model")
        return tensor._index

    def _tensor(self, declared: OperandType, value: Any = None) -> Tensor:
        return Tensor(self._spec, self._spec.add_operand(declared, value))

    def _constant(
        self,
        values: object,
        dtype: DTypeLike | None = None,
        scale: ArrayLike | None = None,
        zero_point: int = 0,
        axis: int = 0,
    ) -> Tensor:
        array = numbers(values)
        own = array.dtype.name
        code = code_of(NARROWED.get(own, own) if dtype is None else dtype)
        declared = declare(code, checked_shape(array.shape, code), scale, zero_point, axis)
        return self._tensor(declared, convert(array, declared.dtype))
