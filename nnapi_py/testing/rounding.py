"""Measures how far rounding alone can move a model's outputs.

A tolerance for one operation says nothing about a graph, in which FLOOR may follow a rounded sum,
nor about a sum whose terms cancel. So the reference runs again as a device might: it disturbs each
result by its tolerance before the next operation reads it, and each float input by a few roundings.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nnapi_py.core.errors import Error
from nnapi_py.core.types import Array, OperandType
from nnapi_py.formats.capture import Arrays
from nnapi_py.ir.spec import ModelSpec, Operation
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.ops.detection import DetectionPostprocessing
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reduction import TopkV2
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.testing.case import Case
from nnapi_py.testing.interpreter import compute, interpret, signature_of
from nnapi_py.testing.tolerance import distances, widened

# By what share an input is disturbed, to stand for the roundings inside an operation.
_FLOAT32_NOISE, _FLOAT16_NOISE = 2.0**-18, 2.0**-9
# The runs are a sample, so a device may be this many times further off than any of them.
_MARGIN = 2


class Rounding(NamedTuple):
    """What a device may do. `allowance` says how far off the result of one operation may be.

    A `relaxed` device may compute in float16, and an `exact` one breaks ties as the reference does.
    """

    allowance: Callable[[Array, OperandType], Array | float]
    relaxed: bool
    exact: bool


def spreads(
    case: Case, expected: Sequence[Array], rounding: Rounding, runs: int
) -> Iterator[list[Array]]:
    """Yield, after each disturbed run, how far each element of each output can be off so far."""
    found = [np.zeros(array.shape) for array in expected]
    for run in range(runs):
        disturbance = _Disturbance(run, rounding)
        try:
            values = interpret(*case, disturbance.compute)
        except Error:
            continue
        for position, (number, array) in enumerate(zip(case.spec.outputs, expected, strict=True)):
            apart = disturbance.reach(values[number], array, case.spec.operands[number].type)
            found[position] = np.maximum(found[position], apart)
        yield found


class _Disturbance:
    """Runs come in pairs with opposite noise, so that a value on an edge falls to both sides."""

    def __init__(self, run: int, rounding: Rounding) -> None:
        self._pair, self._sign = run // 2, 1 - 2 * (run % 2)
        self._random = np.random.default_rng(self._pair)
        self._rounding = rounding
        # The results that a device may have rounded otherwise, by their `id`.
        self._rounded: dict[int, Array] = {}
        # Those that follow from a rounded one.
        self._derived: dict[int, Array] = {}

    def reach(self, result: Array, expected: Array, declared: OperandType) -> Array | float:
        """Return how far this run says that a device's output may be off."""
        if result.shape != expected.shape:
            return np.inf
        apart: Array = _MARGIN * distances(result, expected)
        if declared.is_quantized and id(result) in self._derived:
            # The least change of an input can tip any element over to the next step.
            apart = np.maximum(apart, self._rounding.allowance(expected, declared))
        return apart

    def compute(self, spec: ModelSpec, operation: Operation, arrays: Arrays) -> list[Array]:
        """Return the results of an operation whose inputs are disturbed."""
        results = self._results(spec, operation, arrays)
        if any(id(array) in self._rounded or id(array) in self._derived for array in arrays):
            self._derived.update((id(result), result) for result in results)
        return results

    def _results(self, spec: ModelSpec, operation: Operation, arrays: Arrays) -> list[Array]:
        kind, types = operation.kind, spec.types(operation.inputs)
        slots = signature_of(spec, operation).inputs
        tensors = {i: x for i, x in enumerate(arrays) if x is not None and not slots[i].parameter}
        # NNAPI leaves open which of equal scores comes first.
        sorts = kind.sizes_depend_on_values or issubclass(kind, TopkV2 | DetectionPostprocessing)
        given = dict(enumerate(arrays))
        for position, array in tensors.items():
            is_rounded = id(array) in self._rounded
            if is_rounded or (sorts and position == 0 and not self._rounding.exact):
                given[position] = tensors[position] = self._within_allowance(array, types[position])
        results = compute(spec, operation, [*given.values()])

        outputs = spec.types(operation.outputs)
        if _only_moves(operation, [types[position] for position in tensors], outputs):
            return results
        if _rounds_inside(operation, results):
            shaken = {i: self._shaken(x) for i, x in tensors.items() if x.dtype.kind in "fc"}
            with suppress(Error):
                results = compute(spec, operation, [*(given | shaken).values()])
        for result, declared in zip(results, outputs, strict=True):
            if result.dtype.kind in "fc" or declared.is_quantized:
                self._rounded[id(result)] = result
        return results

    def _noise(self, like: Array) -> Array:
        """From -1 to 1. In the first pair all elements move one way, as on a biased device."""
        noise = self._random.uniform(-1, 1, like.shape) if self._pair else np.ones(like.shape)
        return np.asarray(self._sign * noise)

    @np.errstate(all="ignore")
    def _shaken(self, array: Array) -> Array:
        share = (
            _FLOAT16_NOISE
            if self._rounding.relaxed or array.dtype == np.float16
            else _FLOAT32_NOISE
        )
        return np.asarray(array + share * np.abs(widened(array)) * self._noise(array), array.dtype)

    @np.errstate(all="ignore")
    def _within_allowance(self, array: Array, declared: OperandType) -> Array:
        allowed = self._rounding.allowance(array, declared)
        if array.dtype.kind == "b":
            return array
        if array.dtype.kind in "iu":
            stored = np.iinfo(array.dtype)
            moved = array + np.round((allowed + 0.49) * self._noise(array))
            return np.asarray(np.clip(moved, stored.min, stored.max), array.dtype)
        return np.asarray(array + allowed * self._noise(array), array.dtype)


def _only_moves(
    operation: Operation, inputs: Sequence[OperandType], outputs: Sequence[OperandType]
) -> bool:
    quantizations = {each.quantization for each in (*inputs, *outputs) if each.is_quantized}
    return issubclass(operation.kind, Rearrangement | Reshaping) and len(quantizations) <= 1


def _rounds_inside(operation: Operation, results: Sequence[Array]) -> bool:
    """False for comparisons and steps such as FLOOR, which have to be right on their edges."""
    floats = [result for result in results if result.dtype.kind in "fc"]
    if issubclass(operation.kind, Elementwise):
        return any((result != np.round(result)).any() for result in floats)
    return bool(floats)
