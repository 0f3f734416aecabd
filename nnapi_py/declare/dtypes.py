"""The element types of operations: short names for tensor codes, and typings made of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.types import ELEMENTS
from nnapi_py.declare.slots import ANY, B, N, R, S, Slot, T, W

FLOAT32 = OperandCode.TENSOR_FLOAT32
FLOAT16 = OperandCode.TENSOR_FLOAT16
INT32 = OperandCode.TENSOR_INT32
INT64 = OperandCode.TENSOR_INT64
BOOL8 = OperandCode.TENSOR_BOOL8
QUANT8 = OperandCode.TENSOR_QUANT8_ASYMM
QUANT8_SIGNED = OperandCode.TENSOR_QUANT8_ASYMM_SIGNED
QUANT8_SYMM = OperandCode.TENSOR_QUANT8_SYMM
PER_CHANNEL = OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL
QUANT16 = OperandCode.TENSOR_QUANT16_ASYMM
QUANT16_SYMM = OperandCode.TENSOR_QUANT16_SYMM
COMPLEX64 = OperandCode.TENSOR_COMPLEX64
COMPLEX128 = OperandCode.TENSOR_COMPLEX128
FLOAT64 = OperandCode.TENSOR_FLOAT64
UINT32 = OperandCode.TENSOR_UINT32
UINT64 = OperandCode.TENSOR_UINT64

FLOATS = (FLOAT32, FLOAT16)
QUANT8S = (QUANT8, QUANT8_SIGNED)
QUANTIZED = (*QUANT8S, QUANT8_SYMM, QUANT16, QUANT16_SYMM)  # with one scale for all elements
INTEGERS = (INT32, INT64)
UNSIGNED = (UINT32, UINT64)
COMPLEXES = (COMPLEX64, COMPLEX128)


@dataclass(frozen=True)
class Typing:
    """One choice of codes for the type variables, and the feature level that brought it."""

    codes: Mapping[str, OperandCode]
    level: int = 1

    def code(self, slot: Slot) -> OperandCode | None:
        """What `slot` must hold, or None if anything will do."""
        if isinstance(slot.type, Enum):
            return slot.type
        return None if slot.type == ANY else self.codes[slot.type]


@cache
def typings(*main: OperandCode, level: int = 1, **others: OperandCode) -> tuple[Typing, ...]:
    """A Typing for each code of T. `level` matters where it is above those of the codes."""
    found = []
    for code in main:
        defaults = {
            T: code,
            W: code,
            R: code,
            N: INT32,
            B: INT32 if ELEMENTS[code].is_quantized else code,
            S: OperandCode.FLOAT16 if code is FLOAT16 else OperandCode.FLOAT32,
        }
        found.append(Typing(defaults | others, level))
    return tuple(found)


def beyond(*main: OperandCode, **others: OperandCode) -> tuple[Typing, ...]:
    """Typings that no Android accepts. Where one repeats an earlier typing, that one counts."""
    return typings(*main, level=BEYOND_NNAPI, **others)


def or_any_type(*nnapi: Typing) -> tuple[Typing, ...]:
    """These typings and then all others, for an operation that only moves its elements."""
    every = list(nnapi)
    for index in INTEGERS:
        every += beyond(*FLOATS, FLOAT64, *COMPLEXES, N=index)
        every += beyond(*INTEGERS, *UNSIGNED, *QUANTIZED, BOOL8, N=index, S=OperandCode.INT32)
    return tuple(every)
