"""Finds what Android's C API would refuse in a model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.derived_types import android_type, sample_type
from nnapi_py.core.errors import Error
from nnapi_py.core.levels import BEYOND_NNAPI, LATEST
from nnapi_py.core.types import ELEMENTS
from nnapi_py.declare import signature
from nnapi_py.declare.signature import Need
from nnapi_py.ir.builder import resolve, value_of
from nnapi_py.ir.order import operation_label, run_order, writers
from nnapi_py.ir.spec import ModelSpec, Operand, Operation
from nnapi_py.ops import Op
from nnapi_py.ops.control_flow import ControlFlow


def obstacles(spec: ModelSpec) -> list[str]:
    """Return a message for each kind of operation or interface that the C API would refuse."""
    found: defaultdict[object, list[str]] = defaultdict(list)
    for model in spec.walk():
        place = "" if model is spec else "in a referenced model, "
        for kind, complaint in _of_operations(model):
            found[kind].append(place + complaint)
        for complaint in _of_interface(model):
            found[None].append(place + complaint)
    return [first + f" (and {len(more)} more)" * bool(more) for first, *more in found.values()]


def lowest_level(spec: ModelSpec) -> tuple[int, str | None]:
    """Return the feature level that the operations within NNAPI need, and the reason for it."""
    level, reason = 1, None
    for model in spec.walk():
        for index, operation in enumerate(model.operations):
            if level < (found := declared_need(model, operation)).level <= LATEST:
                label = operation_label(operation.kind.name, index)
                level, reason = found.level, f"{label}: {found.reason}"
    return level, reason


def declared_need(spec: ModelSpec, operation: Operation) -> Need:
    """Return the feature level that an operation needs, as its operands are declared."""
    given, declared = (list(map(android_type, spec.types(side))) for side in operation[1:])
    return signature.need(operation.kind, given, declared)


def _of_operations(model: ModelSpec) -> Iterator[tuple[type[Op], str]]:
    operands = [replace(operand) for operand in model.operands]
    for index in model.inputs:
        operands[index].type = sample_type(operands[index].type)
    for number in run_order(model):
        kind, reads, writes = model.operations[number]
        # Referenced models are held to what is declared, not to the sample sizes.
        source = model.operands if issubclass(kind, ControlFlow) else operands
        inputs, outputs = [source[i] for i in reads], [operands[i] for i in writes]
        results = None
        with suppress(Error):  # the sample sizes need not suit the model
            _, results = resolve(kind, inputs, [x.type for x in outputs]) or (None, None)
        for output, result in zip(outputs, results or (), strict=False):
            output.type = result
        # A model that came through the C API may be a reproduction of a failing run.
        is_checked = results is not None and not model.android_rules
        level, complaint = android_level(kind, inputs, outputs, at_the_run=is_checked)
        if level == BEYOND_NNAPI:
            yield kind, f"{operation_label(kind.name, number)}: {complaint}"


def android_level(
    kind: type[Op],
    inputs: Sequence[Operand],
    outputs: Sequence[Operand],
    *,
    at_the_run: bool = True,
) -> Need:
    """Return the level at which Android adds an operation and, `at_the_run`, computes it."""
    if kind.code is None or kind.code >= OperationCode.CAST_EX:
        return Need(BEYOND_NNAPI, "NNAPI has no such operation")
    has_rank_0 = any(x.type != android_type(x.type) for x in inputs)
    inputs = [replace(x, type=android_type(x.type)) for x in inputs]
    given, declared = [x.type for x in inputs], [android_type(x.type) for x in outputs]
    if (need := signature.need(kind, given, declared)).level == BEYOND_NNAPI:
        return need
    for operand in (*given, *declared):
        if ELEMENTS[operand.code].level == BEYOND_NNAPI or operand.extension:
            return Need(BEYOND_NNAPI, f"an operand is {operand}, a type that NNAPI lacks")
    if any(value_of(x) is not None and 0 in (x.type.shape or ()) for x in inputs):
        return Need(BEYOND_NNAPI, "it has a constant with no elements")
    try:
        if at_the_run:
            resolve(kind, inputs, declared, android_rules=True)
    except Error as error:
        return Need(BEYOND_NNAPI, str(error) + ", as NNAPI has no tensors of rank 0" * has_rank_0)
    return need


def _of_interface(model: ModelSpec) -> Iterator[str]:
    if not model.inputs:
        yield "there is no input; NNAPI needs one"
    unclaimed = set(writers(model))
    for position, index in enumerate(model.outputs):
        if index not in unclaimed:
            yield f"output {position} is an input, a constant or another output as well"
        unclaimed.discard(index)
