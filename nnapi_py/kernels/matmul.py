"""Matrix products."""

from nnapi_py.core.types import Array
from nnapi_py.kernels.accumulation import factors, layer_output, quantized_at_run
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected


@kernel(FullyConnected)
def fully_connected(
    op: FullyConnected, x: TypedArray, weights: TypedArray, bias: TypedArray, out: TypedArray
) -> Array:
    rows, matrix = factors(
        quantized_at_run(x, op.input_quantization, weights.type.dims[1]), weights
    )
    sums = rows.reshape(-1, matrix.shape[1]) @ matrix.T
    # Android has no scales by channel here. TensorFlow Lite, which has, rounds only once.
    as_android = weights.type.channels is None
    return layer_output(sums, x, weights, bias, out, op.activation, rounds_twice=as_android)


@kernel(BatchMatmul)
def batch_matmul(op: BatchMatmul, a: TypedArray, b: TypedArray, out: TypedArray) -> Array:
    is_plain_integer = a.data.dtype.kind == "i" and not a.type.is_quantized
    rows = TypedArray(a.data.mT if op.transpose_a else a.data, a.type)
    rows = quantized_at_run(rows, op.input_quantization, rows.data.shape[-1])
    left, right = (rows.data, b.data) if is_plain_integer else factors(rows, b)
    sums: Array = left @ (right.mT if op.transpose_b else right)
    return sums if is_plain_integer else layer_output(sums, a, b, None, out)
