"""Runs a model and its fitted form on the reference, and compares their outputs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nnapi_py.compiler.program import Program
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.samples import random_values
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.reference import ReferenceDevice
from nnapi_py.ir.spec import ModelSpec

# How far an output may be off, as a share of its largest magnitude or its quantised range.
EXACT_TOLERANCE = 1e-3
APPROXIMATE_TOLERANCE = 0.05


class Deviation(NamedTuple):
    """The `largest` difference in an output, which is this `share` of the output's magnitude.

    Of plain integers and truth values, the share is that of the elements which differ.
    """

    output: str
    largest: float
    share: float


def verify(
    original: ModelSpec,
    fitted: ModelSpec,
    inputs: Sequence[Array | None] | None,
    tolerance: float | None,
    *,
    is_exact: bool,
) -> list[Deviation]:
    """Return how far each output is off, or raise if one is past `tolerance` or its default.

    Without `inputs` the values are seeded ones, as they are for the other signatures.
    """
    found = list(_compare(original, fitted, inputs, ""))
    for name, signature in original.signatures.items():
        if signature.spec:
            own = fitted.find_signature(name).spec or fitted
            found += _compare(signature.spec, own, None, f" of signature {name!r}")
    if tolerance is None:
        tolerance = EXACT_TOLERANCE if is_exact else APPROXIMATE_TOLERANCE
    for output, largest, share in found:
        if not share <= tolerance:
            raise OpFailedError(
                f"the fitted model's {output} is off by {largest:.3g}, a share of {share:.3g};"
                f" expected a share of {tolerance:g} at most"
            )
    return found


def _compare(
    original: ModelSpec, fitted: ModelSpec, inputs: Sequence[Array | None] | None, place: str
) -> Iterator[Deviation]:
    count = len(original.inputs) - original.state_count
    given = list(map(random_values, original.types(original.inputs))) if inputs is None else inputs
    runs = 1 + bool(original.state_count)  # the second shows the state that the first left
    expected, actual = (_run(spec, given[:count], runs) for spec in (original, fitted))
    for position, (a, b) in enumerate(zip(expected, actual, strict=True)):
        operand = original.operands[original.outputs[position]]
        name = f"output {position}" + f" ({operand.name!r})" * bool(operand.name) + place
        yield Deviation(name, *_distance(a, b, operand.type))


def _run(spec: ModelSpec, inputs: Sequence[Array | None], runs: int) -> list[Array]:
    program, state = Program(spec, [ReferenceDevice()], Settings()), spec.initial_state()
    count = len(spec.outputs) - spec.state_count
    for _ in range(runs):
        pairs = zip(program.input_types, arrays := [*inputs, *state], strict=True)
        types = [None if x is None else declared.with_shape(x.shape) for declared, x in pairs]
        results = program.plan_for(types).run(arrays)
        state = results[count:]
    return results[:count]


@np.errstate(all="ignore")
def _distance(expected: Array, actual: Array, like: OperandType) -> tuple[float, float]:
    if expected.shape != actual.shape:
        return np.inf, np.inf
    a, b = (x.astype(np.result_type(x, np.float64)) for x in (expected, actual))
    differs = (expected != actual) & ~(np.isnan(a) & np.isnan(b))
    if not differs.any():
        return 0.0, 0.0
    largest = float(np.nan_to_num(np.abs(a - b)[differs], nan=np.inf, posinf=np.inf).max())
    if like.is_quantized:
        return largest, largest / 256**expected.itemsize
    if expected.dtype.kind in "iub":
        return largest, float(differs.mean())
    # The floor keeps an output that happens to be all but zero from making any difference large.
    return largest, largest / float(np.abs(a[np.isfinite(a)]).max(initial=0.01))
