"""Puts a model together from operands that have no numbers yet, inferring shapes on the way."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare import signature
from nnapi_py.declare.parameters import Literal, encode
from nnapi_py.declare.resolution import Deferred
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand, Operation
from nnapi_py.ops import Op
from nnapi_py.ops.control_flow import ControlFlow

# A typed operation takes its tensors. Its class takes the whole operand list, which is the way
# for parameters that the model computes; there, a bool, an int or a float is a scalar operand.
Step: TypeAlias = Op | type[Op]
Argument: TypeAlias = Operand | bool | int | float | None

_SCALARS = {bool: OperandCode.BOOL, int: OperandCode.INT32, float: OperandCode.FLOAT32}


def constant(values: object, like: OperandType) -> Operand:
    """A constant that stores these numbers as they are, with the elements of `like`."""
    array = np.asarray(values, like.dtype)
    return Operand(like.with_shape(array.shape), array)


def integers(values: object) -> Operand:
    """A TENSOR_INT32 constant."""
    return constant(values, OperandType(OperandCode.TENSOR_INT32))


def value_of(operand: Operand) -> Array | None:
    """The elements, if the operand is a constant."""
    return operand.value if isinstance(operand.value, np.ndarray) else None


class Assembler:
    """An operand gets its number when it is first used, so one that never is stays out."""

    def __init__(self) -> None:
        self._spec = ModelSpec()
        self._numbers: dict[Operand, int] = {}

    def add(self, step: Step, arguments: Sequence[Argument], outputs: Sequence[Operand]) -> None:
        """Append an operation, and fill in its outputs' shapes where they follow already."""
        declared = [x.type.with_shape(None) for x in outputs]
        kind, inputs = _operand_list(step, arguments, declared)
        for output, result in zip(outputs, infer(kind, inputs, declared) or (), strict=False):
            output.type = result
        self._spec.operations.append(Operation(kind, self._number(inputs), self._number(outputs)))

    def finish(
        self, inputs: Sequence[Operand], outputs: Sequence[Operand], state_count: int = 0
    ) -> ModelSpec:
        """The model, with its data flow checked."""
        spec = self._spec
        spec.inputs, spec.outputs = self._number(inputs), self._number(outputs)
        spec.operands, spec.state_count = list(self._numbers), state_count
        run_order(spec)
        return spec

    def _number(self, operands: Sequence[Operand]) -> tuple[int, ...]:
        return tuple([self._numbers.setdefault(x, len(self._numbers)) for x in operands])


class Mistyped(BadDataError):
    """The operation has no form for operands of these types."""


def _operand_list(
    step: Step, arguments: Sequence[Argument], declared: Sequence[OperandType]
) -> tuple[type[Op], list[Operand]]:
    inputs = [_as_operand(x) for x in arguments]
    if not isinstance(step, Op):
        return step, inputs
    encoded = encode(step, [None if x.value is OMITTED else x.type for x in inputs], declared)
    return type(step), [
        _from_literal(item) if isinstance(item, Literal) else inputs[item]
        for item in encoded.inputs
    ]


def _as_operand(argument: Argument) -> Operand:
    if argument is None:
        return Operand(OperandType(OperandCode.TENSOR_FLOAT32, None), OMITTED)
    if isinstance(argument, Operand):
        return argument
    return constant(argument, OperandType(_SCALARS[type(argument)]))


def _from_literal(literal: Literal) -> Operand:
    return Operand(literal.type, OMITTED if literal.value is None else literal.value)


def infer(
    kind: type[Op],
    inputs: Sequence[Operand],
    declared: Sequence[OperandType],
    *,
    android_rules: bool = False,
) -> list[OperandType] | None:
    """The types of an operation's results, or None if they have to wait for the run."""
    try:
        matched = signature.match(kind, [x.type for x in inputs], declared)
    except BadDataError as error:
        raise Mistyped(str(error)) from None
    known = (
        x.value is not None or (x.type.is_static and slot.parameter is None)
        for slot, x in zip(matched.inputs, inputs, strict=True)
    )
    if issubclass(kind, ControlFlow) or not all(known):
        return None
    deferred = Deferred(kind=kind, signature=matched, android_rules=android_rules)
    types = [None if x.value is OMITTED else x.type for x in inputs]
    return deferred.resolve(types, [value_of(x) for x in inputs], declared)[1]
