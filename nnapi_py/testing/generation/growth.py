"""Grows a graph, one operation after another."""

from __future__ import annotations

from collections.abc import Sequence

from nnapi_py.core.errors import Error, require
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.testing.generation import control_flow
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.draft import Draft
from nnapi_py.testing.generation.goal import Bounds, DrawnOperand, Goal
from nnapi_py.testing.generation.operations import draw
from nnapi_py.testing.generation.results import is_bounded
from nnapi_py.testing.generation.themes import any_variant
from nnapi_py.testing.generation.variants import Variant

_ROUNDS_ALONE, _ROUNDS_IN_GRAPH, _TRIES = 60, 3, 12


class Growth:
    """Adds operations to one draft. `inner` are those that a referenced model may hold."""

    def __init__(self, dice: Dice, bounds: Bounds, inner: Sequence[Variant]) -> None:
        self.draft = Draft(dice, android_rules=bounds.is_nnapi)
        self._dice, self._bounds, self._inner = dice, bounds, inner

    def start(self, variant: Variant) -> bool:
        """Add an operation on new operands, and return whether that worked."""
        is_control_flow = issubclass(variant.kind, ControlFlow)
        first = any_variant(self._dice, self._inner) if is_control_flow else variant
        drawn = draw(self._dice, Goal(first, self._bounds), _ROUNDS_ALONE)
        if drawn is None:
            return False
        if not is_control_flow:
            self.draft.add(drawn)
            return True
        # The results of some operation are arguments of a type that the inner ones can read.
        self.draft.pool += [
            self.draft.input(x) for x in drawn.outputs if x.type.shape and x.type.is_static
        ]
        return bool(self.draft.pool) and self._add_control_flow(variant)

    def extend(self, menu: Sequence[Variant]) -> None:
        """Add an operation that reads a tensor of the model, most often the newest."""
        dice, pool = self._dice, self.draft.pool
        for _ in range(_TRIES * bool(pool)):
            variant = any_variant(dice, menu)
            if issubclass(variant.kind, ControlFlow):
                if self._add_control_flow(variant):
                    return
                continue
            anchor = dice.pick(
                pool[-1], pool[-1], pool[-1], dice.choice(pool[-3:]), dice.choice(pool)
            )
            if self._add_reader(self.draft, menu, anchor):
                return

    def _add_reader(
        self,
        draft: Draft,
        menu: Sequence[Variant],
        anchor: DrawnOperand,
        *,
        keeps_type: bool = False,
    ) -> list[DrawnOperand]:
        fitting = [each for each in menu if each.can_read(anchor.type)]
        if not fitting:
            return []
        result = anchor.type if keeps_type else None
        goal = Goal(any_variant(self._dice, fitting), self._bounds, anchor, draft.pool, result)
        drawn = draw(self._dice, goal, _ROUNDS_IN_GRAPH)
        return draft.add(drawn) if drawn else []

    def _add_control_flow(self, variant: Variant) -> bool:
        dice, draft = self._dice, self.draft
        tensors = [draft.pool[-1], *dice.choices(draft.pool, k=dice.randint(0, 2))]
        try:
            with draft.undone_on_error():
                results = control_flow.BUILDERS[variant.kind](dice, draft, tensors, self._transform)
                require(all(is_bounded(each.array) for each in results), "it overflows")
        except Error:
            return False
        draft.pool += reversed(results)
        return True

    def _transform(self, draft: Draft, tensor: DrawnOperand) -> DrawnOperand:
        wanted, result = self._dice.randint(1, 3), tensor
        for _ in range(_TRIES * 2):
            if results := self._add_reader(draft, self._inner, result, keeps_type=True):
                result, wanted = results[0], wanted - 1
            if not wanted:
                break
        require(result is not tensor, "no operation keeps its type")
        return result
