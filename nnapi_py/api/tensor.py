"""A tensor of a model, as Python users see it."""

from typing import Any

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.types import OperandType
from nnapi_py.ir.spec import ModelSpec


class Tensor:
    """An input, a constant or a result of one model. It describes values and holds none.

    A quantised element `q` stands for the real number `scale * (q - zero_point)`.
    """

    def __init__(self, spec: ModelSpec, index: int, name: str | None = None) -> None:
        self._operand = spec.operands[index]
        self._type = self._operand.type
        self._index, self._name = index, name

    @property
    def name(self) -> str:
        """Its name, which may be empty."""
        return self._operand.name if self._name is None else self._name

    @property
    def dtype(self) -> np.dtype[Any]:
        """How an element is stored."""
        return self._type.dtype

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """None stands for a dimension, or a rank, that is unknown until the run."""
        return self._type.shape

    @property
    def scale(self) -> float:
        """The real size of one step; 0 unless the whole tensor shares one."""
        return self._type.scale

    @property
    def zero_point(self) -> int:
        """The integer that stands for 0."""
        return self._type.zero_point

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and self._operand is other._operand

    def __hash__(self) -> int:
        return hash(self._operand)

    def __repr__(self) -> str:
        return f"<Tensor {describe(self._type, self.name)}>"


def describe(operand: OperandType, name: str = "") -> str:
    """ "'image' uint8[1, 8, 8, 3] (scale 0.5, zero point 128)": a type in numpy's words."""
    text = f"{operand.dtype}{shapes.describe(operand.shape)}"
    if operand.scale:
        text += f" (scale {operand.scale:.7g}, zero point {operand.zero_point})"
    return f"{name!r} {text}" if name else text


def describe_interface(spec: ModelSpec) -> str:
    """What a model takes and gives, on one line."""
    sides = (
        ", ".join(describe(tensor._type, tensor.name) for tensor in visible(spec, side))
        for side in (spec.inputs, spec.outputs)
    )
    return "({}) -> ({})".format(*sides)


def visible(spec: ModelSpec, indexes: tuple[int, ...]) -> list[Tensor]:
    """A model's inputs or outputs, without those that carry its state."""
    return [Tensor(spec, index) for index in indexes[: len(indexes) - spec.state_count]]
