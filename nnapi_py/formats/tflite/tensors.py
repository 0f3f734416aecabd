"""The operand type and the value of a file's tensor."""

import math

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_TENSOR_BYTES
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import ELEMENTS, Array, ChannelScales, OperandType
from nnapi_py.declare import dtypes
from nnapi_py.formats.tflite.reader import StoredTensor
from nnapi_py.formats.tflite.sparsity import densify

_CODES = {
    "FLOAT32": dtypes.FLOAT32,
    "FLOAT16": dtypes.FLOAT16,
    "INT32": dtypes.INT32,
    "INT64": dtypes.INT64,
    "BOOL": dtypes.BOOL8,
    "COMPLEX64": dtypes.COMPLEX64,
    "UINT8": dtypes.QUANT8,
    "INT8": dtypes.QUANT8_SIGNED,
    "INT4": dtypes.QUANT8_SIGNED,
    "UINT16": dtypes.QUANT16,
    "INT16": dtypes.QUANT16_SYMM,
}
# Pruning leaves a tenth or a hundredth of the weights, not a millionth.
_MAX_SPARSE_GROWTH = 1000
_ANY_GROWTH_BYTES = 1 << 20


def declared_shape(tensor: StoredTensor) -> Shape:
    """The shape that the file gives, with None where its signature leaves a size open."""
    return tuple(None if size < 0 else size for size in tensor.signature or tensor.shape)


def sure_shape(tensor: StoredTensor) -> Shape:
    """The declared shape, if it comes from a converter that marks what it does not know."""
    return declared_shape(tensor) if tensor.has_rank or tensor.signature else None


def sure_rank(tensor: StoredTensor) -> Shape:
    """Only the rank of the sure shape."""
    shape = sure_shape(tensor)
    return shape and (None,) * len(shape)


def is_constant(tensor: StoredTensor) -> bool:
    """Whether the file holds its value. That of an empty tensor takes no bytes."""
    has_value = tensor.data.size or tensor.sparsity or 0 in tensor.shape
    return bool(has_value) and not tensor.is_variable


def operand_type(tensor: StoredTensor, shape: Shape) -> OperandType:
    """NNAPI has no plain 8- or 16-bit integers: those become quantised, with a scale of 1."""
    code = _CODES.get(tensor.element)
    if code is None or (tensor.element == "INT4" and not is_constant(tensor)):
        raise BadDataError(f"its elements are {tensor.element}, which this library does not have")
    if math.prod(filter(None, shape or ())) * ELEMENTS[code].dtype.itemsize > MAX_TENSOR_BYTES:
        limit = f"a tensor holds {MAX_TENSOR_BYTES} bytes at most"
        raise BadDataError(f"its shape is {shapes.describe(shape)}; {limit}")
    if not ELEMENTS[code].is_quantized:
        return OperandType(code, shape)
    if not (np.isfinite(tensor.scales) & (tensor.scales >= 0)).all():
        raise BadDataError("it has a scale that is negative or not finite")
    if len(tensor.scales) > 1:
        return OperandType(dtypes.PER_CHANNEL, shape, channels=_channels(tensor))
    zero_point = int(tensor.zero_points[0]) if len(tensor.zero_points) else 0
    bounds = np.iinfo(ELEMENTS[code].dtype)
    if not bounds.min <= zero_point <= bounds.max:
        raise BadDataError(f"its zero point is {zero_point}; expected {bounds.min} to {bounds.max}")
    return OperandType(code, shape, float(tensor.scales.sum()) or 1.0, zero_point)


def _channels(tensor: StoredTensor) -> ChannelScales:
    axis, count = tensor.quantized_axis, len(tensor.scales)
    if _CODES[tensor.element] is not dtypes.QUANT8_SIGNED or tensor.zero_points.any():
        raise BadDataError("it has a scale for each channel, but is not symmetric and signed")
    if axis < 0 or tensor.shape[axis : axis + 1] != (count,):
        raise BadDataError(f"it has {count} scales for axis {axis} of {list(tensor.shape)}")
    return ChannelScales(axis, tuple(tensor.scales.tolist()))


def constant_value(tensor: StoredTensor, operand: OperandType) -> Array:
    """A view of the file, unless the elements are sparse, packed or misaligned."""
    data = tensor.data
    if tensor.element == "INT4":
        nibbles = np.stack([data << 4, data], axis=1).view(np.int8) >> 4
        data = nibbles.ravel()[: operand.size]
    if tensor.sparsity is not None:
        if operand.nbytes > max(_ANY_GROWTH_BYTES, _MAX_SPARSE_GROWTH * data.size):
            raise BadDataError(f"its {data.size} sparse bytes would expand to {operand.nbytes}")
        values = np.frombuffer(data, operand.dtype, data.size // operand.dtype.itemsize)
        return densify(values, tensor.sparsity, operand.dims)
    if data.size < operand.nbytes:
        raise BadDataError(f"it has {data.size} bytes; expected {operand.nbytes} for {operand}")
    view = np.frombuffer(data, operand.dtype, operand.size).reshape(operand.dims)
    return np.require(view, requirements="A")
