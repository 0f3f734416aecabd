"""Rules for the operators that have weights or windows."""

from dataclasses import replace
from typing import Any

import numpy as np

from nnapi_py.core.codes import FuseCode, PaddingCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.slots import FLOAT32, INT32, QUANT8, QUANT8_SIGNED
from nnapi_py.formats.tflite.call import Call, Rule, same
from nnapi_py.ir.builder import Argument, constant, value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.conversion import Dequantize
from nnapi_py.ops.convolution import Conv2D, DepthwiseConv2D, GroupedConv2D, TransposeConv2D
from nnapi_py.ops.lookup import EmbeddingLookup, HashtableLookup, LshProjection, LshType
from nnapi_py.ops.matmul import BatchMatmul, FullyConnected
from nnapi_py.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D, Pool
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.resize import Resize, ResizeBilinear, ResizeNearestNeighbor
from nnapi_py.ops.window import Size


def _window(call: Call) -> dict[str, Any]:
    options = call.options
    return {
        "padding": PaddingCode.VALID if options["padding"] else PaddingCode.SAME,
        "stride": Size(options["strideW"], options["strideH"]),
        "activation": call.activation,
    }


def _dilated_window(call: Call) -> dict[str, Any]:
    dilation = Size(call.options["dilationWFactor"], call.options["dilationHFactor"])
    return {**_window(call), "dilation": dilation}


def _image_dims(call: Call, position: int) -> tuple[int, ...]:
    """The shape of an input that has to be of rank 4."""
    if len(dims := call.dims(position)) != 4:
        raise BadDataError(f"input {position} has the shape {list(dims)}; expected rank 4")
    return dims


def weights_for(x: Operand, weights: Operand) -> Operand:
    """Early converters marked the signed weights of a hybrid layer as unsigned."""
    value = value_of(weights)
    if x.type.code is FLOAT32 and weights.type.code is QUANT8 and value is not None:
        signed = replace(weights.type, code=QUANT8_SIGNED, zero_point=0)
        return Operand(signed, value.view(np.int8), weights.name)
    return weights


def _layer(x: Operand, weights: Operand, bias: Operand | None, units: int) -> list[Operand]:
    """The three tensors as NNAPI wants them: always a bias, and its scale the product."""
    if bias is None:
        like = OperandType(INT32) if x.type.is_quantized else x.type
        bias = constant(np.zeros(units, like.dtype), like)
    if bias.type.code is INT32 and bias.value is not None:
        scale = float(np.float32(x.type.scale * weights.type.scale))
        bias = Operand(replace(bias.type, scale=scale), bias.value, bias.name)
    return [x, weights_for(x, weights), bias]


def _conv(call: Call) -> None:
    filters, _, _, filter_depth = _image_dims(call, 1)
    tensors = _layer(call.input(0), call.input(1), call.optional(2), filters)
    groups = (0, *call.dims(0))[-1] // max(filter_depth, 1)
    window = _dilated_window(call)
    call.finish(
        GroupedConv2D(groups=groups, **window) if groups > 1 else Conv2D(**window), *tensors
    )


