"""Symbolic execution of shape arithmetic on sizes that are not known yet."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any


class Path:
    """One way through a function: the outcome of each test of an unknown size.

    Tests come out as `outcomes` says, and once those are used up, false.
    """

    def __init__(self, outcomes: list[bool]) -> None:
        self.outcomes = outcomes
        self._decided: dict[Hashable, bool] = {}

    def decide(self, test: Hashable) -> bool:
        """Return the outcome of a test, which is the same each time that it is made."""
        if test not in self._decided:
            if len(self._decided) == len(self.outcomes):
                self.outcomes.append(False)
            self._decided[test] = self.outcomes[len(self._decided)]
        return self._decided[test]

    def next(self) -> Path | None:
        """Return the next path in depth-first order, or None after the last."""
        outcomes = list(self.outcomes)
        while outcomes and outcomes[-1]:
            outcomes.pop()
        return Path([*outcomes[:-1], True]) if outcomes else None


def _operator(name: str) -> Callable[..., Any]:
    def apply(size: UnknownSize, *others: object) -> Any:
        if not all(isinstance(other, Real | UnknownSize) for other in others):
            return NotImplemented
        terms = (getattr(other, "expression", other) for other in others)
        return UnknownSize(size.path, (name, size.expression, *terms))

    return apply


class UnknownSize:
    """A number of which only its `expression` is known. Its `path` decides each test of it.

    What would need its value, such as hashing it or passing it to numpy, raises TypeError.
    """

    def __init__(self, path: Path, expression: Hashable) -> None:
        self.path, self.expression = path, expression

    __add__ = __radd__ = _operator("+")
    __mul__ = __rmul__ = _operator("*")
    __sub__, __rsub__, __neg__ = map(_operator, ("-", "reverse -", "negate"))
    __floordiv__, __rfloordiv__, __truediv__ = map(_operator, ("//", "reverse //", "/"))
    __mod__, __rmod__ = map(_operator, ("%", "reverse %"))
    __eq__, __lt__, __le__, __gt__, __ge__ = map(_operator, ("==", "<", "<=", ">", ">="))
    __hash__ = None  # type: ignore[assignment]

    def another(self) -> Any:
        """Return an unknown size that is not related to this one."""
        return UnknownSize(self.path, object())

    def __bool__(self) -> bool:
        return self.path.decide(self.expression)

    def __format__(self, specification: str) -> str:
        return "?"

    def __repr__(self) -> str:
        return "?"
