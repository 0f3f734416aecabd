"""Replaces IF and WHILE with straight-line code, where that is possible."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from nnapi_py.ir.builder import value_of
from nnapi_py.ir.spec import ModelSpec, Operand
from nnapi_py.ops.control_flow import ControlFlow

# Places a model's operations on these arguments, folding what it can, and returns its results.
Inline: TypeAlias = Callable[[ModelSpec, Sequence[Operand]], list[Operand]]

_MAX_TURNS = 256
_MAX_UNROLLED_OPERATIONS = 20_000


class Flattened(NamedTuple):
    """The results of an IF or a WHILE, and how they are now computed."""

    results: list[Operand]
    description: str


def unrolled(
    inline: Inline, condition: ModelSpec, body: ModelSpec, values: list[Operand]
) -> Flattened | None:
    """Inline a loop's body for as long as its condition folds to true. None if it does not fold."""
    size = sum(len(model.operations) for model in body.walk()) or 1
    for turn in range(min(_MAX_TURNS, _MAX_UNROLLED_OPERATIONS // size) + 1):
        if (goes_on := _known(inline(condition, values)[0])) is None:
            break
        if not goes_on:
            return Flattened(values, f"unrolled {turn} times")
        results = inline(body, values)
        values = [*results, *values[len(results) :]]
    return None


def taken_branch(
    inline: Inline, branches: Sequence[ModelSpec], flag: Operand, arguments: Sequence[Operand]
) -> Flattened | None:
    """Inline the branch that a constant flag takes. None if the flag is computed."""
    if (is_set := _known(flag)) is None:
        return None
    return Flattened(inline(branches[not is_set], arguments), "as the branch that is taken")


def both_branches(
    inline: Inline,
    select: Callable[[Operand, Operand], Operand],
    branches: Sequence[ModelSpec],
    arguments: Sequence[Operand],
) -> Flattened | None:
    """Inline both branches, and `select` between their results. None if that is not safe."""
    if not all(map(_is_safe_to_run, branches)):
        return None
    pairs = list(zip(*(inline(model, arguments) for model in branches), strict=True))
    if any(a.type != b.type or not a.type.is_static for a, b in pairs):
        return None
    return Flattened([select(*pair) for pair in pairs], "as both branches and a select")


def _known(flag: Operand) -> bool | None:
    value = value_of(flag)
    return None if value is None or value.size != 1 else bool(value.item())


def _is_safe_to_run(model: ModelSpec) -> bool:
    """Whether a branch may run when it is not taken: it cannot fail, loop, or have an effect."""
    kinds = {operation.kind for operation in model.operations}
    slots = (slot for kind in kinds for slot in kind.forms[0].inputs)
    has_indexes = any(slot.role in ("indices", "lookups") for slot in slots)
    return not has_indexes and all(k.is_pure and not issubclass(k, ControlFlow) for k in kinds)
