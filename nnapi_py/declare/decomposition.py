"""Decompositions: an operation written in terms of other operations, its parts.

A decomposition is a method `(self, b, *inputs, out)` of the operation, under `@decomposition()`.
Like a kernel, it gets None for an omitted input, and for `out` one type or a list of them. Every
shape is known. It does not apply if it returns None, or if a part lacks the types at hand.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeAlias

from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.builder import Builder, Symbol
from nnapi_py.declare.dtypes import FLOAT16, FLOAT32

REAL = OperandType(FLOAT32, None)

Exactness: TypeAlias = Callable[[OperandTypes, OperandTypes], bool]


def always(inputs: OperandTypes, outputs: OperandTypes) -> bool:
    """Exact for every type."""
    return True


def never(inputs: OperandTypes, outputs: OperandTypes) -> bool:
    """An approximation, or wrong for some values such as infinities."""
    return False


def unless_quantized(inputs: OperandTypes, outputs: OperandTypes) -> bool:
    """Exact unless a result is quantised, and so could be off by a step."""
    return not any(output.is_quantized for output in outputs)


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
