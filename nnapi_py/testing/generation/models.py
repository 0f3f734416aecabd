"""Generates whole cases: operations alone, and graphs of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import LATEST
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.testing.case import Case
from nnapi_py.testing.generation.dice import Dice
from nnapi_py.testing.generation.draft import Draft
from nnapi_py.testing.generation.goal import Bounds
from nnapi_py.testing.generation.growth import Growth
from nnapi_py.testing.generation.themes import LIGHT_LAYERS, any_variant, theme
from nnapi_py.testing.generation.variants import Variant, variants

_TRIES = 12
# The sizes of models, as shares of the number of elements that the generator is given.
_SIZES = (*(1 / 200, 1 / 50, 1 / 25, 1 / 10, 1 / 10, 1 / 4, 1 / 4, 1) * 3, 1, 1, 5)
_FIRST_WITH_UNKNOWN_SHAPES = 3


class Generator:
    """Makes the same cases from the same seed.

    `level` is a feature level, or BEYOND_NNAPI for all that this package runs. `menu` narrows the
    operations and types. Most tensors have far fewer than `elements` elements, and a few have more.

    >>> spec, inputs = Generator(seed=7).case(0)
    """

    def __init__(
        self,
        seed: int = 0,
        level: int = LATEST,
        menu: Sequence[Variant] | None = None,
        elements: int = 20_000,
    ) -> None:
        self._seed, self._level, self._elements = seed, level, elements
        self._menu = variants(level) if menu is None else list(menu)
        plain = [each for each in self._menu if not issubclass(each.kind, ControlFlow)]
        self._plain = plain or variants(level, LIGHT_LAYERS)
        self._round = [each for each in self._menu for _ in range(each.weight)]
        Dice(seed).shuffle(self._round)

    def case(self, index: int) -> Case:
        """Return case number `index`. Every third is a graph; the others go round the menu."""
        turn, phase = divmod(index, 3)
        for attempt in range(_TRIES):
            dice = Dice(f"{self._seed} {index} {attempt}")
            if phase == 2:
                case = self._graph(dice)
            else:
                place = (2 * turn + phase + attempt) % len(self._round)
                case = self._alone(dice, self._round[place])
            if case is not None:
                return case
        raise BadDataError("no valid model can be made of these operations")

    def sample(self, variant: Variant, index: int = 0) -> Case | None:
        """Return a case of one variant, or None if its declaration refuses all that is proposed."""
        codes = " ".join(code.name for code in variant.typing.codes.values())
        return self._alone(Dice(f"{self._seed} {variant.kind.name} {codes} {index}"), variant)

    def _alone(self, dice: Dice, variant: Variant) -> Case | None:
        for _ in range(_TRIES if issubclass(variant.kind, ControlFlow) else 1):
            growth = self._growth(dice, self._plain, 0.2)
            if growth.start(variant):
                return self._finish(dice, growth.draft)
        return None

    def _graph(self, dice: Dice) -> Case | None:
        names = theme(dice, sorted({each.kind.name for each in self._menu}))
        menu = [each for each in self._menu if each.kind.name in names] or self._menu
        inner = [each for each in self._plain if each.kind.name in names] or self._plain
        growth = self._growth(dice, inner, dice.pick(0.1, 0.9))
        if not growth.start(any_variant(dice, menu)):
            return None
        for _ in range(dice.pick(1, 1, 2, 3, 4, 5, dice.randint(6, 12))):
            growth.extend(menu)
        return self._finish(dice, growth.draft)

    def _growth(self, dice: Dice, menu: Sequence[Variant], usual_share: float) -> Growth:
        most = max(int(self._elements * dice.choice(_SIZES)), 32)
        return Growth(dice, Bounds(self._level, most, usual_share), menu)

    def _finish(self, dice: Dice, draft: Draft) -> Case:
        """Now and then, leave out results' shapes, relax the precision or shuffle the list."""
        spec, inputs = draft.finish()
        if self._level >= _FIRST_WITH_UNKNOWN_SHAPES and len(list(spec.walk())) == 1:
            if dice.chance(0.05):
                for number in (n for each in spec.operations for n in each.outputs):
                    declared = spec.operands[number].type
                    unknown = declared.shape and (None,) * len(declared.shape)
                    spec.operands[number].type = declared.with_shape(unknown)
            spec = replace(spec, relaxed=dice.chance(0.03))
        if dice.chance(0.1):
            dice.shuffle(spec.operations)
        return Case(spec, inputs)
