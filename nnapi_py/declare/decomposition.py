"""Decompositions: an operation written in terms of other operations, its parts.

A decomposition is a method `(self, b, *inputs, out)` of the operation, under `@decomposition()`.
Like a kernel, it gets None for an omitted input, and for `out` one type or a list of them. It
does not apply if it returns None, if a part lacks the types at hand, or if it asks for a size that
is unknown, as one may be in a model that is written to a file.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple, Protocol, TypeAlias

from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.dtypes import FLOAT16, FLOAT32

REAL = OperandType(FLOAT32, None)

Exactness: TypeAlias = Callable[[OperandTypes, OperandTypes], bool]


class Symbol(Protocol):
    """A tensor of the model being built. A constant's `value` is its array."""

    type: OperandType
    value: Any
    name: str


class Builder(Protocol):
    """Appends operations and infers their results' types. `ir.builder` implements it."""

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        """Return a function that appends the operation of this name, as in `b.add(x, 1)`.

        Its positional arguments are the tensors, where a number is a constant of the other
        tensors' type. Its keywords are the operation's fields, and `out`, the results' types.
        """

    def apply(self, op: Any, *tensors: Symbol, out: OperandType) -> Symbol:
        """Append an operation that has its fields already. Its result's elements are as `out`'s."""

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


def always(inputs: OperandTypes, outputs: OperandTypes) -> bool:
    """Exact for every type."""
    return True


def never(inputs: OperandTypes, outputs: OperandTypes) -> bool:
    """An approximation, or wrong for some values such as infinities."""
    return False


def unless_quantized(inputs: OperandTypes, outputs: OperandTypes) -> bool:
    """Exact unless a result is quantised, and so could be off by a step."""
    return not any(output.is_quantized for output in outputs)


def unless_requantized(inputs: Sequence[OperandType], outputs: Sequence[OperandType]) -> bool:
    """Exact if the result has the first input's scale and zero point."""
    return inputs[0].quantization == outputs[0].quantization


class Decomposition(NamedTuple):
    """`is_exact` says, from the input and output types, whether it keeps the reference's results.

    That means the same integers, and floats that differ by rounding alone.
    """

    function: Callable[..., Any]
    is_exact: Exactness

    @property
    def name(self) -> str:
        """The method's name in words, for reports."""
        return self.function.__name__.replace("_", " ")


def decomposition(
    exact: Exactness = unless_quantized,
) -> Callable[[Callable[..., Any]], Decomposition]:
    """Mark a method as a decomposition. Those of an operation are tried in their order."""
    return lambda function: Decomposition(function, exact)


def in_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    """Extend a decomposition for float32 to float16 and quantised tensors, which it converts."""

    @wraps(function)
    def converting(op: object, b: Builder, *inputs: Symbol | None, out: Any) -> Any:
        def widened(operand: OperandType) -> OperandType:
            is_narrow = operand.is_quantized or operand.code is FLOAT16
            return REAL.with_shape(operand.shape) if is_narrow else operand

        reals = [x and b.convert(x, widened(x.type)) for x in inputs]
        if isinstance(out, OperandType):
            result = function(op, b, *reals, out=widened(out))
            return result and b.convert(result, out)
        results = function(op, b, *reals, out=list(map(widened, out)))
        return results and list(map(b.convert, results, out))

    return converting
