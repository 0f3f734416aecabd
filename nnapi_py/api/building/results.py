"""The types of an operation's results, as far as they are known while a model is built."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from nnapi_py.api.building.declarations import declare
from nnapi_py.api.building.words import Quantization
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.limits import MAX_OPERANDS
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import ELEMENTS, OperandType
from nnapi_py.declare.resolution import infer_shapes
from nnapi_py.declare.slots import QUANT16_SYMM, Slot
from nnapi_py.ops import Op

# What stands in for an unknown dimension: a result's size is known if both give the same.
_PROBES = (1, 10007)
# The real numbers that a quantised result spans, where NNAPI or TFLite leave no choice.
_FIXED_RANGES = {
    ("LOGISTIC", "output"): (0, 1),
    ("SOFTMAX", "output"): (0, 1),
    ("LOG_SOFTMAX", "output"): (-16, 0),
    ("TANH", "output"): (-1, 1),
    ("L2_NORMALIZATION", "output"): (-1, 1),
    ("HASHTABLE_LOOKUP", "hits"): (0, 256),
    ("CAST", "output"): None,
}


def result_slots(op: Any, declared: tuple[Slot, ...], *, final_states: bool) -> tuple[Slot, ...]:
    """A slot for each result, from those that the operation's form declares."""
    if final_states:
        return (*declared, *(slot for slot in op.forms[-1].outputs if "final " in slot.role))
    if not declared[0].many:
        return declared
    count: int = op.count if hasattr(op, "count") else len(op.sizes)
    if not 0 < count <= MAX_OPERANDS:
        raise BadDataError(f"it would have {count} results; expected 1 to {MAX_OPERANDS}")
    return declared * count


def result_shapes(op: Op, inputs: Sequence[OperandType | None]) -> list[Shape]:
    """The shape of each result, or nothing if only a run can tell."""
    given = [operand for operand in inputs if operand]
    if all(operand.is_static for operand in given):
        return infer_shapes(op, inputs)
    if any(operand.shape is None for operand in given):
        return []
    try:
        small, large = (infer_shapes(op, [x and _probe(x, n) for x in inputs]) for n in _PROBES)
    except Error:
        return []  # other sizes may fit
    return [_common(*pair) for pair in zip(small, large, strict=True)]


def _probe(operand: OperandType, unknown: int) -> OperandType:
    return operand.with_shape(tuple(unknown if n is None else n for n in operand.shape or ()))


def _common(a: Shape, b: Shape) -> Shape:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def result_type(
    op: Op,
    role: str,
    code: OperandCode,
    inputs: Sequence[tuple[Slot, OperandType | None]],
    quantization: Quantization,
) -> OperandType:
    """One result's type, without its shape."""
    if quantization not in (None, "same"):
        if not (isinstance(quantization, tuple | list) and len(quantization) == 2):
            raise BadDataError(
                f"quantization: expected (scale, zero_point), given {quantization!r}"
            )
        return declare(code, None, *quantization)
    if not ELEMENTS[code].is_quantized:
        return OperandType(code, None if ELEMENTS[code].is_tensor else ())
    if quantization is None:
        dtype = ELEMENTS[code].dtype
        raise BadDataError(f"the result is {dtype}; expected quantization=(scale, zero_point)")
    if (op.name, role) in _FIXED_RANGES:
        return _spanning(code, _FIXED_RANGES[op.name, role])
    # A recurrent layer's results are quantised as its states, and others as their first input.
    by_precedence = sorted(inputs, key=lambda pair: not pair[0].role.endswith("state"))
    like = (operand for _, operand in by_precedence if operand and operand.code is code)
    return next(like, declare(code, None, None)).with_shape(None)


def _spanning(code: OperandCode, span: tuple[int, int] | None) -> OperandType:
    if span is None:
        return declare(code, None, None)
    (low, high), stored = span, np.iinfo(ELEMENTS[code].dtype)
    if code is QUANT16_SYMM:
        return declare(code, None, max(-low, high) / -stored.min)
    scale = (high - low) / 2**stored.bits
    return declare(code, None, scale, min(stored.min - round(low / scale), stored.max))
