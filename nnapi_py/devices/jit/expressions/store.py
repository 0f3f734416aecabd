"""The one statement of the IR: write an expression to a view."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import TypeAlias

import numpy as np

from nnapi_py.devices.jit.expressions.encoding import Read, encode
from nnapi_py.devices.jit.expressions.ir import Accumulator, Argument, Expression, Load, Reduce
from nnapi_py.devices.jit.expressions.views import Address, View, type_name

Arrange: TypeAlias = Callable[[View], View]

ARGUMENT_BYTES = 8
# About how many instructions a term takes, where that is not 1.
_INSTRUCTIONS = {
    **dict.fromkeys(("number", "argument", "accumulator", "read", "bitcast"), 0),
    **dict.fromkeys(("exp", "decay", "logistic", "gelu"), 16),
    **dict.fromkeys(("log", "tanh", "gelu_by_tanh", "pow", "sin", "cos", "atan2"), 24),
    "hard_swish": 4,
    "multiply_high": 7,
}


class Store:
    """`destination[index] = expression(index)`, for each index in the destination's shape.

    Each view that the expression loads is broadcast to that shape. `offset` moves the whole
    destination by some bytes.
    """

    def __init__(
        self, destination: View, expression: Expression, offset: Expression | None = None
    ) -> None:
        self.destination, self.expression, self.offset = destination, expression, offset
        # An epilogue that runs apart from its kernel finds the accumulator's values here.
        self.sums: View | None = None
        self._space = destination.shape
        self._arrangements: tuple[Arrange, ...] = ()

    def arranged(self, arrange: Arrange) -> Store:
        """The same statement with `arrange` applied to all its views, say to reshape them."""
        store = Store(arrange(self.destination), self.expression)
        store._space, store._arrangements = self._space, (*self._arrangements, arrange)
        return store

    def into(self, destination: View, sums: View | None = None) -> Store:
        """The same values, for a part of the space or in another encoding."""
        store = Store(destination, self.expression, self.offset)
        store.sums, store.loads = sums, self.loads
        return store

    @cached_property
    def value(self) -> Expression:
        """The expression, in the destination's encoding."""
        return encode(self.expression, self.destination.encoding)

    @cached_property
    def terms(self) -> list[Expression]:
        """All the terms of the offset and the value, each after its operands."""
        terms = self.value.terms()
        return list(dict.fromkeys(self.offset.terms() + terms)) if self.offset else terms

    @cached_property
    def loads(self) -> dict[Load, View]:
        """The view of each load, in the shape of the space."""
        views = {t: t.view.broadcast_to(self._space) for t in self.terms if isinstance(t, Load)}
        for arrange in self._arrangements:
            views = {term: arrange(view) for term, view in views.items()}
        return views

    @cached_property
    def arguments(self) -> list[Argument]:
        """The numbers that a call passes to the kernel."""
        return [term for term in self.terms if isinstance(term, Argument)]

    @cached_property
    def argument_block(self) -> View | None:
        """A constant that holds the arguments, `ARGUMENT_BYTES` apart."""
        words = (term.number.tobytes().ljust(ARGUMENT_BYTES, b"\0") for term in self.arguments)
        return View.constant(np.frombuffer(b"".join(words), np.uint8)) if self.arguments else None

    @property
    def views(self) -> list[View]:
        """The views that have the shape of the space."""
        return [self.destination, *self.loads.values(), *filter(None, [self.sums])]

    @property
    def operands(self) -> list[View]:
        """The views whose addresses a kernel needs for it."""
        return [*filter(None, [self.argument_block]), *self.views]

    def addresses(self, destination: View, origin: Sequence[int], skip: int = 0) -> list[Address]:
        """The addresses of `operands` but `sums`, to store the part that starts at `origin`.

        It goes to `destination`, after the first `skip` channels of that.
        """
        block = [self.argument_block.address()] if self.argument_block else []
        first = destination.address((0, 0, 0, skip) if skip else ())
        return [*block, first, *(view.address(origin) for view in self.loads.values())]

    @cached_property
    def reduced(self) -> frozenset[int]:
        """The axes along which it reduces."""
        rank = len(self.destination.shape)
        return frozenset(a % rank for t in self.terms if isinstance(t, Reduce) for a in t.axes)

    @cached_property
    def axes(self) -> dict[Expression, frozenset[int]]:
        """The axes along which each term changes."""
        rank, found = len(self.destination.shape), dict[Expression, frozenset[int]]()
        for term in self.terms:
            axes = frozenset[int]().union(*(found[operand] for operand in term.operands))
            if isinstance(term, Load):
                axes |= self.loads[term].axes
            elif isinstance(term, Reduce):
                axes -= {axis % rank for axis in term.axes}
            found[term] = frozenset(range(rank)) if isinstance(term, Accumulator) else axes
        return found

    @cached_property
    def instructions(self) -> int:
        """About how many instructions one vector takes."""
        gathers = sum(term.offset is not None for term in self.loads)
        return sum(_INSTRUCTIONS.get(term.name, 1) for term in self.terms) + 8 * gathers

    @property
    def copied(self) -> Load | None:
        """The load, if all that it does is to copy elements, perhaps into another encoding."""
        return self.expression.load if isinstance(self.expression, Read) else None

    @property
    def is_plain_copy(self) -> bool:
        """Whether it copies bytes between two views with the same strides."""
        load = self.value
        if not isinstance(load, Load) or load.offset or self.offset:
            return False
        axes = zip(
            self.destination.shape, self.loads[load].strides, self.destination.strides, strict=True
        )
        return all(size == 1 or read == written for size, read, written in axes)

    def listing(self) -> Iterator[str]:
        """A line for each term, and one for the store."""
        names, numbers = dict[Expression, str](), count()
        for term in self.terms:
            operands = [names[operand] for operand in term.operands]
            if term.name in ("number", "read"):
                names[term] = term.detail or operands[0]
                continue
            names[term] = f"%{next(numbers)}"
            detail = repr(self.loads[term]) if isinstance(term, Load) else term.detail
            details = ", ".join([*operands, detail] if detail else operands)
            yield f"{names[term]}: {type_name(term.dtype)} = {term.name} {details}".rstrip()
        offset = f", moved by {names[self.offset]}" if self.offset else ""
        sums = f", with the accumulator in {self.sums!r}" if self.sums else ""
        yield f"store {names[self.value]}, {self.destination!r}{offset}{sums}"

    def __repr__(self) -> str:
        return "".join(f"\n    {line}" for line in self.listing())
