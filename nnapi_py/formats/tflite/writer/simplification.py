"""Steps that need no operator of their own, or that let transpositions cancel."""

from dataclasses import replace

import numpy as np

from nnapi_py.core.shapes import extend_rank, permute
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.spec import Operand
from nnapi_py.kernels import TypedArray, compute, has_kernel
from nnapi_py.ops.arithmetic import Elementwise
from nnapi_py.ops.control_flow import ControlFlow
from nnapi_py.ops.rearrangement import Transpose
from nnapi_py.ops.reshaping import Reshape

_ALWAYS_FOLDED_BYTES = 1024
_TRANSPOSED = ("float32", "uint8", "int8")  # what LiteRT transposes without a conversion


def folded(step: PendingStep, *, may_grow: bool) -> list[Operand] | None:
    """Return the results as constants, if they are known. Narrow weights stay so, by default."""
    op, tensors = step.op, [x for x in step.inputs if x]
    if not all(y.is_static for y in step.outputs) or isinstance(op, ControlFlow):
        return None
    if size := sum(y.nbytes for y in step.outputs):
        is_known = all(
            x.value is not None or (x.type.is_static and not (op.reads_values and x.type.size))
            for x in tensors
        )
        if step.computed or not (is_known and op.is_pure and has_kernel(type(op))):
            return None
        if not may_grow and size > max(_ALWAYS_FOLDED_BYTES, sum(x.type.nbytes for x in tensors)):
            return None
    results = list(map(TypedArray.empty, step.outputs))
    if size:
        with np.errstate(all="ignore"):
            compute(op, [x and _typed(x) for x in step.inputs], results)
    return [Operand(y.type, y.data) for y in results]


def _typed(x: Operand) -> TypedArray:
    if isinstance(x.value, np.ndarray):
        return TypedArray(x.value, x.type)
    return TypedArray(np.broadcast_to(np.zeros((), x.type.dtype), x.type.dims), x.type)


def simplified(step: PendingStep) -> list[Operand] | None:
    """Return the results of a simpler equivalent, if there is one.

    An NCHW layer is an NHWC one between two transpositions. The second is moved past the
    element-wise operations that follow it, until it meets the next layer's first.
    """
    if step.computed:
        return None
    x = step.inputs[0] if step.inputs else None
    match step.op:
        case Reshape() if x and x.type == step.output and x.type.is_static:
            return [x]
        case Transpose() if x and x.type == step.output and x.type.shape == ():
            return [x]
        case Transpose(axes=tuple()) if x and (earlier := step.scope.transpositions.get(x)):
            source, first = earlier
            axes = permute(first, step.op.order(len(first)))
            if axes == tuple(range(len(axes))) and source.type == step.output:
                return [source]
            return [step.apply(Transpose(axes=axes), source, like=step.output)]
        case Elementwise():
            return _before_transposing(step)
    return None


def _before_transposing(step: PendingStep) -> list[Operand] | None:
    earlier = {x: step.scope.transpositions.get(x) for x in step.inputs if x.value is None}
    orders = {found and found[1] for found in earlier.values()}
    axes = orders.pop() if len(orders) == 1 else None
    if not axes or len(step.output.shape or ()) != len(axes):
        return None
    if step.output.dtype.name not in _TRANSPOSED or any(x.channels for x in step.types):
        return None

    def untransposed(x: Operand) -> Operand:
        if found := earlier.get(x):
            return found[0]
        data = _typed(x).data.reshape(extend_rank(x.type.dims, len(axes)))
        data = np.ascontiguousarray(data.transpose(np.argsort(axes)))
        return replace(x, type=x.type.with_shape(data.shape), value=data)

    result = step.apply(step.op, *map(untransposed, step.inputs), like=step.output)
    return [step.apply(Transpose(axes=axes), result)]
