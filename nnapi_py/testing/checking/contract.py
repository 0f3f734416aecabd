"""Runs a case on a device and checks all that it owes besides right values.

A device writes all of its outputs and nothing else, gives the same answer twice and from two
threads at once, and runs what it has said that it supports.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from nnapi_py.compiler.program import Program, supported_operations
from nnapi_py.core import shapes
from nnapi_py.core.limits import MAX_LOOP_TIMEOUT_NS
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device
from nnapi_py.devices.library import LibraryDevice
from nnapi_py.fit.audit import obstacles
from nnapi_py.formats.capture import Arrays
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.memory.guarded import GuardedBlock
from nnapi_py.passes.propagation import propagate
from nnapi_py.testing.case import Case
from nnapi_py.testing.checking.problems import Fault, Problem
from nnapi_py.testing.interpreter import parameter_inputs

# Runs a compiled model on a block's inputs, and returns its outputs.
_Execute: TypeAlias = Callable[[GuardedBlock], list[Array]]

# Each run finds other bytes in its outputs. The last makes a NaN of any float.
_FILLERS = (0x5A, 0xC3, 0xFF)
_MAX_RACE_SECONDS = 1.0
_SPARE = 256


class Run(NamedTuple):
    """The inputs of a run, and arrays with the shapes and dtypes that its outputs should have."""

    inputs: Arrays
    outputs: Sequence[Array]


class Trial(NamedTuple):
    """A case, two runs of it, and the positions of the outputs whose values are specified.

    Two threads repeat the runs `races` times.
    """

    case: Case
    runs: tuple[Run, Run]
    judged: Sequence[int]
    races: int


class BreachError(Exception):
    """A device has broken the contract. The argument is the Problem."""


def _breach(fault: Fault, message: str) -> BreachError:
    return BreachError(Problem(fault, message))


def declined(device: Device, settings: Settings, case: Case) -> list[int]:
    """Return the indexes of the operations that a device says it does not run."""
    spec = case.spec
    if isinstance(device, LibraryDevice):
        is_too_new = any(
            x.need(y).level > device.feature_level for x in spec.walk() for y in x.operations
        )
        if is_too_new or obstacles(spec):
            return list(range(len(spec.operations)))
        answers = [device.supported(spec)]
    else:
        # A device may still decline at the run, once it sees the values of the parameters.
        late = parameter_inputs(spec)
        models = [spec, case.with_constants(late).spec] if late else [spec]
        answers = [supported_operations(model, [device], settings) for model in models]
        answers.append(_accepted_if_folded(device, spec))
    return [index for index, verdicts in enumerate(zip(*answers, strict=True)) if not all(verdicts)]


def _accepted_if_folded(device: Device, spec: ModelSpec) -> list[bool]:
    """A model that the compiler folds away is no pass for a device that would decline it."""
    graph, verdicts = Graph.from_spec(spec), [True] * len(spec.operations)
    nodes = [*graph.nodes]
    propagate(graph)
    for node in () if graph.nodes else nodes:
        verdicts[node.index] = device.decline(node) is None
    return verdicts


def exercise(device: Device, settings: Settings, trial: Trial) -> list[list[Array]]:
    """Return the outputs that are to be judged: of the first run, the second, and the first again.

    The last has buffers that are aligned to no more than an element.
    """
    if isinstance(device, LibraryDevice):
        trial = _with_room(trial)
    execute, (first, second) = _prepare(device, settings, trial.case), trial.runs
    results = [_guarded(execute, run, _FILLERS[0]) for run in (first, second)]
    again = _guarded(execute, first, _FILLERS[1])
    for position in trial.judged:
        _require_written(position, results[0][position], again[position])
    if (changed := _first_change(trial, results[0], again)) is not None:
        raise _breach(Fault.UNREPEATABLE, f"output {changed} changes when a run is repeated")
    _race(execute, trial, results)
    return [*results, _guarded(execute, first, _FILLERS[2], skewed=True)]


def _with_room(trial: Trial) -> Trial:
    """An output whose size the model leaves open gets a larger buffer, as a program would give."""
    declared = trial.case.spec.interface.outputs

    def roomy(run: Run) -> Run:
        pairs = zip(declared, run.outputs, strict=True)
        outputs = [y if x.is_static else np.zeros(2 * y.size + _SPARE, y.dtype) for x, y in pairs]
        return Run(run.inputs, outputs)

    return trial._replace(runs=(roomy(trial.runs[0]), roomy(trial.runs[1])))


def _prepare(device: Device, settings: Settings, case: Case) -> _Execute:
    count = len(case.inputs)
    if isinstance(device, LibraryDevice):
        # The library gets the very calls of the C program, which our compiler would rewrite.
        compilation = device.prepare(case.spec)

        def in_library(block: GuardedBlock) -> list[Array]:
            reported = compilation.execute(block)
            outputs = cast("list[Array]", block.arrays[count:])
            return list(map(_as_reported, outputs, reported))

        return in_library

    plan = Program(case.spec, [device], replace(settings, op_device={})).plan_for(case.input_types)
    limits = RunLimits(loop_timeout_ns=MAX_LOOP_TIMEOUT_NS)

    def in_plan(block: GuardedBlock) -> list[Array]:
        pairs = zip(block.arrays[count:], plan.output_types, strict=True)
        outputs = [array if declared.is_static else None for array, declared in pairs]
        return plan.run(block.arrays[:count], outputs, limits)

    return in_plan


def _as_reported(output: Array, dims: shapes.Dims) -> Array:
    """The output in the shape that a library says it has. Android has [1] for no axes."""
    return output if dims in (output.shape, (1,) * (not output.ndim)) else np.resize(output, dims)


def _guarded(execute: _Execute, run: Run, filler: int, *, skewed: bool = False) -> list[Array]:
    """Run, and make sure that no byte has changed outside the outputs."""
    block, count = GuardedBlock([*run.inputs, *run.outputs], filler, skewed=skewed), len(run.inputs)
    for span in block.spans[count:]:
        block.memory[span] = filler
    before = block.memory.copy()
    results = execute(block)
    is_changed = block.memory != before
    for span in block.spans[count:]:
        is_changed[span] = False
    if is_changed.any():
        raise _stray(int(is_changed.argmax()), block.spans, count)
    return results


def _stray(offset: int, spans: Sequence[slice], count: int) -> BreachError:
    gaps = [max(span.start - offset, offset - span.stop + 1, 0) for span in spans]
    nearest = gaps.index(min(gaps))
    name = f"input {nearest}" if nearest < count else f"output {nearest - count}"
    if not gaps[nearest]:
        place = offset - spans[nearest].start
        return _breach(Fault.CHANGED_INPUT, f"it changes {name}, from byte {place} on")
    side = "before the start" if offset < spans[nearest].start else "past the end"
    return _breach(Fault.STRAY_WRITE, f"it writes {side} of {name}")


def _require_written(position: int, *runs: Array) -> None:
    if runs[0].shape != runs[1].shape or not runs[0].size:
        return
    is_left = np.ones(runs[0].size, bool)
    for array, filler in zip(runs, _FILLERS, strict=False):
        is_left &= (
            (np.frombuffer(array.tobytes(), np.uint8) == filler).reshape(array.size, -1).all(1)
        )
    if is_left.any():
        first = [int(i) for i in np.unravel_index(is_left.argmax(), runs[0].shape)]
        found = f"{is_left.sum()} of the {is_left.size} elements of output {position}"
        raise _breach(Fault.UNWRITTEN, f"it never writes {found}, the first at {first}")


def _first_change(trial: Trial, a: Sequence[Array], b: Sequence[Array]) -> int | None:
    return next((i for i in trial.judged if a[i].tobytes() != b[i].tobytes()), None)


def _race(execute: _Execute, trial: Trial, alone: Sequence[Sequence[Array]]) -> None:
    """The threads have different inputs, or sharing a buffer would do them no harm."""
    start = Barrier(2)

    def repeat(run: Run, expected: Sequence[Array]) -> None:
        start.wait()
        deadline = time.monotonic() + _MAX_RACE_SECONDS
        for _ in range(trial.races):
            changed = _first_change(trial, expected, _guarded(execute, run, _FILLERS[0]))
            if changed is not None:
                raise _breach(
                    Fault.THREADS, f"output {changed} changes when two threads run at once"
                )
            if time.monotonic() > deadline:
                break

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(repeat, trial.runs[1], alone[1])
        repeat(trial.runs[0], alone[0])
        other.result()
