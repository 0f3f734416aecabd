"""What the reference gives for a case, and the judgement of a device's outputs against that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from nnapi_py.core.types import Array, OperandType
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.activation import Clamp
from nnapi_py.ops.padding import Pad, PadV2
from nnapi_py.testing.case import Case
from nnapi_py.testing.interpreter import Values, interpret, signature_of
from nnapi_py.testing.rounding import Rounding, spreads
from nnapi_py.testing.tolerance import Tolerance, complaint, tolerance_for

_DISTURBED_RUNS = 32


def unspecified(spec: ModelSpec) -> set[int]:
    """Return the results that may hold anything: scratch, random draws and what follows of them."""
    found: set[int] = set()
    for operation in (spec.operations[index] for index in run_order(spec)):
        is_open = not operation.kind.is_pure or not found.isdisjoint(operation.inputs)
        slots = signature_of(spec, operation).outputs
        pairs = zip(operation.outputs, slots, strict=True)
        found.update(number for number, slot in pairs if is_open or slot.role == "scratch")
    return found


def folded_away(spec: ModelSpec) -> dict[int, int]:
    """Return the results that folding a clamp or a pad removes, each with its writer's index.

    To make one an output would stop the folding, and so change how a device rounds.
    """
    operations = spec.operations
    writers = {each.outputs[0]: i for i, each in enumerate(operations) if len(each.outputs) == 1}
    uses = spec.use_counts()
    return {
        link: writers[link]
        for reader in operations
        for link in reader.inputs[:1]
        if link in writers and uses[link] == 1
        if issubclass(reader.kind, Clamp) or issubclass(operations[writers[link]].kind, Pad | PadV2)
    }


class Expectation:
    """Runs the reference on a case. With `exact`, integers have no tolerance."""

    def __init__(self, case: Case, *, exact: bool = False) -> None:
        self.case, self._exact = case, exact
        self.values = interpret(*case)
        self.outputs = [self.values[number] for number in case.spec.outputs]

    @cached_property
    def judged(self) -> list[int]:
        """The positions of the outputs that have to match."""
        ignored = unspecified(self.case.spec)
        return [i for i, number in enumerate(self.case.spec.outputs) if number not in ignored]

    def complaint(self, actual: Sequence[Array]) -> str | None:
        """Return how a device's outputs are off by more than rounding explains, if they are."""
        found = self._complaint(actual, self.outputs)
        if found is not None:
            for spread in self._spreads():
                if (found := self._complaint(actual, self.outputs, spread)) is None:
                    break
        return found

    def is_explained(self, actual: Sequence[Array], traced: Values) -> bool:
        """Return whether a device's own intermediate results, `traced`, lead to its outputs.

        They do if each operation, with those folded into it, is right on what the device gave it.
        That proves that the outputs are off by rounding alone; the disturbed runs are a sample.
        """
        spec = self.case.spec
        if self._complaint(actual, [traced[number] for number in spec.outputs]):
            return False
        whole = Case(replace(spec, relaxed=self._is_relaxed), self.case.inputs)
        hidden = folded_away(spec)
        for index, operation in enumerate(spec.operations):
            if hidden.keys().isdisjoint(operation.outputs):
                group = [index]
                for member in group:
                    group += (hidden[n] for n in spec.operations[member].inputs if n in hidden)
                alone = Expectation(whole.part(group, traced), exact=self._exact)
                if alone.complaint([traced[number] for number in operation.outputs]):
                    return False
        return True

    def tolerances(self) -> list[Tolerance]:
        """Return one tolerance for each whole output, for a program that has no reference."""
        found = [Tolerance(np.inf, 0)] * len(self.outputs)
        for spread in self._spreads():
            for i in self.judged:
                absolute, relative = self._tolerance(self.outputs[i])
                found[i] = Tolerance(absolute + float(spread[i].max(initial=0)), relative)
        return found

    @cached_property
    def _is_relaxed(self) -> bool:
        """The CTS gives float32 the tolerance of float16 in any model that has that type."""
        operands = (operand for model in self.case.spec.walk() for operand in model.operands)
        return self.case.spec.relaxed or any(x.type.dtype == np.float16 for x in operands)

    def _tolerance(self, array: Array) -> Tolerance:
        return tolerance_for(array.dtype, relaxed=self._is_relaxed, exact=self._exact)

    def _spreads(self) -> Iterator[list[Array]]:
        def allowance(array: Array, _: OperandType) -> Array:
            return self._tolerance(array).allowance(array)

        rounding = Rounding(allowance, self._is_relaxed, self._exact)
        return spreads(self.case, self.outputs, rounding, _DISTURBED_RUNS)

    def _complaint(
        self, actual: Sequence[Array], expected: Sequence[Array], spread: Sequence[Array] = ()
    ) -> str | None:
        for position in self.judged:
            got, want = actual[position], expected[position]
            more = spread[position] if spread else np.zeros(())
            if got.shape == want.shape and got.tobytes() == want.tobytes():
                continue
            if got.shape != want.shape and more.size and np.isinf(more).all():
                continue  # rounding decides how many results there are
            if found := complaint(got, want, self._tolerance(want).allowance(want) + more):
                return f"output {position} {found}"
        return None
