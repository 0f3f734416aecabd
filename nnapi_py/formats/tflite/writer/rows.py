"""Writes an operation by its row in the operator table."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from nnapi_py.core.codes import PaddingCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.declare.slots import N, S, T
from nnapi_py.formats.tflite.call import INDEX
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.rows import PADDINGS, Row
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.conversion import Cast

# Of two operators for one operation, the earlier is the usual one.
_BY_KIND = {row.kind: row for row in reversed(OPERATORS.values()) if row.kind}


def row_of(op: Op) -> Row:
    """Return the row of an operation, or of the one that it inherits its meaning from."""
    for kind in type(op).__mro__:
        if kind in _BY_KIND:
            return _BY_KIND[kind]
    raise BadDataError("LiteRT has no such operator")


def by_row(
    step: PendingStep, row: Row | None = None, spoken_for: Sequence[str] = (), **options: Any
) -> list[Operand]:
    """Append the operator of a row, by default the operation's own, with these further options.

    The fields that are `spoken_for` need no place in the row.
    """
    row = row or row_of(step.op)
    step.require_constant(*row.inputs)
    require_defaults(step.op, row, spoken_for)
    options = row_options(step.op, row) | options
    return step.emit(row.operator, _inputs(step, row), table=row.options.table, options=options)


def require_defaults(op: Any, row: Row, spoken_for: Sequence[str]) -> None:
    """Raise unless each field that the row has no place for has its default."""
    kind: Any = row.kind
    for field in fields(kind):
        has_place = field.name in (*row.inputs, *row.options.fields, *spoken_for)
        if not has_place and (value := getattr(op, field.name)) != field.default:
            role, shown = field.name.replace("_", " "), getattr(value, "name", value)
            raise BadDataError(f"its {role} is {shown}, which LiteRT's {row.operator} cannot say")


def row_options(op: Op, row: Row) -> dict[str, Any]:
    """Return the options that hold an operation's fields."""
    options: dict[str, Any] = {}
    for field, names in row.options.fields.items():
        value = getattr(op, field)
        if field == "padding":
            if not isinstance(value, PaddingCode):
                raise BadDataError(f"its padding is {value}; LiteRT's is SAME or VALID")
            value = PADDINGS.index(value)
        options |= {names: value} if isinstance(names, str) else zip(names, value, strict=True)
    return options


def _inputs(step: PendingStep, row: Row) -> Sequence[Operand | None]:
    if not row.inputs:
        return step.inputs
    roles = (slot.role for slot in row.tensor_slots)
    tensors = dict(zip(roles, step.inputs, strict=True))
    return [tensors[x] if x in tensors else parameter(step, row, x) for x in row.inputs]


def parameter(step: PendingStep, row: Row, field: str) -> Operand:
    """Return a field as a tensor: of int32, or as the tensors that share its type variable."""
    kind, variable = type(step.op), T if row.slot(field).type == S else row.slot(field).type
    slots = (*row.tensor_slots, *kind.forms[0].outputs)
    sharing = (
        x
        for slot, x in zip(slots, (*step.types, *step.outputs), strict=False)
        if slot.type == variable and variable in (T, N)
    )
    like = next(sharing, INDEX)
    if (computed := step.computed.get(field)) is None:
        return constant(np.asarray(getattr(step.op, field)).astype(like.dtype), like)
    return (
        computed if computed.type.dtype == like.dtype else step.apply(Cast(), computed, like=like)
    )
