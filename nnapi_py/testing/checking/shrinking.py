"""Shrinks a failing case to the fewest operations and the smallest tensors that still fail."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from nnapi_py.core.errors import Error
from nnapi_py.core.levels import LATEST
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.testing.bisection import smallest_group
from nnapi_py.testing.case import Case
from nnapi_py.testing.checking.edits import edited, edits
from nnapi_py.testing.checking.examiner import FEW_RACES, MANY_RACES, Examiner
from nnapi_py.testing.checking.problems import Fault, Problem
from nnapi_py.testing.expectation import Expectation, unspecified
from nnapi_py.testing.interpreter import parameter_inputs, slots_read

_SIMPLIFYING_SECONDS = 20


class Shrinker:
    """Holds the smallest failing case so far, and its problem."""

    def __init__(self, examiner: Examiner, expected: Expectation, problem: Problem) -> None:
        self.expected, self.problem, self._examiner = expected, problem, examiner
        self._level, self._flaws = _level(self.case.spec), _flaws(expected)

    @property
    def case(self) -> Case:
        """The smallest failing case so far."""
        return self.expected.case

    def drop_operations(self) -> None:
        """Keep the fewest operations, from inside an IF or a WHILE if the problem is there."""
        while True:
            whole = self.expected
            smallest_group(run_order(whole.case.spec), partial(self._adopts_part, whole))
            if not any(map(self._adopts, _referenced(self.expected))):
                return

    def simplify(self) -> None:
        """Make the tensors and the parameters as small as they get in some seconds."""
        deadline = time.monotonic() + _SIMPLIFYING_SECONDS
        for tidy in (_with_constant_parameters, _without_extras):
            self._adopts(tidy(self.case))
        # A pass goes on from where an edit worked, since those before it will mostly fail again.
        start, has_changed = 0, False
        while time.monotonic() < deadline:
            for place, edit in islice(enumerate(edits(self.case)), start, None):
                if time.monotonic() > deadline or self._tries(partial(edited, self.case, edit)):
                    start, has_changed = place, True
                    break
            else:
                if not has_changed:
                    return
                start, has_changed = 0, False

    def _adopts_part(self, whole: Expectation, operations: list[int]) -> bool:
        return self._adopts(whole.case.part(operations, whole.values))

    def _adopts(self, case: Case) -> bool:
        return self._tries(lambda: case)

    def _tries(self, make: Callable[[], Case]) -> bool:
        """Adopt a case if it is as valid as the first one, and fails in the same way."""
        try:
            expected = self._examiner.expect(make())
            if _level(expected.case.spec) > self._level or _flaws(expected) - self._flaws:
                return False
        except Error:
            return False
        races = MANY_RACES if self.problem.fault is Fault.THREADS else FEW_RACES
        with self._examiner.worker.impatient():
            verdict = self._examiner.examine(expected, races)
        if isinstance(verdict, Problem) and verdict.fault.is_like(self.problem.fault):
            self.expected, self.problem = expected, verdict
            return True
        return False


def _level(spec: ModelSpec) -> int:
    """A device declines what is too new for it, but what is beyond NNAPI has no C program."""
    return max(LATEST, *(spec.need(operation).level for operation in spec.operations))


def _flaws(expected: Expectation) -> set[str]:
    """What the C API refuses or leaves undefined, which shrinking must not bring in."""
    spec = expected.case.spec
    tensors = [x for n, x in expected.values.items() if spec.operands[n].type.is_tensor]
    found = {
        "no input": not spec.inputs,
        "empty input": any(x is not None and not x.size for x in expected.case.inputs),
        "empty": any(not x.size for x in tensors),
        "rank 0": any(not x.ndim for x in tensors),
        "not finite": any(not np.isfinite(x).all() for x in tensors),
    }
    return {flaw for flaw, is_there in found.items() if is_there}


def _referenced(expected: Expectation) -> Iterator[Case]:
    """Each model that an IF or a WHILE refers to, on the operation's own arguments."""
    spec = expected.case.spec
    for operation in spec.operations:
        for model in (spec.operands[number].value for number in operation.inputs):
            if isinstance(model, ModelSpec):
                arguments = operation.inputs[-len(model.inputs) :]
                yield Case(model, [expected.values[number] for number in arguments])


def _with_constant_parameters(case: Case) -> Case:
    return case.with_constants(parameter_inputs(case.spec))


def _without_extras(case: Case) -> Case:
    extras = slots_read(case.spec).keys() | unspecified(case.spec)
    outputs = tuple(number for number in case.spec.outputs if number not in extras)
    return Case(
        replace(case.spec, outputs=outputs or case.spec.outputs, relaxed=False), case.inputs
    )
