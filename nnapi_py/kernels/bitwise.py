"""Operations on the bits of stored integers."""

from typing import Any

from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.bitwise import BitwiseAnd, BitwiseXor, LeftShift, RightShift


@kernel(BitwiseAnd)
def bitwise_and(op: BitwiseAnd, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    return a.data & b.data


@kernel(BitwiseXor)
def bitwise_xor(op: BitwiseXor, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    return a.data ^ b.data


@kernel(LeftShift)
def left_shift(op: LeftShift, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    return a.data << b.data


@kernel(RightShift)
def right_shift(op: RightShift, a: TypedArray, b: TypedArray, out: TypedArray) -> Any:
    return a.data >> b.data.clip(0, 8 * a.data.itemsize - 1)
