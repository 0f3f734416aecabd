"""Decompositions that suit any operation: the same one, in another element type."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.fixed_point import INT32_MAX
from nnapi_py.core.quantization import scales
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import (
    REAL,
    Builder,
    Decomposition,
    Symbol,
    always,
    never,
    unless_quantized,
)
from nnapi_py.declare.dtypes import BOOL8, FLOAT16, INT32, INT64, QUANT8, QUANT8_SIGNED
from nnapi_py.declare.parameters import encode
from nnapi_py.declare.slots import B, T, W
from nnapi_py.fit.magnitudes import NOT_GROWING
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Add, Mul, Sub
from nnapi_py.ops.comparison import Comparison, Select
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.generation import Fill
from nnapi_py.ops.indexing import OneHot
from nnapi_py.ops.joining import Joining
from nnapi_py.ops.normalization import L2Normalization
from nnapi_py.ops.padding import PadV2
from nnapi_py.ops.pooling import AveragePool2D
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reduction import Mean, ReduceSum
from nnapi_py.ops.reshaping import Reshaping
from nnapi_py.ops.resize import ResizeBilinear

# On whole numbers, these give the same in float32 as in int32.
_WHOLE = (*NOT_GROWING, Comparison, Add, Sub, Mul, ReduceSum)
# These round ties by the sign of the stored integers.
_ROUNDING_BY_SIGN = (AveragePool2D, Mean, L2Normalization, ResizeBilinear)
_EXACT_IN_FLOAT32 = 2**24


def narrowings(op: Op, magnitude: float, *, has_int8: bool) -> list[Decomposition]:
    """Return the changes to another integer type, for integers of this `magnitude` at most."""
    found = (
        []
        if has_int8
        else [Decomposition(in_uint8, never if isinstance(op, _ROUNDING_BY_SIGN) else always)]
    )
    return found + [Decomposition(in_int32, always)] * (magnitude <= INT32_MAX)


def widenings(op: Op, magnitude: float) -> list[Decomposition]:
    """Return the changes of element type that compute `op` in float32, as a last resort."""
    found = [Decomposition(in_float32, never if _rounds_its_input(op) else unless_quantized)]
    if isinstance(op, Rearrangement | Reshaping | Select):
        found.append(Decomposition(with_truth_values_as_floats, always))
    # Larger integers are rounded. Arithmetic could make more of that than a copy does.
    if isinstance(op, _WHOLE) and magnitude <= _EXACT_IN_FLOAT32:
        found.append(Decomposition(with_integers_as_floats, always))
    elif isinstance(op, Rearrangement | Reshaping):
        found.append(Decomposition(with_integers_as_floats, never))
    return found


def in_uint8(op: Op, b: Builder, *inputs: Symbol | None, out: Any) -> Any:
    """Shift int8 tensors by 128, for the levels that have only uint8."""

    def unsigned(x: OperandType) -> OperandType:
        is_signed = x.code is QUANT8_SIGNED
        return replace(x, code=QUANT8, zero_point=x.zero_point + 128) if is_signed else x

    is_hybrid = len({x.type.dtype.kind == "f" for x in inputs if x}) > 1
    if is_hybrid or _reads_stored(op, inputs, out):
        return None
    return _retyped(op, b, inputs, out, unsigned)


def in_int32(op: Op, b: Builder, *inputs: Symbol | None, out: Any) -> Any:
    """Narrow int64 tensors."""
    return _retyped(op, b, inputs, out, lambda x: replace(x, code=INT32) if x.code is INT64 else x)


def in_float32(op: Op, b: Builder, *inputs: Symbol | None, out: Any) -> Any:
    """Widen float16 tensors, and dequantise the others. Weights are expanded when folded."""

    def real(x: OperandType) -> OperandType:
        return REAL.with_shape(x.shape) if x.is_quantized or x.code is FLOAT16 else x

    if _reads_stored(op, inputs, out):
        return None
    if _rounds_its_input(op):
        op = type(op)(**vars(op) | {"input_quantization": InputQuantization.NONE})
    slots = [slot for slot in op.forms[0].inputs if slot.parameter is None]
    if slots and slots[-1].type == B and all(inputs):
        x, weights, bias = (each for each in inputs if each)
        if x.type.is_quantized:  # the bias counts in steps of their product
            steps = b.constant(np.ravel(scales(weights.type)) * x.type.scale, REAL)
            inputs = x, weights, b.mul(b.convert(bias, REAL), steps)
    return _retyped(op, b, inputs, out, real)


def with_integers_as_floats(op: Op, b: Builder, *inputs: Symbol | None, out: Any) -> Any:
    """Compute int32 in float32, which is exact up to 2 ** 24."""
    return _as_floats(INT32, op, b, inputs, out)


def with_truth_values_as_floats(op: Op, b: Builder, *inputs: Symbol | None, out: Any) -> Any:
    """Move truth values about as 0.0 and 1.0."""
    return _as_floats(BOOL8, op, b, inputs, out)


def _as_floats(
    code: OperandCode, op: Op, b: Builder, inputs: Sequence[Symbol | None], out: Any
) -> Any:
    """Return the results of `op` with float32 as its main type, if that is `code` now."""
    if encode(op, [x.type if x else None for x in inputs]).typing.codes[T] is not code:
        return None
    slots = (slot for slot in op.forms[0].inputs if slot.parameter is None)
    others = [position for position, slot in enumerate(slots) if slot.type not in (T, W)]
    return _retyped(op, b, inputs, out, lambda x: REAL if x.code is code else x, others)


def _rounds_its_input(op: Op) -> bool:
    """Whether it is a hybrid layer that quantises its input at the run."""
    return bool(vars(op).get("input_quantization"))


def _reads_stored(op: Op, inputs: Sequence[Symbol | None], out: Any) -> bool:
    """Whether it works on a quantised tensor's stored integers, and not on what they stand for."""
    types = [x.type for x in inputs if x] + ([out] if isinstance(out, OperandType) else out)
    quantizations = {x.quantization for x in types if x.is_quantized}
    if isinstance(op, Cast | PadV2 | OneHot | Fill):
        return bool(quantizations)
    is_copy = isinstance(op, Rearrangement | Reshaping) and not isinstance(op, Joining)
    return is_copy and len(quantizations) > 1


def _retyped(
    op: Op,
    b: Builder,
    inputs: Sequence[Symbol | None],
    out: Any,
    change: Callable[[OperandType], OperandType],
    kept: Sequence[int] = (),
) -> Any:
    """Return the results of `op` in the changed types, converted back, or None if none changes."""
    outputs = [out] if op.has_one_output else out
    tensors = [x if n in kept else x and b.convert(x, change(x.type)) for n, x in enumerate(inputs)]
    changed = list(map(change, outputs))
    if tensors == list(inputs) and changed == outputs:
        return None
    results = getattr(b, op.name)(*tensors, out=changed, **vars(op))
    return b.convert(results, out) if op.has_one_output else list(map(b.convert, results, out))
