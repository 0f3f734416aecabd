"""Writers of the operations that have weights or windows."""

from dataclasses import replace

import numpy as np

from nnapi_py.core.codes import FuseCode, Layout, PaddingCode
from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import ChannelScales, OperandType
from nnapi_py.declare.dtypes import INT64
from nnapi_py.declare.resolution import fit
from nnapi_py.formats.tflite.call import INDEX, REAL
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.writer.elements import element_of
from nnapi_py.formats.tflite.writer.retyping import bias_scales
from nnapi_py.formats.tflite.writer.rows import by_row, require_defaults
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Add, Mul, Sub
from nnapi_py.ops.conversion import Cast, Dequantize
from nnapi_py.ops.convolution import DepthwiseConv2D, TransposeConv2D
from nnapi_py.ops.generation import Shape
from nnapi_py.ops.lookup import LshType
from nnapi_py.ops.pooling import AveragePool2D
from nnapi_py.ops.rearrangement import Transpose
from nnapi_py.ops.resize import ResizeBilinear, Scale
from nnapi_py.ops.slicing import Slice
from nnapi_py.ops.window import Axis, Edges, Size

# The elements of the input, the weights and the output that LiteRT multiplies.
_PRODUCTS = {
    *("FLOAT32 FLOAT32 FLOAT32", "UINT8 UINT8 UINT8"),
    *(f"{x} {weights} {x}" for x in ("INT8", "INT16") for weights in ("INT8", "INT4")),
}
_HYBRID_PRODUCTS = {f"FLOAT32 {weights} FLOAT32" for weights in ("INT8", "INT4", "INT2")}
_HYBRID = ["input_quantization"]


def _is_hybrid(step: PendingStep) -> bool:
    return getattr(step.op, "input_quantization", InputQuantization.NONE) != InputQuantization.NONE


def _is_asymmetric(step: PendingStep) -> bool:
    return step.op.input_quantization is InputQuantization.ASYMMETRIC


def _require_product(step: PendingStep) -> None:
    """LiteRT multiplies floats by quantised weights only after it has quantised them too."""
    x, weights = step.types[:2]
    elements = " ".join(map(element_of, (x, weights, step.output)))
    has_offset = weights.zero_point or (weights.channels and weights.channels.zero_points)
    is_known = elements in (_HYBRID_PRODUCTS if _is_hybrid(step) else _PRODUCTS)
    if weights.is_packed and not _takes_packed_weights(step):
        raise BadDataError(f"LiteRT's does not unpack {weights}")
    if not is_known or (weights.channels if weights.dtype == np.uint8 else has_offset):
        raise BadDataError(f"LiteRT does not multiply {x} by {weights}")


def _takes_packed_weights(step: PendingStep) -> bool:
    is_wide_depthwise = isinstance(step.op, DepthwiseConv2D) and step.output.dtype == np.int16
    return not (is_wide_depthwise or isinstance(step.op, TransposeConv2D))


def _with_scaled_bias(step: PendingStep) -> PendingStep:
    """Check a layer's types, and give its bias the scales that LiteRT looks for."""
    x, weights, bias = step.inputs
    _require_product(step)
    if not x.type.is_quantized:
        return step
    if weights.value is not None:
        weights = replace(weights)  # XNNPACK fails if another operator reads the same tensor
    scales = bias_scales(x.type, weights.type)
    if weights.type.channels:
        scaled = replace(bias.type, scale=0.0, channels=ChannelScales(0, tuple(scales)))
    else:
        scaled = replace(bias.type, scale=scales[0])
    if bias.value is not None:
        bias = replace(bias, type=scaled)
    elif not np.isclose(bias.type.scale, scaled.scale, rtol=1e-6, atol=0) or scaled.channels:
        (bias,) = step.emit("CAST", [bias], [scaled])
    return replace(step, inputs=(x, weights, bias))


def fully_connected(step: PendingStep) -> list[Operand]:
    """Write FULLY_CONNECTED."""
    return by_row(
        _with_scaled_bias(step), None, _HYBRID, asymmetricQuantizeInputs=_is_asymmetric(step)
    )


