"""Matrix products."""

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import (
    as_factors,
    epilogue,
    prepared_weights,
    room_for_sums,
    zero_bias,
)
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.wrappers import as_float32
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected


def _transposed(matrices: Array, wanted: bool = True) -> Array:
    return matrices.mT if wanted else matrices


@kernel(FullyConnected)
def fully_connected(
    op: FullyConnected, x: TypedArray, weights: TypedArray, bias: TypedArray, out: TypedArray
) -> Array:
    tape, factors = out.tape, prepared_weights(weights, x, _transposed)
    depth, units = factors.shape
    rows = as_factors(tape, x.data, x.type.zero_point, factors.dtype).reshape(-1, depth)
    sums = room_for_sums(tape, out.data, factors)
    tape.do(np.matmul, rows, factors, out=sums.reshape(-1, units))
    # Android has no scales by channel here. TensorFlow Lite, which has, rounds only once.
    as_android = weights.type.channels is None
    epilogue(op.activation, x, weights, bias, out, rounds_twice=as_android)(tape, sums, out.data)
    return out.data


@kernel(BatchMatmul)
def batch_matmul(op: BatchMatmul, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    tape = out.tape
    if not a.type.is_quantized:
        left = _transposed(as_float32(a).data, op.transpose_a)
        right = _transposed(as_float32(b).data, op.transpose_b)
        return tape.do(np.matmul, left, right, out=out.data)
    factors = prepared_weights(b, a, _transposed, op.transpose_b)
    left = _transposed(as_factors(tape, a.data, a.type.zero_point, factors.dtype), op.transpose_a)
    sums = tape.do(np.matmul, left, factors, out=room_for_sums(tape, out.data, factors))
    epilogue(FuseCode.NONE, a, b, zero_bias(factors.shape[-1]), out)(tape, sums, out.data)
    return out.data
