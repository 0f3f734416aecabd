"""Decodes parameter operands into an operation's fields, and encodes fields as operands."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple, cast

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError, OpFailedError
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import ELEMENTS, Array, OperandType, OperandTypes
from nnapi_py.declare.dtypes import Typing
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import Form, Parameter, Slot, spread


def decode(
    kind: type[Op],
    slots: Sequence[Slot],
    values: Sequence[Array | None],
    computed: Iterable[str] = (),
) -> Op:
    """The operation whose parameters have these values. Those of its tensors are not read.

    The `computed` fields have no slot here, and stay empty.
    """
    fields: dict[str, Any] = dict.fromkeys(computed, ())
    groups: dict[tuple[str, type[Any]], list[Any]] = {}
    for position, (slot, value) in enumerate(zip(slots, values, strict=True)):
        if (parameter := slot.parameter) is None:
            continue
        if value is None and not slot.optional:
            raise OpFailedError(f"input {position} ({slot.role}) is omitted; expected a value")
        try:
            parsed = None if value is None else parameter.parse(value.tolist())
        except (ValueError, TypeError):
            found = f"input {position} ({slot.role}) is {np.array2string(np.asarray(value))}"
            raise OpFailedError(f"{found}{_choices(parameter)}") from None
        if parameter.only not in (None, parsed):
            found = f"input {position} ({slot.role}) is {parsed}"
            raise OpFailedError(f"{found}; expected {parameter.only} with this number of outputs")
        if parameter.group is None:
            fields[parameter.field] = parsed
        else:
            groups.setdefault((parameter.field, parameter.group), []).append(parsed)
    fields.update({field: group(*members) for (field, group), members in groups.items()})
    return kind(**fields)


def _choices(parameter: Parameter) -> str:
    if isinstance(parameter.parse, type) and issubclass(parameter.parse, Enum):
        return "; expected " + one_of(f"{item.value} ({item.name})" for item in parameter.parse)
    return ", which it cannot be"


class Literal(NamedTuple):
    """A constant operand for a parameter, or an omitted operand if it has no value."""

    role: str
    type: OperandType
    value: Array | None


class ParameterEncoding(NamedTuple):
    """An operand list: each input is a Literal or the index of one of the given tensors."""

    inputs: list[int | Literal]
    outputs: tuple[Slot, ...]
    typing: Typing


def encode(
    op: Op, inputs: Sequence[OperandType | None], outputs: OperandTypes | None = None
) -> ParameterEncoding:
    """Return the first operand list that encodes `op` on these tensors. None is an omitted one.

    If no typing fits the tensors, the nearest is used, so that `signature.match` can say why.
    """
    best = None
    for candidate in _candidates(op, inputs, outputs):
        if best is None or candidate[0] < best[0]:
            best = candidate
        if best[0] == 0:
            break
    if best is None:
        raise BadDataError(f"no operand list encodes {op} on {counted(len(inputs), 'tensor')}")

    _, slots, results, typing = best
    positions = iter(range(len(inputs)))
    encoded: list[int | Literal] = []
    for slot in slots:
        code = typing.code(slot)
        if slot.parameter is not None:
            encoded.append(_literal(slot, code, _field(op, slot.parameter)))
        elif inputs[position := next(positions)] is None:
            encoded.append(_literal(slot, code, None))
        else:
            encoded.append(position)
    return ParameterEncoding(encoded, results, typing)


def _candidates(
    op: Op, inputs: Sequence[OperandType | None], outputs: OperandTypes | None
) -> Iterator[tuple[int, tuple[Slot, ...], tuple[Slot, ...], Typing]]:
    """Yield each encoding: its count of mistyped tensors, its slots and its typing."""
    for form in op.forms:
        parameter_count = sum(slot.parameter is not None for slot in form.inputs)
        slots = spread(form.inputs, len(inputs) + parameter_count)
        results = form.outputs if outputs is None else spread(form.outputs, len(outputs))
        if slots is None or results is None or not _can_encode(form, op):
            continue
        tensor_slots = [*(slot for slot in slots if slot.parameter is None), *results]
        given = list(zip(tensor_slots, (*inputs, *(outputs or ())), strict=False))
        for typing in op.types:
            misfits = sum(
                operand is not None and typing.code(slot) not in (operand.code, None)
                for slot, operand in given
            )
            yield misfits, slots, results, typing


def _can_encode(form: Form, op: Op) -> bool:
    """Whether each field has a slot of its kind in `form`, or else has its default."""
    parameters = {slot.parameter.field: slot.parameter for slot in form.inputs if slot.parameter}
    for field in dataclasses.fields(cast("Any", op)):
        value, parameter = getattr(op, field.name), parameters.get(field.name)
        if parameter is None:
            fits = value == field.default
        elif parameter.only is not None:
            fits = value == parameter.only
        elif parameter.group is not None:
            fits = isinstance(value, parameter.group)
        else:
            fits = not isinstance(parameter.parse, type) or isinstance(value, int | float)
        if not fits:
            return False
    return True


def _field(op: Op, parameter: Parameter) -> Any:
    value = getattr(op, parameter.field)
    return getattr(value, parameter.member) if parameter.group else value


def _literal(slot: Slot, code: OperandCode | None, value: Any) -> Literal:
    code = OperandCode.TENSOR_INT32 if code is None else code
    element = ELEMENTS[code]
    if value is None:
        shape = None if element.is_tensor else ()
        return Literal(slot.role, OperandType(code, shape, float(element.is_quantized)), None)
    array = np.array(value, element.dtype)
    return Literal(slot.role, OperandType(code, array.shape), array)
