"""Compares two devices on one model: each operation alone, and then the model whole."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnapi_py.compiler.program import Program
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.devices.registry import available_devices, find_device
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import OMITTED, ModelSpec
from nnapi_py.passes.propagation import propagate
from nnapi_py.testing.bisection import smallest_group
from nnapi_py.testing.case import Case
from nnapi_py.testing.expectation import unspecified
from nnapi_py.testing.interpreter import Values, interpret, signature_of
from nnapi_py.testing.non_finite import NonFinite, first_non_finite, traced
from nnapi_py.testing.rounding import Rounding, spreads
from nnapi_py.testing.tolerance import difference

# Shares of a tensor's greatest magnitude.
_FLOAT_SHARE, _FLOAT16_SHARE = 1e-4, 1e-2
_DISTURBED_RUNS = 6


class Criterion(NamedTuple):
    """Floats may differ by a `share` of a tensor's greatest magnitude, quantised by `steps`."""

    share: float | None
    steps: int

    def allowance(self, expected: Array, declared: OperandType) -> float:
        """Return the greatest difference from one operation's result that is still agreement."""
        if expected.dtype.kind not in "fc":
            return self.steps * declared.is_quantized
        usual = _FLOAT16_SHARE if expected.dtype == np.float16 else _FLOAT_SHARE
        share = usual if self.share is None else self.share
        return share * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))


class Gap(NamedTuple):
    """How far two devices are apart on one operand, and how far they may be."""

    operand: int
    difference: float
    allowed: float

    @property
    def is_too_wide(self) -> bool:
        """Whether the devices disagree."""
        return self.difference > self.allowed


@dataclass
class DeviceComparison:
    """The lists of two have an item for each device.

    `placements` name the device that ran each operation, and `alone` has the gaps of each
    operation's results. If only the whole model disagrees, `group` is its smallest part that does.
    """

    devices: Sequence[str]
    placements: list[list[str | None]]
    alone: dict[int, list[Gap]]
    whole: list[Gap]
    group: list[int]
    non_finite: list[NonFinite | None]

    @property
    def operations_run(self) -> list[int]:
        """How many operations each device ran itself."""
        return [x.count(name) for name, x in zip(self.devices, self.placements, strict=True)]

    @property
    def idle(self) -> str | None:
        """A device that left every operation to the reference, so that nothing was compared."""
        pairs = zip(self.devices, self.operations_run, strict=True)
        return next((name for name, count in pairs if name != REFERENCE and not count), None)

    @property
    def agree(self) -> bool:
        """Whether both devices ran something, and every gap is allowed."""
        gaps = (*self.whole, *(gap for each in self.alone.values() for gap in each))
        return not (self.idle or any(gap.is_too_wide for gap in gaps))


def device_pair(names: Sequence[str]) -> tuple[str, str]:
    """Return the two devices to compare: by default the reference, and the first other one."""
    others = [device.name for device in available_devices() if device.name != REFERENCE]
    pair = [REFERENCE, *(names or others[:1])][-2:]
    if len(names) > 2 or len(set(pair)) < 2:
        raise BadDataError(f"the devices are {', '.join(names or pair)}; expected two that differ")
    for name in set(pair) - {REFERENCE}:
        find_device(name)
    return pair[0], pair[1]


