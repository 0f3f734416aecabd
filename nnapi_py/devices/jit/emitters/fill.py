"""Sets rows of any length to one value, with kernels that every model shares."""

import functools
from collections.abc import Iterator

import numpy as np

from nnapi_py.devices.jit.codegen import memory
from nnapi_py.devices.jit.codegen.builder import Offset, Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import KernelBuilder, KernelCall, KernelSpec
from nnapi_py.devices.jit.expressions.views import Address, View

_VECTOR_BYTES = 32


def fill_rows(rows: View, value: float) -> Iterator[KernelCall]:
    """The calls that set each element of a view [rows, ...] whose rows are contiguous."""
    element = np.array(value, rows.encoding.dtype).tobytes()
    pattern = int.from_bytes(element * (4 // len(element)), "little")
    (buffer, offset), left = rows.address(), rows.array.nbytes // rows.shape[0]
    for unit in _VECTOR_BYTES, len(element):
        count, left = divmod(left, unit)
        if count:
            counts = rows.shape[0], rows.strides[0], count, pattern
            yield KernelCall(_kernel(unit), counts, [Address(buffer, offset)])
        offset += count * unit


@functools.cache
def _kernel(unit: int) -> KernelSpec:
    return KernelSpec(emit_fill, unit=unit)


def emit_fill(target: Target, unit: int) -> Source:
    """Its counts are the rows, their stride, the units of bytes in each, and a 32-bit pattern."""
    kernel = KernelBuilder(target, (), counts=4)
    rows, stride, count, pattern = kernel.counts
    word = min(unit, 4)
    value = pattern.value.cast("trunc", f"i{8 * word}").splat(unit // word)
    for row in kernel.loop(rows):
        start = kernel.pointer(0) + Offset(kernel.integer(row) * stride.value)
        for turn in kernel.loop(count):
            memory.store(start + turn * unit, value, value.type.lanes)
    return kernel.finish()
