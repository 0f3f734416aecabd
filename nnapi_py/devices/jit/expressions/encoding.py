"""Converts between stored elements and the numbers that expressions compute with.

Those are int32 steps from zero for a quantised tensor, float32 for a float16 one, and otherwise
of the tensor's own type.
"""

from nnapi_py.devices.jit.expressions.ir import (
    FLOAT16,
    FLOAT32,
    INT32,
    Expression,
    Load,
    plus,
    stored_type,
)
from nnapi_py.devices.jit.expressions.views import DType, Encoding, View


def computed_type(encoding: Encoding) -> DType:
    """The type in which the numbers of a tensor are computed."""
    if encoding.steps:
        return INT32
    return FLOAT32 if encoding.dtype == FLOAT16 else encoding.dtype


class Read(Expression):
    """The numbers that a view holds. It remembers its load, so that a copy converts nothing."""

    def __init__(self, view: View, offset: Expression | None = None) -> None:
        self.load, encoding = Load(view, offset), view.encoding
        numbers = plus(self.load.cast(computed_type(encoding)), -encoding.zero_point)
        super().__init__("read", numbers.dtype, numbers)


def encode(numbers: Expression, encoding: Encoding) -> Expression:
    """The elements that store `numbers`, which have to be within the encoding's range."""
    dtype = stored_type(encoding.dtype)
    if isinstance(numbers, Read):
        given = numbers.load.view.encoding
        if given == encoding or (given.steps and dtype.kind != "f"):
            return plus(numbers.load.cast(dtype), encoding.zero_point - given.zero_point)
    return plus(numbers, encoding.zero_point).cast(dtype)