def conv(step: PendingStep) -> list[Operand]:
    """Write a convolution. A file tells its groups or its multiplier only by the input's depth."""
    op, (x, weights, bias) = step.op, step.inputs
    is_depthwise = isinstance(op, DepthwiseConv2D)
    row = OPERATORS["DEPTHWISE_CONV_2D" if is_depthwise else "CONV_2D"]
    step.require_constant()
    require_defaults(op, row, _HYBRID)
    scales = weights.type.channels.scales if weights.type.channels else ()
    if weights.type.blocks or (_is_hybrid(step) and _is_asymmetric(step) != (len(set(scales)) > 1)):
        raise BadDataError("LiteRT's quantises its input in another way for these weights")
    if _is_hybrid(step) and getattr(op, "groups", 1) > 1:
        raise BadDataError("LiteRT's hybrid convolution has no groups")
    if is_depthwise and x.type.dtype == np.int16:
        bias = step.apply(Cast(), bias, like=OperandType(INT64))
    if (depth := (weights.type.shape or (None,))[-1]) and not x.type.is_static:
        depth = depth // max(op.multiplier, 1) if is_depthwise else depth * getattr(op, "groups", 1)
        x.type = fit(0, x.type, (None, None, None, depth))
    return by_row(_with_scaled_bias(replace(step, inputs=(x, weights, bias))), row, _HYBRID)


def transpose_conv(step: PendingStep) -> list[Operand]:
    """Write TRANSPOSE_CONV_2D, if it is the transpose of a SAME or a VALID convolution."""
    step.require_constant(*["output_shape"] * (step.op.exact_shape is True))
    op, (x, weights, _) = step.op, step.inputs
    if op.exact_shape and not (x.type.is_static and step.output.is_static):
        padding, shape = op.padding, step.computed.get("output_shape") or constant(op.output_shape)
    elif op.padding == Edges(0, 0, 0, 0) and not x.type.is_static:
        filters, height, width, _ = weights.type.dims
        across, down = op.stride
        spread = step.apply(Mul(), _shape_of(step, x), constant([1, down, across, 0]))
        shape = step.apply(Add(), spread, constant([0, height - down, width - across, filters]))
        padding = PaddingCode.VALID
    else:
        padding, shape = _padding_code(step), constant(step.output.dims)
    coded = replace(op, padding=padding, exact_shape=False)
    return by_row(replace(_with_scaled_bias(step), op=coded, computed={"output_shape": shape}))


def _padding_code(step: PendingStep) -> PaddingCode:
    """Return the padding of the convolution that leads from the output back to the input."""
    window, area = step.op.window(*step.types[:2]), step.op.area(step.types[0])[::-1]
    valid = [axis._replace(before=0, after=0) for axis in window]
    for code, axes in (
        (PaddingCode.VALID, valid),
        (PaddingCode.SAME, map(Axis.padded_to_same, valid)),
    ):
        found = [(axis.before, axis.steps) for axis in axes]
        if found == [(axis.before, size) for axis, size in zip(window, area, strict=True)]:
            return code
    raise BadDataError(f"its padding is {step.op.padding}, which is not as LiteRT's SAME or VALID")


def transpose_conv_without_bias(step: PendingStep) -> list[Operand]:
    """Write TRANSPOSE_CONV_EX."""
    weights, x = step.inputs
    bias = constant(np.zeros(weights.type.dims[0]), INDEX if x.type.is_quantized else x.type)
    return step.scope.write(replace(step, op=step.op.standard, inputs=(x, weights, bias)))


def average_pool(step: PendingStep) -> list[Operand]:
    """Write AVERAGE_POOL_2D, one axis at a time where XNNPACK would average the wrong rows."""
    step.require_constant()
    op, x = step.op, step.inputs[0]
    if not _may_confuse_rows(op, x.type):
        return by_row(step)
    for size, stride, activation in zip(
        op.size, op.stride, (FuseCode.NONE, op.activation), strict=True
    ):
        across = replace(op, size=Size(size, 1), stride=Size(stride, 1), activation=activation)
        x = step.apply(Transpose(axes=(0, 2, 1, 3)), step.apply(across, x))
    return [x]


def _may_confuse_rows(op: AveragePool2D, x: OperandType) -> bool:
    """XNNPACK errs if a strided window is taller than the image, and than two strides and 2."""
    if x.dtype != np.float32 or op.layout is not Layout.NHWC or op.padding is not PaddingCode.SAME:
        return False
    height, stride = (x.shape and x.shape[1]) or 0, op.stride.height
    return stride > 1 and op.size.height > max(height, 2 * stride + 2)


