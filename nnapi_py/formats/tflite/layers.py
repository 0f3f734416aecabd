"""Readers of the operators that have weights or windows."""

from dataclasses import replace

import numpy as np

from nnapi_py.core.codes import FuseCode, PaddingCode
from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.dtypes import FLOAT32, INT32, QUANT8, QUANT8_SIGNED
from nnapi_py.formats.tflite.call import Call
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.ir.builder import Argument, constant, value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.conversion import Dequantize
from nnapi_py.ops.convolution import Conv2D, GroupedConv2D, TransposeConv2D
from nnapi_py.ops.lookup import EmbeddingLookup, LshProjection, LshType
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.window import Size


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


def _input_quantization(x: Operand, weights: Operand, is_asymmetric: object) -> InputQuantization:
    """Return how LiteRT quantises the input of a layer, which it does if the layer is hybrid."""
    if not (x.type.code is FLOAT32 and weights.type.is_quantized and weights.type.dtype == np.int8):
        return InputQuantization.NONE
    return InputQuantization.ASYMMETRIC if is_asymmetric else InputQuantization.SYMMETRIC


def conv(call: Call, row: Row) -> None:
    """Read CONV_2D, which is grouped if its filter is shallower than its input."""
    filters, _, _, filter_depth = _image_dims(call, 1)
    tensors = _layer(call.input(0), call.input(1), call.optional(2), filters)
    groups = (0, *call.dims(0))[-1] // max(filter_depth, 1)
    channels = tensors[1].type.channels
    mode = _input_quantization(tensors[0], tensors[1], channels and len(set(channels.scales)) > 1)
    window = row.fields(call)
    window["input_quantization"] = mode
    call.finish(
        GroupedConv2D(groups=groups, **window) if groups > 1 else Conv2D(**window), *tensors
    )


def depthwise_conv(call: Call, row: Row) -> None:
    """Read DEPTHWISE_CONV_2D."""
    # Converters have stored wrong multipliers, so TensorFlow Lite goes by the shapes.
    filters, depth = _image_dims(call, 1)[3], _image_dims(call, 0)[3]
    op = row.op(call, multiplier=filters // max(depth, 1))
    call.finish(op, *_layer(call.input(0), call.input(1), call.optional(2), filters))


def transpose_conv(call: Call, row: Row) -> None:
    """Read TRANSPOSE_CONV."""
    tensors = _layer(call.input(2), call.input(1), call.optional(3), _image_dims(call, 1)[0])
    append_transposed(call, tensors, call.indexes(0), **row.fields(call))


def append_transposed(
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


def fully_connected(call: Call, row: Row) -> None:
    """Read FULLY_CONNECTED, in NNAPI's own form wherever the shapes allow."""
    if call.options["weightsFormat"]:
        raise BadDataError("its weights are shuffled; expected the default format")
    x, units = call.input(0), (*call.dims(1), 0)[0]
    tensors = _layer(x, call.input(1), call.optional(2), units)
    is_asymmetric = call.options["asymmetricQuantizeInputs"] or tensors[1].type.blocks
    mode = _input_quantization(x, tensors[1], is_asymmetric)
    op = row.op(call, keep_dims=False, input_quantization=mode)
    if not call.options["keepNumDims"] or len(x.type.shape or ()) == 2:
        call.finish(op, *tensors)
    elif x.type.is_static:
        call.finish(Reshape, call.step(op, *tensors), constant([*x.type.dims[:-1], units]))
    else:
        call.finish(replace(op, keep_dims=True), *tensors)


def batch_matmul(call: Call, row: Row) -> None:
    """Read BATCH_MATMUL."""
    is_asymmetric = call.options["asymmetricQuantizeInputs"]
    mode = _input_quantization(call.input(0), call.input(1), is_asymmetric)
    row.append(call, input_quantization=mode)


def embedding_lookup(call: Call, row: Row) -> None:
    """Read EMBEDDING_LOOKUP, which may also dequantise the rows."""
    lookups, table = call.indexes(0), weights_for(call.output, call.input(1))
    if table.type.code is call.output.type.code or table.type.code in WEIGHT_FORMATS:
        call.finish(EmbeddingLookup(), lookups, table)
    else:
        call.finish(Dequantize(), call.step(EmbeddingLookup(), lookups, table, like=table.type))


def resize(call: Call, row: Row) -> None:
    """Read a resize, whose size is one tensor [height, width]."""
    x, size = call.input(0), call.input(1)
    if (lengths := value_of(size)) is None or size.type != OperandType(INT32, (2,)):
        call.add(row.op(call, size=()), [x], call.outputs, {"size": size})
    else:
        call.finish(row.op(call, size=Size(*lengths[::-1].tolist())), x)


def lsh_projection(call: Call, row: Row) -> None:
    """Read LSH_PROJECTION, whose sparse type is NNAPI's newer one."""
    kind = LshType.DENSE if call.options["type"] == LshType.DENSE else LshType.SPARSE
    call.finish(LshProjection(projection_type=kind), call.input(0), call.input(1), call.optional(2))
