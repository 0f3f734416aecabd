"""Control flow between stages: labels, jumps, and failures."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from nnapi_py.core.types import Array
from nnapi_py.devices.jit.expressions.views import View


class Label:
    """A place to jump to."""


class Jump(NamedTuple):
    """Go on at `target`, unless the byte `unless` is set. A jump backwards closes a loop."""

    target: Label
    unless: View | None = None
    # For a loop that the WHILE timeout applies to: how its error begins.
    timed_as: str | None = None


class Failure(NamedTuple):
    """End the run. `explain(values)` raises the error, given the elements of `evidence`."""

    # How the error begins: the operations that it happened in.
    context: str
    evidence: View
    explain: Callable[[Array], object]


Control: TypeAlias = Label | Jump | Failure


def loops_of(items: Sequence[object]) -> list[range]:
    """The positions that each loop spans, the outer loops last."""
    labels, loops = {}, []
    for position, item in enumerate(items):
        if isinstance(item, Label):
            labels[item] = position
        elif isinstance(item, Jump) and item.target in labels:
            loops.append(range(labels[item.target], position + 1))
    return loops
