"""The type of an operand: element code, shape and quantisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.weight_formats import WEIGHT_FORMATS

Array: TypeAlias = NDArray[Any]


class Element(NamedTuple):
    """The storage type and the feature level of an operand code."""

    dtype: np.dtype[Any]
    level: int
    is_tensor: bool = True
    is_quantized: bool = False


ELEMENTS = {
    OperandCode.FLOAT32: Element(np.dtype(np.float32), 1, is_tensor=False),
    OperandCode.INT32: Element(np.dtype(np.int32), 1, is_tensor=False),
    OperandCode.UINT32: Element(np.dtype(np.uint32), 1, is_tensor=False),
    OperandCode.BOOL: Element(np.dtype(np.bool_), 3, is_tensor=False),
    OperandCode.FLOAT16: Element(np.dtype(np.float16), 3, is_tensor=False),
    OperandCode.MODEL: Element(np.dtype("V0"), 4, is_tensor=False),
    OperandCode.OEM_SCALAR: Element(np.dtype("V0"), 1, is_tensor=False),
    OperandCode.TENSOR_FLOAT32: Element(np.dtype(np.float32), 1),
    OperandCode.TENSOR_FLOAT16: Element(np.dtype(np.float16), 3),
    OperandCode.TENSOR_INT32: Element(np.dtype(np.int32), 1),
    OperandCode.TENSOR_BOOL8: Element(np.dtype(np.bool_), 3),
    OperandCode.TENSOR_QUANT8_ASYMM: Element(np.dtype(np.uint8), 1, is_quantized=True),
    OperandCode.TENSOR_QUANT8_ASYMM_SIGNED: Element(np.dtype(np.int8), 4, is_quantized=True),
    OperandCode.TENSOR_QUANT8_SYMM: Element(np.dtype(np.int8), 3, is_quantized=True),
    OperandCode.TENSOR_QUANT8_SYMM_PER_CHANNEL: Element(np.dtype(np.int8), 3, is_quantized=True),
    OperandCode.TENSOR_QUANT16_ASYMM: Element(np.dtype(np.uint16), 3, is_quantized=True),
    OperandCode.TENSOR_QUANT16_SYMM: Element(np.dtype(np.int16), 3, is_quantized=True),
    OperandCode.TENSOR_OEM_BYTE: Element(np.dtype(np.uint8), 1),
    OperandCode.EXTENSION: Element(np.dtype("V0"), 3),
    OperandCode.TENSOR_INT64: Element(np.dtype(np.int64), BEYOND_NNAPI),
    OperandCode.TENSOR_COMPLEX64: Element(np.dtype(np.complex64), BEYOND_NNAPI),
    OperandCode.TENSOR_COMPLEX128: Element(np.dtype(np.complex128), BEYOND_NNAPI),
    OperandCode.TENSOR_FLOAT64: Element(np.dtype(np.float64), BEYOND_NNAPI),
    OperandCode.TENSOR_UINT32: Element(np.dtype(np.uint32), BEYOND_NNAPI),
    OperandCode.TENSOR_UINT64: Element(np.dtype(np.uint64), BEYOND_NNAPI),
}
ELEMENTS |= {
    code: Element(np.dtype(row.dtype), BEYOND_NNAPI, is_quantized=True)
    for code, row in WEIGHT_FORMATS.items()
    if code not in ELEMENTS
}


class ChannelScales(NamedTuple):
    """One scale for each index along an axis, and a zero point each unless all are 0."""

    axis: int
    scales: tuple[float, ...]
    zero_points: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class BlockScales:
    """One scale for each run of `size` elements in a row of a matrix: [rows, columns / size]."""

    size: int
    scales: Array = field(repr=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BlockScales) or hash(self) != hash(other):
            return False
        return self.scales is other.scales or np.array_equal(self.scales, other.scales, True)

    def __hash__(self) -> int:
        # The scales may take megabytes, and the first few tell tensors apart.
        return hash((self.size, self.scales.shape, self.scales.flat[:16].tobytes()))


class Interface(NamedTuple):
    """The input and output types of the model behind a MODEL operand."""

    inputs: tuple[OperandType, ...]
    outputs: tuple[OperandType, ...]


class ExtensionType(NamedTuple):
    """An operand type that an extension defines, with the data that one operand was given."""

    extension: str
    code: int
    dtype: np.dtype[Any]
    is_tensor: bool
    data: bytes = b""


@dataclass(frozen=True, slots=True)
class OperandType:
    """A quantised element `q` stands for `scale * (q - zero_point)`. A scalar's shape is ()."""

    code: OperandCode
    shape: Shape = ()
    scale: float = 0.0
    zero_point: int = 0
    channels: ChannelScales | None = None
    interface: Interface | None = None
    extension: ExtensionType | None = None
    blocks: BlockScales | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        """How an element is stored."""
        return (self.extension or ELEMENTS[self.code]).dtype

    @property
    def is_tensor(self) -> bool:
        """False for scalars and models."""
        return (self.extension or ELEMENTS[self.code]).is_tensor

    @property
    def is_quantized(self) -> bool:
        """Whether the elements are integers that stand for real numbers."""
        return ELEMENTS[self.code].is_quantized

    @property
    def is_static(self) -> bool:
        """Whether the rank and every dimension are known."""
        return self.shape is not None and None not in self.shape

    @property
    def dims(self) -> Dims:
        """The shape, where it has to be known."""
        if self.shape is None or None in self.shape:
            raise OpFailedError(f"the shape {shapes.describe(self.shape)} is not fully known")
        return cast("Dims", self.shape)

    @property
    def rank(self) -> int:
        """The number of dimensions, where the shape has to be known."""
        return len(self.dims)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.dims)

    @property
    def is_packed(self) -> bool:
        """Whether several elements share a byte. Only constants are packed."""
        return self.code in WEIGHT_FORMATS and WEIGHT_FORMATS[self.code].bits < 8

    @property
    def stored_dims(self) -> Dims:
        """The shape of the array that holds the elements. Packed ones are in a row of bytes."""
        if self.is_packed:
            return (-(-self.size * WEIGHT_FORMATS[self.code].bits // 8),)
        return self.dims

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return math.prod(self.stored_dims) * self.dtype.itemsize

    @property
    def quantization(self) -> tuple[float, int, ChannelScales | None]:
        """The scale, the zero point and the per-channel scales, for comparing two types."""
        return self.scale, self.zero_point, self.channels

    def with_shape(self, shape: Shape) -> OperandType:
        """Return the same type with another shape."""
        if shape == self.shape:
            return self
        rest = self.interface, self.extension, self.blocks
        return OperandType(self.code, shape, *self.quantization, *rest)

    def __str__(self) -> str:
        text = self.code.name + (shapes.describe(self.shape) if self.is_tensor else "")
        if self.scale or self.zero_point:
            text += f" (scale {self.scale:.7g}, zero point {self.zero_point})"
        return text


OperandTypes: TypeAlias = Sequence[OperandType]
