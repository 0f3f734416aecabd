"""How kernels are registered and called.

A kernel is `function(op, *inputs, out)`. Each input is a TypedArray, or None if omitted. `out` is
the output, or a list of them, and tells the kernel its type. The kernel writes to neither, since a
caller may bind one buffer to both. It returns the values, in any array that casts to the output's
dtype and has its size.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, final

import numpy as np

from nnapi_py.core import quantization
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.op import Op

Kernel: TypeAlias = Callable[..., Any]
_Function = TypeVar("_Function", bound=Kernel)

_KERNELS: dict[type[Op], Kernel] = {}
_UNALLOCATED = np.empty(0)


@final
@dataclass(eq=False, slots=True)
class TypedArray:
    """An array with its operand type."""

    data: Array
    type: OperandType

    @classmethod
    def empty(cls, type: OperandType) -> TypedArray:
        """An output to fill."""
        return cls(np.empty(type.dims, type.dtype), type)

    @classmethod
    def unallocated(cls, type: OperandType) -> TypedArray:
        """An output whose shape depends on the values, so that the kernel makes its array."""
        return cls(_UNALLOCATED, type)

    @property
    def real(self) -> Array:
        """The numbers that the elements stand for, as float32."""
        if self.type.is_quantized:
            return quantization.dequantize(self.data, self.type)
        return self.data.astype(np.float32, copy=False)

    def from_real(self, real: Array) -> Array:
        """Real numbers as this tensor stores them."""
        return quantization.quantize(real, self.type) if self.type.is_quantized else real


def kernel(*kinds: type[Op]) -> Callable[[_Function], _Function]:
    """Register the kernel of these operations and of their subclasses."""

    def register(function: _Function) -> _Function:
        _KERNELS.update(dict.fromkeys(kinds, function))
        return function

    return register


@cache
def _import_families() -> None:
    """Register every kernel. A model that runs wholly on another device never needs them."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
        importlib.import_module(module.name)


def _find(kind: type[Op]) -> Kernel:
    _import_families()
    return next(_KERNELS[base] for base in kind.__mro__ if base in _KERNELS)


def has_kernel(kind: type[Op]) -> bool:
    """Whether `compute` can do this operation, by a kernel of its own or by its parts."""
    return _find(kind) is not _KERNELS[Op] or bool(kind.decompositions)


def compute(op: Op, inputs: Sequence[TypedArray | None], outputs: Sequence[TypedArray]) -> None:
    """Run the kernel of `op`, and leave its results in `outputs`."""
    function = _find(type(op))
    if not (outputs[0].data.size or op.sizes_depend_on_values or any(y.data.size for y in outputs)):
        return  # so no kernel has to allow for an empty result
    if op.has_one_output:
        _store(function(op, *inputs, out=outputs[0]), outputs[0])
    else:
        # A result may be a view of an input, which an earlier output may overwrite.
        results = [np.array(result) for result in function(op, *inputs, out=outputs)]
        for result, output in zip(results, outputs, strict=False):
            _store(result, output)


def _store(result: Array, output: TypedArray) -> None:
    if output.data is _UNALLOCATED:
        output.data = np.array(result, output.type.dtype, order="C")
    else:
        output.data[...] = result.reshape(output.data.shape)
