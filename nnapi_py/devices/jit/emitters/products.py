"""The ways to multiply and add. Each takes a 32-bit word from either side, for each lane."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nnapi_py.devices.jit.codegen.builder import FLOAT, INT32, Value

WORD_BYTES = 4


class Product(NamedTuple):
    """`add(total, activations, weights)`, and the types that it wants."""

    activations: np.dtype[Any]
    weights: np.dtype[Any]
    total: str
    add: Callable[[Value, Value, Value], Value]
    # The registers that it needs besides.
    temporaries: int = 0
    # What one takes, among many.
    cycles: float = 0.5

    @property
    def depth(self) -> int:
        """How many products one word makes."""
        return WORD_BYTES // self.activations.itemsize


def multiply_add(total: Value, x: Value, weights: Value) -> Value:
    """In one instruction, where the CPU has one."""
    return total.function.call(total.type, f"llvm.fmuladd.{total.type.suffix}", x, weights, total)


def _add_pairs(total: Value, x: Value, weights: Value) -> Value:
    # LLVM knows this pattern: on x86 it is pmaddwd.
    count = 2 * total.type.lanes
    a, b = (words.cast("bitcast", "i16", count).cast("sext", INT32) for words in (x, weights))
    return total + ((a * b).shuffle(range(0, count, 2)) + (a * b).shuffle(range(1, count, 2)))


def _add_quads(total: Value, x: Value, weights: Value) -> Value:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * total.type.lanes}"  # AVX-VNNI shares the name
    return total.function.call(total.type, name, total, x, weights)


FLOAT_PRODUCT = Product(np.dtype(np.float32), np.dtype(np.float32), FLOAT, multiply_add)
# Neither of these saturates, so their sums are exact.
PAIR_PRODUCT = Product(np.dtype(np.int16), np.dtype(np.int16), INT32, _add_pairs, 1, 0.65)
BYTE_PRODUCT = Product(np.dtype(np.uint8), np.dtype(np.int8), INT32, _add_quads)