def _depthwise_conv(call: Call) -> None:
    # Converters have stored wrong multipliers, so TensorFlow Lite goes by the shapes.
    filters, depth = _image_dims(call, 1)[3], _image_dims(call, 0)[3]
    op = DepthwiseConv2D(multiplier=filters // max(depth, 1), **_dilated_window(call))
    call.finish(op, *_layer(call.input(0), call.input(1), call.optional(2), filters))


def _transpose_conv(call: Call) -> None:
    window = _window(call)
    tensors = _layer(call.input(2), call.input(1), call.optional(3), _image_dims(call, 1)[0])
    transpose_conv(call, tensors, call.indexes(0), **window)


def transpose_conv(
    call: Call,
    tensors: list[Operand],
    shape: Operand,
    padding: PaddingCode,
    stride: Size,
    activation: FuseCode = FuseCode.NONE,
) -> None:
    """A result of exactly `shape`, in NNAPI's own form wherever that gives the same."""
    operands: list[Argument] = [*tensors, shape, int(padding), *stride, int(activation), False]
    sizes, (x, weights, bias) = value_of(shape), [tensor.type for tensor in tensors]
    if sizes is not None and all(tensor.is_static for tensor in (x, weights, bias)):
        wanted = tuple(sizes.ravel().tolist())
        standard = TransposeConv2D(output_shape=wanted, padding=padding, stride=stride)
        if standard.window(x, weights) == replace(standard, exact_shape=True).window(x, weights):
            call.finish(TransposeConv2D, *operands)
            return
    call.finish(TransposeConv2D, *operands, True)


def _fully_connected(call: Call) -> None:
    if call.options["weightsFormat"]:
        raise BadDataError("its weights are shuffled; expected the default format")
    x, units = call.input(0), (*call.dims(1), 0)[0]
    tensors = _layer(x, call.input(1), call.optional(2), units)
    op = FullyConnected(activation=call.activation)
    if not call.options["keepNumDims"] or len(x.type.shape or ()) == 2:
        call.finish(op, *tensors)
    elif x.type.is_static:
        call.finish(Reshape, call.step(op, *tensors), constant([*x.type.dims[:-1], units]))
    else:
        call.finish(replace(op, keep_dims=True), *tensors)


def _batch_matmul(call: Call) -> None:
    op = BatchMatmul(transpose_a=call.options["adjointLhs"], transpose_b=call.options["adjointRhs"])
    call.finish(op, *call.inputs)


def _embedding_lookup(call: Call) -> None:
    lookups, table = call.indexes(0), weights_for(call.output, call.input(1))
    if table.type.code is call.output.type.code or table.type.channels:
        call.finish(EmbeddingLookup(), lookups, table)
    else:
        call.finish(Dequantize(), call.step(EmbeddingLookup(), lookups, table, like=table.type))


def _pool(kind: type[Pool]) -> Rule:
    def rule(call: Call) -> None:
        size = Size(call.options["filterWidth"], call.options["filterHeight"])
        call.finish(kind(size=size, **_window(call)), *call.inputs)

    return rule


def _resize(kind: type[Resize]) -> Rule:
    def rule(call: Call) -> None:
        x, size = call.input(0), call.input(1)
        corners, centers = (bool(call.options[x]) for x in ("alignCorners", "halfPixelCenters"))
        if (lengths := value_of(size)) is None or size.type != OperandType(INT32, (2,)):
            call.finish(kind, x, size, False, corners, centers)
        else:
            area = Size(*lengths[::-1].tolist())
            call.finish(kind(size=area, align_corners=corners, half_pixel_centers=centers), x)

    return rule


def _lsh_projection(call: Call) -> None:
    kind = LshType.DENSE if call.options["type"] == LshType.DENSE else LshType.SPARSE
    call.finish(LshProjection(projection_type=kind), call.input(0), call.input(1), call.optional(2))


RULES: dict[str, Rule] = {
    "CONV_2D": _conv,
    "DEPTHWISE_CONV_2D": _depthwise_conv,
    "TRANSPOSE_CONV": _transpose_conv,
    "FULLY_CONNECTED": _fully_connected,
    "BATCH_MATMUL": _batch_matmul,
    "EMBEDDING_LOOKUP": _embedding_lookup,
    "HASHTABLE_LOOKUP": same(HashtableLookup()),
    "LSH_PROJECTION": _lsh_projection,
    "AVERAGE_POOL_2D": _pool(AveragePool2D),
    "MAX_POOL_2D": _pool(MaxPool2D),
    "L2_POOL_2D": _pool(L2Pool2D),
    "RESIZE_BILINEAR": _resize(ResizeBilinear),
    "RESIZE_NEAREST_NEIGHBOR": _resize(ResizeNearestNeighbor),
}
