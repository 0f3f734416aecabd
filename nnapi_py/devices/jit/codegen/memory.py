"""Loads and stores that touch exactly the bytes that they name, at any alignment."""

from typing import Any

import numpy as np

from nnapi_py.devices.jit.codegen.builder import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT32,
    POINTER,
    Offset,
    Register,
    Type,
)

_ELEMENTS = {"f": FLOAT, "d": DOUBLE, "?": BOOL}


def element_of(dtype: np.dtype[Any]) -> str:
    """LLVM's name for an element of `dtype`. A float16 is held as its bits."""
    return _ELEMENTS.get(dtype.char, f"i{8 * dtype.itemsize}")


def load(address: Offset, type: Type, lanes: int | None = None) -> Register:
    """A scalar, a vector, or the first `lanes` of a vector with zeros after them."""
    pointer = address.value
    function = pointer.function
    if lanes is None or lanes == type.lanes:
        return function.pure(type, f"load {type}, {pointer}, align 1")
    if mask := _mask(pointer, type, lanes):
        name, zeros = f"llvm.masked.load.{type.suffix}.p0", function.literal(type, 0)
        return function.call(type, name, pointer, _int32(pointer, 1), mask, zeros)
    part = load(address, Type(type.element, lanes))
    return part.shuffle([min(lane, lanes) for lane in range(type.lanes)])


def gather(address: Offset, offsets: Register, type: Type, lanes: int) -> Register:
    """The elements at some byte offsets from an address, for the first `lanes` of a vector."""
    function = offsets.function
    pointers = function.pure(
        Type(POINTER, type.lanes), f"getelementptr i8, {address.value}, {offsets}"
    )
    mask = function.sequence(BOOL, [lane < lanes for lane in range(type.lanes)])
    name = f"llvm.masked.gather.{type.suffix}.v{type.lanes}p0"
    return function.call(type, name, pointers, _int32(offsets, 1), mask, function.literal(type, 0))


def store(address: Offset, value: Register, lanes: int) -> None:
    """Write the first `lanes` of a vector."""
    pointer = address.value
    if lanes == value.type.lanes:
        pointer.function.effect(f"store {value}, {pointer}, align 1")
    elif mask := _mask(pointer, value.type, lanes):
        name = f"llvm.masked.store.{value.type.suffix}.p0"
        pointer.function.perform(name, value, pointer, _int32(pointer, 1), mask)
    else:
        store(address, value.shuffle(range(lanes)), lanes)


def prefetch(address: Offset) -> None:
    """Ask for a line of data to be brought to the level-2 cache. No address is an error."""
    pointer = address.value
    for_reading, level_2, data = (_int32(pointer, flag) for flag in (0, 2, 1))
    pointer.function.perform("llvm.prefetch.p0", pointer, for_reading, level_2, data)


def _mask(pointer: Register, type: Type, lanes: int) -> Register | None:
    """A power of two needs none: it is a whole vector of a narrower kind."""
    if lanes.bit_count() == 1 or not pointer.function.target.has_masks:
        return None
    return pointer.function.sequence(BOOL, [lane < lanes for lane in range(type.lanes)])


def _int32(beside: Register, number: int) -> Register:
    return beside.function.literal(Type(INT32), number)
