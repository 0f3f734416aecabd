"""How kernels are registered and called.

A kernel is `function(op, *inputs, out)`. Each input is a TypedArray, or None if omitted. `out` is
the TypedArray to fill, or a list of them. The kernel returns the values, in any array that casts
to the output's dtype and has its size; one that has written them to `out.data` returns that. It
may do its work through `out.tape`, as `tape.py` describes.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar, cast, final

import numpy as np

from nnapi_py.core import quantization
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.types import Array, OperandType
from nnapi_py.declare.op import Op
from nnapi_py.kernels.tape import NO_RECORDING, Tape

Kernel: TypeAlias = Callable[..., Any]
_Function = TypeVar("_Function", bound=Kernel)
_Derived = TypeVar("_Derived")

_KERNELS: dict[type[Op], Kernel] = {}
_UNALLOCATED = np.empty(0)
_MAX_DERIVED = 32  # arguments may follow shapes that change with every run


@final
class TypedArray:
    """An array with the type that gives it meaning. Kernels never write to their inputs."""

    __slots__ = ("_derived", "data", "tape", "type")

    def __init__(self, data: Array, type: OperandType, tape: Tape = NO_RECORDING) -> None:
        self.data = data
        self.type = type
        self.tape = tape
        self._derived: dict[Hashable, Any] | None = None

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

    def derived(self, function: Callable[..., _Derived], *arguments: Hashable) -> _Derived:
        """`function(self, *arguments)`, which a constant works out in the first run only."""
        known, key = self._derived or {}, (function, *arguments)
        if (result := known.get(key)) is None:
            self.tape.spoil()  # only a variable has a recording
            result = function(self, *arguments)
            known = self._derived or {}
            self._derived = {key: result} | (known if len(known) < _MAX_DERIVED else {})
        return cast("_Derived", result)


def kernel(*kinds: type[Op]) -> Callable[[_Function], _Function]:
    """Register the kernel of these operations and of their subclasses."""

    def register(function: _Function) -> _Function:
        _KERNELS.update(dict.fromkeys(kinds, function))
        return function

    return register


def _find(kind: type[Op]) -> Kernel | None:
    for base in kind.__mro__:
        if base in _KERNELS:
            return _KERNELS[base]
    return None


def has_kernel(kind: type[Op]) -> bool:
    """Whether `compute` can do this operation."""
    return _find(kind) is not None


def compute(op: Op, inputs: Sequence[TypedArray | None], outputs: Sequence[TypedArray]) -> None:
    """Run the kernel of `op`, and leave its results in `outputs`."""
    function = _KERNELS.get(type(op)) or _find(type(op))
    if function is None:
        raise OpFailedError("it has no kernel")
    if not (outputs[0].data.size or op.sizes_depend_on_values or any(y.data.size for y in outputs)):
        return  # so no kernel has to allow for an empty result
    if op.has_one_output:
        _store(function(op, *inputs, out=outputs[0]), outputs[0])
    else:
        for result, output in zip(function(op, *inputs, out=outputs), outputs, strict=False):
            _store(result, output)


def _store(result: Array, output: TypedArray) -> None:
    if result is output.data:
        return
    output.tape.spoil()
    if output.data is _UNALLOCATED:
        output.data = np.array(result, output.type.dtype, order="C")
    else:
        output.data[...] = result.reshape(output.data.shape)
