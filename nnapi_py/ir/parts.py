"""Traces an operation's decompositions into small models of its parts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from nnapi_py.core.errors import Error
from nnapi_py.core.types import OperandType
from nnapi_py.declare.decomposition import Decomposition, Symbol
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.spec import ModelSpec, Operand
from nnapi_py.ops import Op


def exact_parts(
    op: Op, inputs: Sequence[OperandType | None], outputs: Sequence[OperandType]
) -> Iterator[ModelSpec]:
    """Yield the model of each decomposition that applies and keeps the reference's results."""
    for decomposition in op.decompositions:
        is_exact = decomposition.is_exact([x for x in inputs if x], outputs)
        if is_exact and (model := trace(decomposition, op, tuple(inputs), tuple(outputs))):
            yield model


@lru_cache(256)
@np.errstate(all="ignore")  # parameters may overflow their constants, as they do in a kernel
def trace(
    decomposition: Decomposition,
    op: Op,
    inputs: tuple[OperandType | None, ...],
    outputs: tuple[OperandType, ...],
) -> ModelSpec | None:
    """Return a model from the inputs that are not omitted to the outputs, or None if there is none.

    Each of its outputs is written by an operation of its own. Callers share it, and only read it.
    """
    b = ModelBuilder()
    tensors = [x and Operand(x) for x in inputs]
    try:
        out = outputs[0] if op.has_one_output else list(outputs)
        if (returned := decomposition.function(op, b, *tensors, out=out)) is None:
            return None
        results: list[Symbol] = []
        for x, wanted in zip([returned] if op.has_one_output else returned, outputs, strict=False):
            fits = (x.type if wanted.is_static else x.type.with_shape(wanted.shape)) == wanted
            if not fits or x.value is not None or x in tensors or x in results:
                results.append(b.reshape(x, shape=wanted.dims, out=wanted))
            else:
                results.append(x)
    except (Error, OverflowError):  # the latter for a number that the type cannot hold
        return None
    return b.finish([x for x in tensors if x], results)
