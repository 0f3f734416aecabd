"""The part of `nn.Model` that holds the model, and adds its inputs, constants and outputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from numpy.typing import ArrayLike, DTypeLike

from nnapi_py.api.arrays import convert, numbers
from nnapi_py.api.building.operand_types import checked_shape, code_of, declare
from nnapi_py.api.failures import only_errors
from nnapi_py.api.tensor import Tensor, visible
from nnapi_py.core.errors import BadDataError, BadStateError, Error
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.spec import ModelSpec, Operand

# These are numpy's defaults, so an array of one is not taken as a choice of type.
NARROWED = {"float64": "float32", "int64": "int32", "complex128": "complex64"}


class ModelBase:
    """A model under construction. A call that fails leaves it as it was."""

    def __init__(self) -> None:
        self._spec = ModelSpec()

    @cached_property
    def _builder(self) -> ModelBuilder:
        return ModelBuilder(self._spec)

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
        with self._errors("input"):
            code = code_of(dtype)
            operand = Operand(declare(code, checked_shape(shape, code), scale, zero_point))
            self._spec.inputs = self._with(self._spec.inputs, operand, name)
            return self._tensor(operand)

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
        with self._errors("constant"):
            return self._tensor(make_constant(values, dtype, scale, zero_point, axis))

    def output(self, tensor: Tensor, name: str = "") -> None:
        """Make `tensor` the next output."""
        with self._errors("output"):
            self._spec.outputs = self._with(self._spec.outputs, self._operand(tensor), name)

    def _with(self, ends: tuple[int, ...], operand: Operand, name: str) -> tuple[int, ...]:
        shown = len(ends) - self._spec.state_count
        if not isinstance(name, str):
            raise BadDataError(f"the name is {type(name).__name__}; expected a string")
        if name and any(self._spec.operands[other].name == name for other in ends):
            raise BadDataError(f"the name {name!r} is taken")
        operand.name = name or operand.name
        return (*ends[:shown], self._builder.number(operand), *ends[shown:])

    @contextmanager
    def _errors(self, name: str) -> Iterator[None]:
        try:
            with only_errors():
                yield
        except Error as error:
            raise BadDataError(f"{name}: {error}") from None

    def _finished(self) -> ModelSpec:
        """The model as it stands, which later additions do not change."""
        if not self._spec.outputs:
            raise BadStateError("the model has no output; expected a call of output()")
        spec = self._spec
        return dataclasses.replace(spec, operands=[*spec.operands], operations=[*spec.operations])

    def _operand(self, tensor: object) -> Operand:
        if not isinstance(tensor, Tensor):
            raise BadDataError(f"expected a Tensor, given {type(tensor).__name__}")
        if tensor._operand not in self._spec.operands[tensor._index : tensor._index + 1]:
            raise BadDataError(f"{tensor!r} belongs to another model")
        return tensor._operand

    def _tensor(self, operand: Operand) -> Tensor:
        return Tensor(self._spec, self._builder.number(operand))


def make_constant(
    values: object,
    dtype: DTypeLike | None = None,
    scale: ArrayLike | None = None,
    zero_point: int = 0,
    axis: int = 0,
) -> Operand:
    """Return a constant operand that holds a checked copy of `values`."""
    array = numbers(values)
    own = array.dtype.name
    code = code_of(NARROWED.get(own, own) if dtype is None else dtype)
    declared = declare(code, checked_shape(array.shape, code), scale, zero_point, axis)
    return Operand(declared, convert(array, declared.dtype))
