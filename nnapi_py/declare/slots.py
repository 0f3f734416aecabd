"""Slots and forms: how an operation declares its operand lists."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

from nnapi_py.core.codes import FuseCode, Layout, OperandCode
from nnapi_py.core.types import ELEMENTS

UP_TO_4D = range(5)

# A slot has a fixed code, or names a variable to which each Typing gives one.
SlotType: TypeAlias = OperandCode | str
T = "T"  # the operation's main type
W = "W"  # its weights; by default T
B = "B"  # its bias; by default TENSOR_INT32 beside a quantised T, else T
S = "S"  # its real scalars; by default FLOAT16 beside TENSOR_FLOAT16, else FLOAT32
R = "R"  # its result; by default T
N = "N"  # its indexes and sizes, where TFLite allows int64; by default TENSOR_INT32
ANY = "any"  # Android does not check the type


@dataclass(frozen=True)
class Parameter:
    """How an operand's value becomes a field of the operation.

    `parse` is the field's own type, such as `int` or an enum. With a `group`, the field is that
    named tuple and this operand is one of its members. A form that suits one value of the field,
    because that value decides its outputs, names it as `only`.
    """

    field: str
    parse: Callable[[Any], Any]
    group: type[Any] | None = None
    member: str = ""
    only: object = None


@dataclass(frozen=True)
class Slot:
    """One position in an operand list.

    `ranks` are those that `addOperation` accepts, `optional` lets the operand be omitted, and
    `many` repeats the slot for as many operands as the others leave, one at least.
    """

    role: str
    type: SlotType
    ranks: Collection[int] | None = None
    optional: bool = False
    many: bool = False
    parameter: Parameter | None = None

    @property
    def is_scalar(self) -> bool:
        """Whether it holds a scalar operand, and not a tensor."""
        return self.type == S or (isinstance(self.type, Enum) and not ELEMENTS[self.type].is_tensor)


def tensor(
    role: str,
    type: SlotType = T,
    *,
    ranks: Collection[int] | None = None,
    optional: bool = False,
    many: bool = False,
) -> Slot:
    """A tensor input or output, which the kernel reads or writes."""
    return Slot(role, type, ranks, optional, many)


def scalar(
    field: str, type: SlotType = OperandCode.INT32, parse: Callable[[Any], Any] = int
) -> Slot:
    """A scalar operand that becomes the field of this name."""
    return Slot(field.replace("_", " "), type, parameter=Parameter(field, parse))


def real(field: str, type: SlotType = S) -> Slot:
    """A floating-point scalar parameter."""
    return scalar(field, type, float)


def flag(field: str) -> Slot:
    """A BOOL parameter."""
    return scalar(field, OperandCode.BOOL, bool)


def nested_tuple(value: Any) -> Any:
    """Lists within lists as tuples, which a frozen operation can hold."""
    return tuple(map(nested_tuple, value)) if isinstance(value, list) else value


def vector(
    field: str,
    type: SlotType = OperandCode.TENSOR_INT32,
    parse: Callable[[Any], Any] = nested_tuple,
    *,
    ranks: Collection[int] | None = None,
    optional: bool = False,
) -> Slot:
    """A tensor operand, such as a list of axes, that becomes a field. Omitted, it is None."""
    return Slot(field.replace("_", " "), type, ranks, optional, parameter=Parameter(field, parse))


def group(field: str, members: type[Any], type: SlotType = OperandCode.INT32) -> tuple[Slot, ...]:
    """Consecutive scalars that become one named tuple, such as a stride's width and height."""
    parse = int if type is OperandCode.INT32 else float
    return tuple(
        Slot(f"{field} {member}", type, parameter=Parameter(field, parse, members, member))
        for member in members._fields
    )


ACTIVATION = scalar("activation", parse=FuseCode)
LAYOUT = scalar("layout", OperandCode.BOOL, Layout)
INPUT = tensor("input")
INPUT_UP_TO_4D = tensor("input", ranks=UP_TO_4D)
OUTPUT = tensor("output")


@dataclass(frozen=True)
class Form:
    """One operand list that an operation accepts, and the feature level that brought it."""

    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...] = (OUTPUT,)
    level: int = 1

    def extended(self, *slots: Slot, level: int = 1) -> Form:
        """This form with more inputs at its end."""
        return Form((*self.inputs, *slots), self.outputs, max(level, self.level))


def spread(slots: tuple[Slot, ...], count: int) -> tuple[Slot, ...] | None:
    """The slot of each of `count` operands, or None if `slots` cannot take that many."""
    for position, slot in enumerate(slots):
        if slot.many and count > len(slots):
            return slots[:position] + (slot,) * (count - len(slots)) + slots[position:]
    return slots if len(slots) == count else None