def compare(
    case: Case, devices: Sequence[str], criterion: Criterion, show: Callable[[str], None]
) -> DeviceComparison:
    """Compare two devices, each of which leaves what it declines to the reference."""
    spec = case.spec
    show(f"Running on {devices[0]}")
    values = traced(case, _preferring(devices[0]))
    apart, results = _taken_apart(case, values), []
    for name in devices:
        show(f"Running each operation on {name}")
        results.append(dict(zip(apart.spec.outputs, _run(apart, name)[0], strict=True)))
    show("Running the whole model")
    whole, placements = _compare_whole(case, devices, criterion)

    alone = {}
    for index in run_order(spec):
        operation = spec.operations[index]
        if operation.kind.is_pure and placements[0][index]:
            slots = signature_of(spec, operation).outputs
            alone[index] = [
                _gap(spec, number, results[0][number], results[1][number], criterion)
                for number, slot in zip(operation.outputs, slots, strict=True)
                if slot.role != "scratch"
            ]

    def disagree(operations: list[int]) -> bool:
        show(f"Trying a group of {len(operations)} operations")
        gaps, _ = _compare_whole(case.part(operations, values), devices, criterion)
        return any(gap.is_too_wide for gap in gaps)

    is_explained = any(gap.is_too_wide for each in alone.values() for gap in each)
    needs_bisection = not is_explained and any(gap.is_too_wide for gap in whole)
    group = smallest_group(run_order(spec), disagree) if needs_bisection else []
    non_finite = [first_non_finite(spec, values, each) for each in results]
    return DeviceComparison(devices, placements, alone, whole, group, non_finite)


def _preferring(name: str) -> Settings:
    """The device gets all that it accepts, however little, and the reference the rest."""
    return Settings(devices=[name], op_device={}, scheduler="manual")


def _run(case: Case, device: str) -> tuple[list[Array], Program]:
    program = Program(case.spec, None, _preferring(device))
    return program.plan_for(case.input_types).run(case.inputs), program


def _gap(spec: ModelSpec, number: int, a: Array, b: Array, criterion: Criterion) -> Gap:
    return Gap(number, difference(a, b), criterion.allowance(a, spec.operands[number].type))


def _compare_whole(
    case: Case, devices: Sequence[str], criterion: Criterion
) -> tuple[list[Gap], list[list[str | None]]]:
    """An output may also be as far off as the allowed differences before it can move it."""
    spec, ignored = case.spec, unspecified(case.spec)
    outputs, programs = zip(*(_run(case, name) for name in devices), strict=True)
    plain = [_gap(spec, n, a, b, criterion) for n, a, b in zip(spec.outputs, *outputs, strict=True)]
    gaps = plain = [
        gap._replace(allowed=np.inf) if gap.operand in ignored else gap for gap in plain
    ]
    if any(gap.is_too_wide for gap in gaps):
        values = interpret(*case)
        rounding = Rounding(criterion.allowance, relaxed=False, exact=not criterion.steps)
        for spread in spreads(case, [values[n] for n in spec.outputs], rounding, _DISTURBED_RUNS):
            gaps = [
                gap._replace(allowed=gap.allowed + float(more.max(initial=0)))
                for gap, more in zip(plain, spread, strict=True)
            ]
            if not any(gap.is_too_wide for gap in gaps):
                break
    placements = (program.placements(case.input_types) for program in programs)
    return gaps, [[placement.device for placement in each] for each in placements]


def _taken_apart(case: Case, values: Values) -> Case:
    """The same operations side by side: all results are outputs, and what they fed are inputs."""
    spec = case.spec
    written = case.exposed().spec.outputs
    graph = Graph.from_spec(spec, case.input_types)
    operands = graph.values()
    propagate(graph)
    constants = {value.index for value in operands if value.is_constant}

    apart = ModelSpec([*spec.operands], outputs=written, relaxed=spec.relaxed)
    stand_ins, inputs = {}, []
    for number in spec.inputs + written:
        declared, array = spec.operands[number].type, values.get(number)
        if array is None:
            stand_ins[number] = apart.add_operand(declared, OMITTED)
        elif number in constants:
            stand_ins[number] = apart.add_operand(declared.with_shape(array.shape), array)
        else:
            stand_ins[number] = apart.add_operand(declared.with_shape(array.shape))
            apart.inputs += (stand_ins[number],)
            inputs.append(array)
    apart.operations = [
        operation._replace(inputs=tuple(stand_ins.get(i, i) for i in operation.inputs))
        for operation in spec.operations
    ]
    return Case(apart, inputs)
