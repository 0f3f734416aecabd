"""Gives a device one case, and says what it did wrong."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from nnapi_py.core.errors import Error
from nnapi_py.core.types import Array
from nnapi_py.testing.case import Case
from nnapi_py.testing.checking import contract
from nnapi_py.testing.checking.contract import Run, Trial
from nnapi_py.testing.checking.problems import Fault, Problem
from nnapi_py.testing.checking.worker import Worker
from nnapi_py.testing.expectation import Expectation, folded_away
from nnapi_py.testing.generation.results import is_bounded
from nnapi_py.testing.generation.values import free_operands

# How often two threads repeat a case: in a search, and to make sure of one.
FEW_RACES, MANY_RACES = 2, 200

_RUNS = ("", "in a second run, on other inputs, ", "with buffers aligned to an element only, ")


class Examiner:
    """With `exact`, integers have no tolerance."""

    def __init__(self, worker: Worker, *, exact: bool) -> None:
        self.worker, self._exact = worker, exact

    def expect(self, case: Case) -> Expectation:
        """Return the reference's results. It raises if the case is invalid."""
        return Expectation(case, exact=self._exact)

    def declined(self, case: Case) -> list[int] | Problem:
        """Return the indexes of the operations that the device declines."""
        return self.worker.call(contract.declined, case)

    def examine(self, first: Expectation, races: int = FEW_RACES) -> Problem | list[int]:
        """Return the problem, or else the declined operations, of which a pass has none."""
        if verdict := self.declined(first.case):
            return verdict
        second = self._reordered(first)
        runs = Run(first.case.inputs, first.outputs), Run(second.case.inputs, second.outputs)
        results = self.worker.call(contract.exercise, Trial(first.case, runs, first.judged, races))
        if isinstance(results, Problem):
            return results
        for expected, outputs, run in zip((first, second, first), results, _RUNS, strict=True):
            if (found := expected.complaint(outputs)) and not self._is_rounding(expected, outputs):
                return Problem(Fault.VALUES, run + found)
        return []

    def _is_rounding(self, expected: Expectation, outputs: Sequence[Array]) -> bool:
        """Run a graph again with its results as outputs, to see where its errors come from."""
        if len(expected.case.spec.operations) == 1:
            return False
        exposed = expected.case.exposed(hidden=folded_away(expected.case.spec))
        run = Run(exposed.inputs, [expected.values[number] for number in exposed.spec.outputs])
        results = self.worker.call(contract.exercise, Trial(exposed, (run, run), (), races=0))
        if isinstance(results, Problem):
            return False
        traced = expected.values | dict(zip(exposed.spec.outputs, results[0], strict=True))
        with suppress(Error):
            return expected.is_explained(outputs, traced)
        return False

    def _reordered(self, first: Expectation) -> Expectation:
        """The same case with the elements of its inputs in another order, if that is valid."""
        spec, free = first.case.spec, free_operands(first.case.spec)
        inputs = [
            np.roll(array, array.size // 2) if number in free and array is not None else array
            for number, array in zip(spec.inputs, first.case.inputs, strict=True)
        ]
        with suppress(Error):
            second = self.expect(Case(spec, inputs))
            if all(is_bounded(second.values[n]) for each in spec.operations for n in each.outputs):
                return second
        return first
