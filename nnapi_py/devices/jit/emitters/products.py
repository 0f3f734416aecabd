"""The ways to multiply and add. Each takes a 32-bit word from either side, for each lane."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnapi_py.devices.jit.codegen.builder import INT16, INT32, Register
from nnapi_py.devices.jit.expressions import ir
from nnapi_py.devices.jit.expressions.views import DType

WORD_BYTES = 4


class Product(NamedTuple):
    """`add(total, activations, weights)`, and the types that it wants."""

    name: str
    activations: DType
    weights: DType
    total: DType
    add: Callable[[Register, Register, Register], Register]
    # The registers that it needs besides.
    temporaries: int = 0
    # What one takes, among many.
    cycles: float = 0.5

    @property
    def depth(self) -> int:
        """How many products one word makes."""
        return WORD_BYTES // self.activations.itemsize

    def __repr__(self) -> str:
        return self.name


def multiply_add(total: Register, x: Register, weights: Register) -> Register:
    """In the type of `total`, and in one instruction where the CPU has one."""
    x, weights = (factor.cast("fpext", total.type.element) for factor in (x, weights))
    return total.function.call(total.type, f"llvm.fmuladd.{total.type.suffix}", x, weights, total)


def _add_pairs(total: Register, x: Register, weights: Register) -> Register:
    # LLVM knows this pattern: on x86 it is pmaddwd.
    count = 2 * total.type.lanes
    a, b = (words.cast("bitcast", INT16, count).cast("sext", INT32) for words in (x, weights))
    return total + ((a * b).shuffle(range(0, count, 2)) + (a * b).shuffle(range(1, count, 2)))


def _add_quads(total: Register, x: Register, weights: Register) -> Register:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * total.type.lanes}"  # AVX-VNNI shares the name
    return total.function.call(total.type, name, total, x, weights)


def _add_signed_quads(total: Register, x: Register, weights: Register) -> Register:
    a, b = (words.cast("bitcast", "i8", 4 * total.type.lanes) for words in (weights, x))
    return total.function.call(total.type, "llvm.aarch64.neon.sdot.v4i32.v16i8", total, a, b)


_INT8, _UINT8, _INT16 = np.dtype(np.int8), np.dtype(np.uint8), np.dtype(np.int16)

FLOAT_PRODUCT = Product("float", ir.FLOAT32, ir.FLOAT32, ir.FLOAT32, multiply_add)
# For long sums of floats, and for sums of integers past 32 bits, which it holds exactly.
WIDE_PRODUCT = Product("wide", ir.FLOAT32, ir.FLOAT32, ir.FLOAT64, multiply_add, 6, 2)
INT_PRODUCT = Product("int", ir.INT32, ir.INT32, ir.INT32, lambda t, x, w: t + x * w, 1, 1)
# None of these saturates, so their sums are exact.
PAIR_PRODUCT = Product("pair", _INT16, _INT16, ir.INT32, _add_pairs, 1, 0.65)
# By machine, for a target that `has_byte_dot`.
BYTE_PRODUCTS = {
    "x86_64": Product("byte", _UINT8, _INT8, ir.INT32, _add_quads),
    "aarch64": Product("signed byte", _INT8, _INT8, ir.INT32, _add_signed_quads),
}
