"""Computes the operations on constants while a model is fitted."""

from collections.abc import Hashable, Sequence

import numpy as np

from nnapi_py.core.errors import Error
from nnapi_py.core.types import Array, OperandType
from nnapi_py.ir.builder import value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.kernels import TypedArray, compute, has_kernel
from nnapi_py.ops import Op

# Folding may expand weights, but should not turn a FILL into a huge constant.
_MAX_GROWTH = 16
_ALWAYS_FOLDED_BYTES = 1 << 24
# No parameter, index or loop counter is larger, so a dry run need not compute what is.
_DRY_RUN_BYTES = 1 << 16


class Folder:
    """Equal operations share a result, so an unrolled loop holds its weights once.

    In a `dry_run` large results are zeros that take no memory: only the verdict counts.
    """

    def __init__(self, *, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._results: dict[Hashable, list[Operand] | None] = {}

    def fold(
        self, op: Op, tensors: Sequence[Operand | None], types: Sequence[OperandType]
    ) -> list[Operand] | None:
        """Return the results as constants, or None if they have to be computed at the run."""
        given, written = [x for x in tensors if x], sum(y.nbytes for y in types)
        is_known = not (written and op.reads_values) or all(x.value is not None for x in given)
        limit = max(_ALWAYS_FOLDED_BYTES, _MAX_GROWTH * sum(x.type.nbytes for x in given))
        if not (is_known and op.is_pure and has_kernel(type(op))) or written > limit:
            return None
        if self._dry_run and written > _DRY_RUN_BYTES:
            return [Operand(y, _zeros(y)) for y in types]
        if (key := (op, *tensors, *types)) not in self._results:
            self._results[key] = _computed(op, tensors, types)
        return self._results[key]


def _zeros(like: OperandType) -> Array:
    return np.broadcast_to(np.zeros((), like.dtype), like.dims)


def _array(x: Operand) -> TypedArray:
    """Return a constant's elements, or zeros for a tensor of which only the shape is read."""
    values = value_of(x)
    return TypedArray(_zeros(x.type) if values is None else values, x.type)


@np.errstate(all="ignore")
def _computed(
    op: Op, tensors: Sequence[Operand | None], types: Sequence[OperandType]
) -> list[Operand] | None:
    arrays, results = [x and _array(x) for x in tensors], list(map(TypedArray.empty, types))
    try:
        compute(op, arrays, results)
    except Error:
        return None
    return [Operand(y.type, y.data) for y in results]
