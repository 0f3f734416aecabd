"""Computes an operation straight from its operand list, with nothing prepared."""

from collections.abc import Sequence

from nnapi_py.core.types import Array, OperandType
from nnapi_py.kernels.base import Tensor, compute
from nnapi_py.ops.resolution import Deferred, fit


def evaluate(
    deferred: Deferred, inputs: Sequence[Tensor | None], declared: Sequence[OperandType]
) -> list[Array]:
    """The outputs, in new arrays. Each input's type has the shape of its data."""
    op, types = deferred.resolve(
        [tensor and tensor.type for tensor in inputs],
        [tensor and tensor.data for tensor in inputs],
        declared,
    )
    make = Tensor.unallocated if op.sizes_depend_on_values else Tensor.empty
    outputs = [make(output) for output in types]
    compute(op, deferred.tensors(inputs), outputs)
    if op.sizes_depend_on_values:
        for position, output in enumerate(outputs):
            fit(position, output.type, output.data.shape)
    return [output.data for output in outputs]
