"""Checks of arguments that several objects make, so that they are worded alike."""

from collections.abc import Sequence
from enum import IntEnum
from typing import TypeVar

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_TENSOR_BYTES
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import OperandType

_Item = TypeVar("_Item")
_Code = TypeVar("_Code", bound=IntEnum)


def item(items: Sequence[_Item], index: int, noun: str) -> _Item:
    """The model's operand, input or output with this index."""
    if not 0 <= index < len(items):
        raise BadDataError(f"there is no {noun} {index}: the model has {counted(len(items), noun)}")
    return items[index]


def member(codes: type[_Code], value: int, noun: str) -> _Code:
    """The one of `codes` that has this value."""
    try:
        return codes(value)
    except ValueError:
        choices = one_of(f"{code.value} ({code.name})" for code in codes)
        raise BadDataError(f"the {noun} is {value}; expected {choices}") from None


def check_static(label: str, type: OperandType, remedy: str) -> None:
    """Refuse an operand whose size cannot be told."""
    if type.shape is None:
        rank = "a tensor with no dimensions has unknown rank; for one element use [1]"
        raise BadDataError(f"{label} is {type} ({rank}); {remedy}")
    if not type.is_static:
        raise BadDataError(f"{label} is {type} (a dimension of 0 is unknown); {remedy}")


def check_length(label: str, type: OperandType, length: int, *, padded: bool = False) -> None:
    """Hold a buffer to its operand's size. Where that is unknown, any length will do."""
    if length > MAX_TENSOR_BYTES:
        raise BadDataError(f"{label} was given {length} bytes; the limit is {MAX_TENSOR_BYTES}")
    if type.is_static and type.code is not OperandCode.OEM_SCALAR:
        size = type.nbytes
        if length < size or (length > size and not padded):
            expected = f"{'at least ' * padded}{size}, the size of {type}"
            raise BadDataError(f"{label} was given {counted(length, 'byte')}; expected {expected}")
