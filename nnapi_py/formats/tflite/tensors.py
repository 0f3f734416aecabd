"""The operand type and the value of a file's tensor."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_TENSOR_BYTES
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import ELEMENTS, Array, BlockScales, ChannelScales, OperandType
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare import dtypes
from nnapi_py.formats.tflite.reader import StoredBlocks, StoredTensor
from nnapi_py.formats.tflite.sparsity import densify

CODES = {
    "FLOAT32": dtypes.FLOAT32,
    "FLOAT16": dtypes.FLOAT16,
    "BFLOAT16": dtypes.FLOAT32,
    "FLOAT64": dtypes.FLOAT64,
    "INT32": dtypes.INT32,
    "INT64": dtypes.INT64,
    "UINT32": dtypes.UINT32,
    "UINT64": dtypes.UINT64,
    "BOOL": dtypes.BOOL8,
    "COMPLEX64": dtypes.COMPLEX64,
    "COMPLEX128": dtypes.COMPLEX128,
    "UINT8": dtypes.QUANT8,
    "UINT4": dtypes.QUANT8,
    "INT8": dtypes.QUANT8_SIGNED,
    "INT4": dtypes.QUANT8_SIGNED,
    "INT2": dtypes.QUANT8_SIGNED,
    "UINT16": dtypes.QUANT16,
    "INT16": dtypes.QUANT16_SYMM,
}
# The ranges of the integers that are held in 8 bits.
NARROW_RANGES = {"INT4": (-8, 7), "UINT4": (0, 15), "INT2": (-2, 1)}
# A dense, symmetric constant of these stays packed instead.
PACKED_CODES = {"INT4": OperandCode.TENSOR_QUANT4_SYMM, "INT2": OperandCode.TENSOR_QUANT2_SYMM}
# By the stored dtype, and whether there are zero points.
_PER_CHANNEL_CODES = {
    (row.dtype, row.has_zero_points): code for code, row in WEIGHT_FORMATS.items() if row.bits >= 8
}
_BLOCK_SCALES = {"FLOAT16": np.float16, "FLOAT32": np.float32}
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


def variable(element: str, shape: Dims) -> StoredTensor:
    """A variable tensor that the file does not have."""
    none = np.empty(0, np.uint8)
    return StoredTensor("", element, shape, (), True, none, none, 0, none, True, None)


def is_constant(tensor: StoredTensor) -> bool:
    """Whether the file holds its value. That of an empty tensor takes no bytes."""
    has_value = tensor.data.size or tensor.sparsity or 0 in tensor.shape
    return bool(has_value) and not tensor.is_variable


def operand_type(tensor: StoredTensor, shape: Shape) -> OperandType:
    """NNAPI has no plain 8- or 16-bit integers: those become quantised, with a scale of 1."""
    if (code := CODES.get(tensor.element)) is None:
        raise BadDataError(f"its elements are {tensor.element}, which this library does not have")
    if math.prod(filter(None, shape or ())) * ELEMENTS[code].dtype.itemsize > MAX_TENSOR_BYTES:
        limit = f"a tensor holds {MAX_TENSOR_BYTES} bytes at most"
        raise BadDataError(f"its shape is {shapes.describe(shape)}; {limit}")
    made = OperandType(code, shape)
    if ELEMENTS[code].is_quantized:
        made = _quantized(tensor, made)
    may_be_packed = is_constant(tensor) and not (tensor.sparsity or tensor.zero_points.any())
    if tensor.element in PACKED_CODES and may_be_packed and shape == tensor.shape:
        made = replace(made, code=PACKED_CODES[tensor.element])
    if tensor.blocks:
        made = replace(made, scale=0.0, channels=None, blocks=_blocks(tensor.blocks, made))
    return made


def _quantized(tensor: StoredTensor, plain: OperandType) -> OperandType:
    if not (np.isfinite(tensor.scales) & (tensor.scales >= 0)).all():
        raise BadDataError("it has a scale that is negative or not finite")
    bounds, zero_points = np.iinfo(plain.dtype), tensor.zero_points
    for stray in zero_points[(zero_points < bounds.min) | (zero_points > bounds.max)][:1]:
        raise BadDataError(f"its zero point is {stray}; expected {bounds.min} to {bounds.max}")
    if (count := len(tensor.scales)) <= 1:
        scale = float(tensor.scales.sum()) or 1.0
        return replace(plain, scale=scale, zero_point=int(zero_points[:1].sum()))
    axis = tensor.quantized_axis
    if axis < 0 or tensor.shape[axis : axis + 1] != (count,):
        raise BadDataError(f"it has {count} scales for axis {axis} of {list(tensor.shape)}")
    if len(zero_points) not in (0, 1, count):
        raise BadDataError(f"it has {count} scales and {len(zero_points)} zero points")
    zeros = tuple(np.broadcast_to(zero_points, count).tolist()) if zero_points.any() else ()
    code = _PER_CHANNEL_CODES.get((plain.dtype.name, bool(zeros) or plain.dtype.kind == "u"))
    if code is None:
        raise BadDataError(f"it is {tensor.element} with a scale and a zero point for each channel")
    channels = ChannelScales(axis, tuple(tensor.scales.tolist()), zeros)
    return replace(plain, code=code, channels=channels)


def _blocks(blocks: StoredBlocks, operand: OperandType) -> BlockScales:
    size, element, data = blocks
    if not (operand.is_packed and operand.rank == 2):
        raise BadDataError("it has scales by block; expected a constant INT4 or INT2 matrix")
    rows, columns = operand.dims
    if size < 1 or columns % size:
        raise BadDataError(f"its block size is {size}; expected a divisor of its {columns} columns")
    if (dtype := _BLOCK_SCALES.get(element)) is None:
        raise BadDataError(f"its block scales are {element}; expected FLOAT16 or FLOAT32")
    scales = _view(data, np.dtype(dtype), (rows, columns // size), "its block scales have")
    return BlockScales(size, scales)


def _view(data: Array, dtype: np.dtype[Any], dims: Dims, subject: str) -> Array:
    if data.size < (size := math.prod(dims) * dtype.itemsize):
        found = f"{subject} {data.size} bytes"
        raise BadDataError(f"{found}; expected {size} for {dtype}{shapes.describe(dims)}")
    return np.require(np.ndarray(dims, dtype, data), requirements="A")


def _widened(data: Array, element: str) -> Array:
    """Return the bytes of the elements in the wider type that holds them, if there is one."""
    if element == "BFLOAT16":  # the upper half of a float32
        return (np.frombuffer(data, np.uint16, data.size // 2).astype(np.uint32) << 16).view(
            np.uint8
        )
    if element == "UINT4":
        return _widened(data, "INT4") & 0xF
    if element in PACKED_CODES:
        row = WEIGHT_FORMATS[PACKED_CODES[element]]
        return row.unpack(data.view(np.int8), (data.size * 8 // row.bits,))
    return data


def constant_value(tensor: StoredTensor, operand: OperandType) -> Array:
    """A view of the file, unless the elements are sparse, misaligned, or to be widened."""
    data = tensor.data if operand.is_packed else _widened(tensor.data, tensor.element)
    if tensor.sparsity is not None:
        if operand.nbytes > max(_ANY_GROWTH_BYTES, _MAX_SPARSE_GROWTH * data.size):
            raise BadDataError(f"its {data.size} sparse bytes would expand to {operand.nbytes}")
        values = np.frombuffer(data, operand.dtype, data.size // operand.dtype.itemsize)
        return densify(values, tensor.sparsity, operand.dims)
    return _view(data, operand.dtype, operand.stored_dims, "it has")