def batch_matmul(step: PendingStep) -> list[Operand]:
    """Write BATCH_MATMUL of two tensors of one type."""
    a, b = step.types
    if _is_hybrid(step):
        _require_product(step)
    if b.channels or b.is_packed or not (_is_hybrid(step) or a.dtype == b.dtype):
        raise BadDataError(f"LiteRT does not multiply {a} by {b}")
    return by_row(step, None, _HYBRID, asymmetricQuantizeInputs=_is_asymmetric(step))


def embedding_lookup(step: PendingStep) -> list[Operand]:
    """Write EMBEDDING_LOOKUP, which in LiteRT dequantises only symmetric rows."""
    table = step.types[1]
    axis, _, zero_points = table.channels or (0, (), ())
    if table.code is not step.output.code and (axis or zero_points or table.dtype != np.int8):
        rows = step.apply(Dequantize(), step.inputs[1], like=REAL)
        return by_row(replace(step, inputs=(step.inputs[0], rows)))
    return by_row(step)


def hashtable_lookup(step: PendingStep) -> list[Operand]:
    """Write HASHTABLE_LOOKUP. NNAPI ignores the keys that have no row, and LiteRT refuses them."""
    lookups, keys, values = step.inputs
    if not keys.type.is_static or keys.type.shape != (values.type.shape or ())[:1]:
        rows = step.apply(Slice(begin=(0,), size=(1,)), _shape_of(step, values))
        keys = step.apply(Slice(begin=(0,), size=()), keys, size=rows)
    return by_row(replace(step, inputs=(lookups, keys, values)))


def _shape_of(step: PendingStep, x: Operand) -> Operand:
    return step.apply(Shape(), x, like=INDEX)


def resize(step: PendingStep) -> list[Operand]:
    """Write a resize, whose size is one tensor [height, width]."""
    step.require_constant("size")
    op, size = step.op, step.computed.get("size")
    if op.align_corners and op.half_pixel_centers:
        raise BadDataError("align corners and half pixel centers are both set; LiteRT takes one")
    if (
        isinstance(op, ResizeBilinear)
        and step.output.dtype.kind == "i"
        and not _has_short_steps(step)
    ):
        raise BadDataError("LiteRT's rounds the ratio of the sizes to 10 bits in signed integers")
    if size is None and isinstance(op.size, Scale):
        area = step.apply(Slice(begin=(1,), size=(2,)), _shape_of(step, step.inputs[0]))
        factors = constant(op.size[::-1], REAL)
        scaled = step.apply(Mul(), step.apply(Cast(), area, like=REAL), factors)
        size = step.apply(Cast(), scaled, like=INDEX)
    return by_row(replace(step, computed={"size": size or constant(op.size[::-1])}))


def _has_short_steps(step: PendingStep) -> bool:
    """Return whether the output's pixels lie a whole number of 1024ths of a pixel apart."""
    sources, targets = ((x.shape or (None,) * 3)[1:3] for x in (step.types[0], step.output))
    ends = step.op.align_corners
    return all(
        source and target and 1024 * (source - ends) % max(target - ends, 1) == 0
        for source, target in zip(sources, targets, strict=True)
    )


def lsh_projection(step: PendingStep) -> list[Operand]:
    """Write LSH_PROJECTION. LiteRT's sparse type is NNAPI's newer one, with the older's number."""
    step.require_constant()
    kind, (seeds, x, weights) = step.op.projection_type, step.inputs
    # The input is hashed as it is stored, so it alone keeps its type.
    seeds, weights = (w and step.apply(Cast(), w, like=REAL) for w in (seeds, weights))
    number = kind if kind is LshType.DENSE else LshType.SPARSE_DEPRECATED
    tensors = [seeds, x, weights] if weights else [seeds, x]
    (hashes,) = step.emit(
        "LSH_PROJECTION", tensors, table="LSHProjectionOptions", options={"type": number}
    )
    if kind is not LshType.SPARSE_DEPRECATED:
        return [hashes]
    functions, bits = seeds.type.dims
    return [step.apply(Sub(), hashes, constant((np.arange(functions) << bits).astype(np.int32)))]
