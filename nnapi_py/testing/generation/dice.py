"""The source of the generator's random choices."""

from __future__ import annotations

from functools import cached_property
from random import Random
from typing import TypeVar

import numpy as np

_Choice = TypeVar("_Choice")


class Dice(Random):
    """A seeded `Random` with the generator's usual draws."""

    def pick(self, *choices: _Choice) -> _Choice:
        """Return one of `choices`. One that is repeated is likelier."""
        return self.choice(choices)

    def chance(self, probability: float) -> bool:
        """Return True with this probability."""
        return self.random() < probability

    def divisor(self, number: int, most: int = 256) -> int:
        """Return a divisor of `number`, and seldom 1 or itself if there is another."""
        found = [n for n in range(2, min(number, most) + 1) if number % n == 0]
        if found[1:] and found[-1] == number and self.chance(0.7):
            found.pop()
        return self.choice(found) if found and self.chance(0.9) else 1

    @cached_property
    def arrays(self) -> np.random.Generator:
        """The source of whole arrays."""
        return np.random.default_rng(self.getrandbits(64))
