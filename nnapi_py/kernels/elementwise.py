"""Lets an elementwise kernel, written for float32, serve every type.

A function of one or two 8-bit numbers has few enough values to be kept as a table, so its
arithmetic can be as slow as Android's rounding needs.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.fixed_point import multiplying_by, quantize_multiplier
from nnapi_py.core.quantization import activation_range
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import FLOAT32
from nnapi_py.kernels.base import Kernel, TypedArray
from nnapi_py.kernels.wrappers import through_float

_BYTES = np.arange(256, dtype=np.uint8)
# With fewer elements than this, a table of all pairs would take many runs to pay for itself.
_FEWEST_FOR_PAIRS = 1024


@lru_cache(4096)  # on a few elements it takes longer than the arithmetic
def _multiplying_by(factor: float) -> Callable[[Array], Array]:
    return multiplying_by(quantize_multiplier(factor))


def is_8_bit(operand: OperandType) -> bool:
    """Whether each element is a byte that stands for a real number, whatever its place."""
    return operand.is_quantized and operand.dtype.itemsize == 1 and operand.channels is None


def centered(x: TypedArray) -> Array:
    """The steps from the zero point to each element."""
    steps: Array = np.subtract(x.data, x.type.zero_point, dtype=np.int64)
    return steps


def rescaled(steps: Array, factor: float) -> Array:
    """`steps * factor`, in Android's fixed point."""
    return _multiplying_by(factor)(steps)


def stored(steps: Array, out: TypedArray, activation: FuseCode = FuseCode.NONE) -> Array:
    """The elements of `out` that lie `steps` from its zero point, or as far as they can."""
    held: Array = np.clip(steps + out.type.zero_point, *activation_range(activation, out.type))
    return held


def requantized(x: TypedArray, out: TypedArray, activation: FuseCode = FuseCode.NONE) -> Array:
    """The elements of `x` with the scale and the zero point of `out`."""
    return stored(rescaled(centered(x), x.type.scale / out.type.scale), out, activation)


@lru_cache(512)
def _table(core: Kernel, op: Op, output: OperandType, *types: OperandType) -> Array:
    """What `core` gives for each combination of bytes."""
    grids = zip(np.ix_(*[_BYTES] * len(types)), types, strict=True)
    inputs = [
        TypedArray(grid.view(each.dtype), each.with_shape(grid.shape)) for grid, each in grids
    ]
    results = TypedArray.empty(output.with_shape((len(_BYTES),) * len(types)))
    results.data[...] = core(op, *inputs, out=results)
    return results.data.ravel()


def _look_up(core: Kernel, op: Op, *inputs: TypedArray, out: TypedArray) -> Any:
    first, *second = (x.data.view(np.uint8) for x in inputs)
    if second and out.data.size < _FEWEST_FOR_PAIRS:
        return core(op, *inputs, out=out)
    table = _table(core, op, *(x.type.with_shape(()) for x in (out, *inputs)))
    index = np.left_shift(first, 8, dtype=np.uint16) | second[0] if second else first
    # The default mode would go through a copy of the output.
    return table.take(index.reshape(out.data.shape), out=out.data, mode="wrap")


def elementwise(for_8_bits: Kernel | None = None) -> Callable[[Kernel], Kernel]:
    """Decorates a kernel that takes float32 and plain integers, and one or two inputs.

    Other types reach it as float32, unless there is a kernel `for_8_bits` to take those.
    """

    def decorate(core: Kernel) -> Kernel:
        in_float = through_float(core)

        @wraps(core)
        def in_any_type(op: Op, *inputs: TypedArray, out: TypedArray) -> Any:
            if inputs[0].type.code is inputs[-1].type.code is out.type.code is FLOAT32:
                return core(op, *inputs, out=out)
            if is_8_bit(inputs[0].type):
                return _look_up(for_8_bits or in_float, op, *inputs, out=out)
            return in_float(op, *inputs, out=out)

        return in_any_type

    return decorate


def applying(ufunc: np.ufunc) -> Kernel:
    """The kernel that is one call of `ufunc`."""
    return lambda op, *inputs, out: out.tape.do(ufunc, *(x.data for x in inputs), out=out.data)
