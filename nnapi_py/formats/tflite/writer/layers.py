"""Writers of the operations that have weights or windows."""

from dataclasses import replace

import numpy as np

from nnapi_py.core.codes import PaddingCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import ChannelScales
from nnapi_py.formats.tflite.call import INDEX, REAL
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.writer.retyping import bias_scales
from nnapi_py.formats.tflite.writer.rows import by_row
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Add, Mul, Sub
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.generation import Shape
from nnapi_py.ops.lookup import LshType
from nnapi_py.ops.resize import Scale
from nnapi_py.ops.slicing import Slice
from nnapi_py.ops.window import Axis, Edges

# The elements of the input, the weights and the output that LiteRT multiplies.
_PRODUCTS = {"float32 float32 float32", "uint8 uint8 uint8", "int8 int8 int8", "int16 int8 int16"}


def _elements(step: PendingStep) -> str:
    return " ".join(x.dtype.name for x in (*step.types[:2], step.output))


def _with_scaled_bias(step: PendingStep) -> PendingStep:
    """Check a layer's types, and give its bias the scales that LiteRT looks for."""
    x, weights, bias = step.inputs
    has_offset = weights.type.dtype == np.int8 and weights.type.zero_point
    if _elements(step) not in _PRODUCTS or has_offset:
        raise BadDataError(f"LiteRT does not multiply {x.type} by {weights.type}")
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


def layer(step: PendingStep) -> list[Operand]:
    """Write CONV_2D, DEPTHWISE_CONV_2D or FULLY_CONNECTED."""
    return by_row(_with_scaled_bias(step))


def grouped_conv(step: PendingStep) -> list[Operand]:
    """Write GROUPED_CONV_2D as a CONV_2D whose filter is shallower than its input."""
    return by_row(_with_scaled_bias(step), OPERATORS["CONV_2D"])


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


def batch_matmul(step: PendingStep) -> list[Operand]:
    """Write BATCH_MATMUL of two tensors of one type."""
    a, b = step.types
    if a.dtype != b.dtype or b.channels:
        raise BadDataError(f"LiteRT does not multiply {a} by {b}")
    return by_row(step)


def hashtable_lookup(step: PendingStep) -> list[Operand]:
    """Write HASHTABLE_LOOKUP. NNAPI ignores the keys that have no row, and LiteRT refuses them."""
    lookups, keys, values = step.inputs
    rows = (values.type.shape or (None,))[0]
    if rows and keys.type.shape != (rows,):
        keys = step.apply(Slice(begin=(0,), size=(rows,)), keys)
    return by_row(replace(step, inputs=(lookups, keys, values)))


def _shape_of(step: PendingStep, x: Operand) -> Operand:
    return step.apply(Shape(), x, like=INDEX)


def resize(step: PendingStep) -> list[Operand]:
    """Write a resize, whose size is one tensor [height, width]."""
    step.require_constant("size")
    op, size = step.op, step.computed.get("size")
    if op.align_corners and op.half_pixel_centers:
        raise BadDataError("align corners and half pixel centers are both set; LiteRT takes one")
    if size is None and isinstance(op.size, Scale):
        area = step.apply(Slice(begin=(1,), size=(2,)), _shape_of(step, step.inputs[0]))
        factors = constant(op.size[::-1], REAL)
        scaled = step.apply(Mul(), step.apply(Cast(), area, like=REAL), factors)
        size = step.apply(Cast(), scaled, like=INDEX)
    return by_row(replace(step, computed={"size": size or constant(op.size[::-1])}))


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
