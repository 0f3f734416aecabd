"""Typed expressions over views: the bodies of loops, and the epilogues of the other kernels.

An expression is plain data. Its views broadcast against each other as numpy's arrays do, and
Python's operators build new expressions. Arithmetic is IEEE's, never fused, and integers wrap.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nnapi_py.devices.jit.expressions.views import DType, View

BOOL, INT32, INT64 = np.dtype(np.bool_), np.dtype(np.int32), np.dtype(np.int64)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)

# Types that are loaded and stored as the bits of another.
_STORED_AS: dict[DType, DType] = {BOOL: np.dtype(np.uint8), np.dtype(np.complex64): INT64}


def stored_type(dtype: DType) -> DType:
    """The type that a load from an array of `dtype` gives."""
    return _STORED_AS.get(dtype, dtype)


class Expression:
    """The primitive `name`, which `emitters/primitives.py` defines, applied to `operands`."""

    # What a listing shows of it, beside its name and its operands.
    detail = ""

    def __init__(self, name: str, dtype: DType, *operands: Expression) -> None:
        self.name, self.dtype, self.operands = name, dtype, operands

    def like(self, other: Term) -> Expression:
        """`other`, in this expression's type if it is a plain number."""
        return other if isinstance(other, Expression) else Number(other, self.dtype)

    def apply(self, name: str, *others: Term) -> Expression:
        """A primitive whose result has the type of this, its first operand."""
        return Expression(name, self.dtype, self, *map(self.like, others))

    def compare(self, name: str, other: Term) -> Expression:
        """A primitive whose result is a truth value."""
        return Expression(name, BOOL, self, self.like(other))

    def __add__(self, other: Term) -> Expression:
        return self.apply("add", other)

    def __sub__(self, other: Term) -> Expression:
        return self.apply("subtract", other)

    def __mul__(self, other: Term) -> Expression:
        return self.apply("multiply", other)

    def __truediv__(self, other: Term) -> Expression:
        """Integers are truncated, and their divisor must be neither 0 nor -1."""
        return self.apply("divide", other)

    def __rsub__(self, other: float) -> Expression:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Expression:
        return self.like(other) / self

    def __neg__(self) -> Expression:
        return self.apply("negate") if self.dtype.kind == "f" else 0 - self

    def __abs__(self) -> Expression:
        return self.apply("abs") if self.dtype.kind == "f" else self.at_least(-self)

    def __and__(self, other: Term) -> Expression:
        return self.apply("and", other)

    def __or__(self, other: Term) -> Expression:
        return self.apply("or", other)

    def __xor__(self, other: Term) -> Expression:
        return self.apply("xor", other)

    def __invert__(self) -> Expression:
        return self ^ -1

    def __lshift__(self, other: Term) -> Expression:
        return self.apply("shift_left", other)

    def __rshift__(self, other: Term) -> Expression:
        return self.apply("shift_right", other)

    def __lt__(self, other: Term) -> Expression:
        return self.compare("less", other)

    def __le__(self, other: Term) -> Expression:
        return self.compare("less_equal", other)

    def __gt__(self, other: Term) -> Expression:
        return self.like(other).compare("less", self)

    def __ge__(self, other: Term) -> Expression:
        return self.like(other).compare("less_equal", self)

    def equals(self, other: Term) -> Expression:
        """Whether the two are equal; a NaN equals nothing."""
        return self.compare("equal", other)

    def differs(self, other: Term) -> Expression:
        """The opposite of `equals`."""
        return self.compare("not_equal", other)

    def at_least(self, low: Term) -> Expression:
        """The greater of the two. If either is NaN, or they are equal, this one."""
        return self.apply("maximum", low)

    def at_most(self, high: Term) -> Expression:
        """The lesser of the two. If either is NaN, or they are equal, this one."""
        return self.apply("minimum", high)

    def where(self, condition: Expression, otherwise: Term) -> Expression:
        """This where `condition` holds."""
        return self.apply("where", condition, otherwise)

    def cast(self, dtype: DTypeLike) -> Expression:
        """C's conversion. A float must be within the range of the integer that it becomes."""
        wanted = np.dtype(dtype)
        if wanted == self.dtype:
            return self
        if self.name == "cast" and self.operands[0].dtype == wanted in (BOOL, FLOAT16):
            return self.operands[0]
        if wanted == BOOL:
            return self.differs(0)
        if FLOAT16 in (wanted, self.dtype) and FLOAT32 not in (wanted, self.dtype):
            return self.cast(FLOAT32).cast(wanted)
        return Expression("cast", wanted, self)

    def bitcast(self, dtype: DType) -> Expression:
        """The same bits as another type."""
        return Expression("bitcast", dtype, self)

    def terms(self, *, within_reductions: bool = True) -> list[Expression]:
        """Itself and all that it is made of, each once and after its operands."""
        found: dict[Expression, None] = {}
        pending = [self]
        while pending:
            is_leaf = not within_reductions and isinstance(pending[-1], Reduce)
            if missing := [t for t in pending[-1].operands if t not in found and not is_leaf]:
                pending += reversed(missing)
            else:
                found[pending.pop()] = None
        return list(found)


