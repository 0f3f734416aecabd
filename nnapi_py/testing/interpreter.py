"""Runs a model on the reference kernels, with no compiler, and keeps every operand's value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias, cast

import numpy as np

from nnapi_py.compiler.program import Program
from nnapi_py.core.errors import Error
from nnapi_py.core.limits import MAX_LOOP_TIMEOUT_NS
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare import signature
from nnapi_py.declare.resolution import Deferred
from nnapi_py.declare.slots import Slot
from nnapi_py.devices.reference import ReferenceDevice
from nnapi_py.formats.capture import Arrays
from nnapi_py.ir.order import operation_label, run_order
from nnapi_py.ir.spec import ModelSpec, Operation
from nnapi_py.kernels import TypedArray, has_kernel
from nnapi_py.kernels.evaluation import Evaluator
from nnapi_py.ops.control_flow import If, While
from nnapi_py.testing.case import Case

# The array of each operand, by number. Omitted operands and referenced models have none.
Values: TypeAlias = dict[int, Array]
# Computes the results of one operation of a model from its inputs.
Compute: TypeAlias = Callable[[ModelSpec, Operation, Arrays], list[Array]]


def signature_of(spec: ModelSpec, operation: Operation) -> signature.Signature:
    """Return the slots of an operation's operands."""
    kind, inputs, outputs = operation
    return signature.match(kind, spec.types(inputs), spec.types(outputs))


def slots_read(spec: ModelSpec) -> dict[int, Slot]:
    """Return a slot of each operand that some operation reads."""
    return {
        number: slot
        for operation in spec.operations
        for number, slot in zip(operation.inputs, signature_of(spec, operation).inputs, strict=True)
    }


def parameter_inputs(spec: ModelSpec) -> list[int]:
    """Return the model inputs that are parameters of operations."""
    slots = slots_read(spec)
    return [number for number in spec.inputs if number in slots and slots[number].parameter]


@np.errstate(all="ignore")
def compute(spec: ModelSpec, operation: Operation, arrays: Arrays) -> list[Array]:
    """Return the reference's results of an operation other than IF and WHILE."""
    if not has_kernel(operation.kind):
        return _compute_parts(spec, operation, arrays)
    deferred = Deferred(
        kind=operation.kind,
        signature=signature_of(spec, operation),
        android_rules=spec.android_rules,
    )
    operands = [
        None if array is None else TypedArray(array, _actual(declared, array))
        for declared, array in zip(spec.types(operation.inputs), arrays, strict=True)
    ]
    return Evaluator(deferred, spec.types(operation.outputs))(operands)


def _actual(declared: OperandType, array: Array) -> OperandType:
    return declared if declared.is_packed else declared.with_shape(array.shape)


def _compute_parts(spec: ModelSpec, operation: Operation, arrays: Arrays) -> list[Array]:
    """An operation with no kernel is defined by its decomposition, which the compiler applies."""
    values = {n: x for n, x in zip(operation.inputs, arrays, strict=True) if x is not None}
    whole = Case(replace(spec, operations=[operation], outputs=()), ())
    alone = whole.part([0], values)
    program = Program(alone.spec, [ReferenceDevice()], Settings(op_device={}))
    return program.plan.run(alone.inputs)


def sources(spec: ModelSpec, inputs: Arrays) -> Values:
    """Return the values of a model's constants and inputs."""
    constants = enumerate(operand.value for operand in spec.operands)
    pairs = (*constants, *zip(spec.inputs, inputs, strict=True))
    return {number: value for number, value in pairs if isinstance(value, np.ndarray)}


def interpret(spec: ModelSpec, inputs: Arrays, compute: Compute = compute) -> Values:
    """Return the value of each operand in a run on `inputs`."""
    values = sources(spec, inputs)
    for index in run_order(spec):
        operation = spec.operations[index]
        arrays = [values.get(number) for number in operation.inputs]
        try:
            results = evaluate(spec, operation, arrays, compute)
        except Error as error:
            raise error.within(operation_label(operation.kind.name, index)) from None
        values.update(zip(operation.outputs, results, strict=True))
    return values


def evaluate(
    spec: ModelSpec, operation: Operation, arrays: Arrays, compute: Compute = compute
) -> list[Array]:
    """Return the results of any operation, IF and WHILE included."""

    def call(position: int, arguments: Sequence[Array | None]) -> list[Array]:
        model = cast("ModelSpec", spec.operands[operation.inputs[position]].value)
        values = interpret(model, arguments, compute)
        return [values[number] for number in model.outputs]

    if operation.kind is If:
        return call(1 if np.all(arrays[0]) else 2, arrays[3:])
    if operation.kind is While:
        state = cast("list[Array]", [*arrays[2:]])
        limits = RunLimits(loop_timeout_ns=MAX_LOOP_TIMEOUT_NS).in_loop()
        while call(0, state)[0].all():
            limits.check()
            carried = call(1, state)
            state[: len(carried)] = carried
        return state[: len(operation.outputs)]
    return compute(spec, operation, arrays)
