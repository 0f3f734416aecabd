"""Matrix products."""

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import (
    centered,
    epilogue,
    prepared_weights,
    room_for_sums,
    zero_bias,
)
from nnapi_py.kernels.base import Tensor, kernel
from nnapi_py.kernels.wrappers import as_float32
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected


def _transposed(matrices: Array, wanted: bool = True) -> Array:
    return matrices.mT if wanted else matrices


@kernel(FullyConnected)
def fully_connected(
    op: FullyConnected, x: Tensor, weights: Tensor, bias: Tensor, out: Tensor
) -> Array:
    factors = prepared_weights(weights, x, _transposed)
    depth, units = factors.shape
    rows = centered(x.data, x.type.zero_point, factors.dtype).reshape(-1, depth)
    sums = room_for_sums(out.data, factors)
    np.matmul(rows, factors, out=sums.reshape(-1, units))
    # Android has no scales by channel here. TensorFlow Lite, which has, rounds only once.
    as_android = weights.type.channels is None
    epilogue(op.activation, x, weights, bias, out, rounds_twice=as_android)(sums, out.data)
    return out.data


@kernel(BatchMatmul)
def batch_matmul(op: BatchMatmul, a: Tensor, b: Tensor, out: Tensor) -> Array:
    if not a.type.is_quantized:
        left = _transposed(as_float32(a).data, op.transpose_a)
        product: Array = np.matmul(left, _transposed(as_float32(b).data, op.transpose_b), out.data)
        return product
    factors = prepared_weights(b, a, _transposed, op.transpose_b)
    left = _transposed(centered(a.data, a.type.zero_point, factors.dtype), op.transpose_a)
    epilogue(FuseCode.NONE, a, b, zero_bias(factors.shape[-1]), out)(left @ factors, out.data)
    return out.data