Term: TypeAlias = Expression | float


class Number(Expression):
    """A constant of a formula, which becomes part of the code."""

    def __init__(self, number: float, dtype: DType) -> None:
        super().__init__("number", dtype)
        self.number, self.detail = number, repr(number)


class Argument(Expression):
    """A number from the model. It is passed to the code, which other models can then share."""

    def __init__(self, number: ArrayLike, dtype: DType) -> None:
        super().__init__("argument", dtype)
        self.number = np.asarray(number).astype(dtype)


class Accumulator(Expression):
    """The sums of the kernel that this is the epilogue of."""

    def __init__(self, dtype: DType) -> None:
        super().__init__("accumulator", dtype)


class Load(Expression):
    """A view's elements as they are stored, each taken from `offset` bytes further on if given."""

    def __init__(self, view: View, offset: Expression | None = None) -> None:
        super().__init__("load", stored_type(view.encoding.dtype), *filter(None, [offset]))
        self.view, self.offset = view, offset


class Reduce(Expression):
    """The values along `axes`, which count from the back, combined by the primitive `combine`.

    That is done in any order, unless it is `in_order` and the innermost axis is not among them.
    """

    def __init__(
        self, combine: str, operand: Expression, axes: Sequence[int], *, in_order: bool = False
    ) -> None:
        super().__init__("reduce", operand.dtype, operand)
        self.combine, self.axes, self.in_order = combine, axes, in_order
        self.detail = f"{combine} along {list(axes)}" + " in order" * in_order


def parameter(numbers: ArrayLike, dtype: DType) -> Expression:
    """Numbers from the model: an argument if they are all the same, or else a constant."""
    array = np.asarray(numbers).astype(dtype)
    if array.size == 1 or array.tobytes() == array.flat[0].tobytes() * array.size:
        return Argument(array.flat[0], dtype)
    return Load(View.constant(array))


def plus(x: Expression, number: int) -> Expression:
    """Add a whole number from the model, such as a zero point."""
    return x + Argument(number, x.dtype) if number else x


def byte_offset(view: View, jumps: Sequence[tuple[Expression, int]]) -> Expression | None:
    """The sum of some indexes, each times its stride, in a type that spans the view's buffer."""
    dtype = INT32 if view.buffer.memory.nbytes < 2**31 else INT64
    terms = [index.cast(dtype) * stride for index, stride in jumps]
    return sum(terms[1:], terms[0]) if terms else None


def look_up(table: View, index: Expression) -> Expression:
    """The entries of a table at indexes that are known to be within it."""
    return Load(table[0], byte_offset(table, [(index, table.strides[0])]))
