"""Finds the operation at which a NaN or an infinity first appears."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.compiler.program import Program
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.testing.case import Case
from nnapi_py.testing.interpreter import Values, sources


class NonFinite(NamedTuple):
    """An operation that makes `value`, "NaN" or "infinity", from inputs that have none."""

    operation: int
    type: str
    value: str


def traced(case: Case, settings: Settings, devices: Sequence[Device] | None = None) -> Values:
    """Run a case with every result as an output, and return the value of each operand."""
    spec = case.exposed().spec
    results = Program(spec, devices, settings).plan_for(case.input_types).run(case.inputs)
    return sources(*case) | dict(zip(spec.outputs, results, strict=True))


def worst_value(arrays: Iterable[Array]) -> str | None:
    """Return "NaN" if an array holds one, or else "infinity" if an array holds that."""
    flawed = [x for x in arrays if x.dtype.kind in "fc" and not np.isfinite(x).all()]
    if not flawed:
        return None
    return "NaN" if any(np.isnan(x).any() for x in flawed) else "infinity"


def first_non_finite(spec: ModelSpec, read: Values, written: Values) -> NonFinite | None:
    """Return the first operation whose results, in `written`, are worse than what it `read`."""
    for index in run_order(spec):
        kind, inputs, outputs = spec.operations[index]
        if made := worst_value(written[number] for number in outputs):
            given = worst_value(read[number] for number in inputs if number in read)
            if given not in (made, "NaN"):
                return NonFinite(index, kind.name, made)
    return None
