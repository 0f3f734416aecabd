"""The builder that decompositions are written with. `ir.builder.ModelBuilder` implements it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from nnapi_py.core.types import OperandType


class Symbol(Protocol):
    """A tensor of the model being built. A constant's `value` is its array."""

    type: OperandType
    value: Any
    name: str


class Builder(Protocol):
    """Appends operations to a model, and infers the types of their results."""

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        """Return a function that appends the operation of this name, as in `b.add(x, 1)`.

        Its positional arguments are the tensors, where a number is a constant of the other
        tensors' type. Its keywords are the operation's fields, and `out`, the result's type.
        """

    def split(self, x: Symbol, *, axis: int, count: int) -> list[Symbol]:
        """Cut `x` into `count` equal parts. Every operation with several results gives a list."""

    def constant(self, values: object, like: OperandType | None = None) -> Symbol:
        """Return a constant that stores `values` in the element type of `like`, or as int32."""

    def convert(self, x: Symbol, like: OperandType) -> Symbol:
        """Return the numbers that `x` stands for, in the element type of `like`."""

    def while_loop(
        self,
        condition: Callable[..., Symbol],
        body: Callable[..., Sequence[Symbol]],
        initial: Sequence[Symbol],
    ) -> list[Symbol]:
        """Append `while condition(*values): values = body(*values)`, and return the last values.

        Each function is called once, and may use any tensor built so far.
        """

    def conditional(
        self,
        flag: Symbol,
        then: Callable[[], Sequence[Symbol]],
        otherwise: Callable[[], Sequence[Symbol]],
    ) -> list[Symbol]:
        """Append `then() if flag else otherwise()`, for a `flag` of type bool[1]."""
