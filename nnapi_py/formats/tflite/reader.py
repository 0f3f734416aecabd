"""Reads the flatbuffer of a .tflite or .circle file into plain records, trusting none of it.

Circle's schema is TensorFlow Lite's with additions, so its bindings read both dialects.
"""

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import circle_schema
import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_OPERANDS, MAX_OPERATIONS, MAX_RANK
from nnapi_py.core.shapes import Dims
from nnapi_py.core.text import printable
from nnapi_py.core.types import Array
from nnapi_py.formats.files import CIRCLE_IDENTIFIER, Content, corrupt

_schema: Any = circle_schema.circle  # type: ignore[attr-defined]

ABSENT = -1  # in place of an optional tensor

# What the bindings raise on an offset that leads out of the file.
_OUT_OF_BOUNDS = (struct.error, ValueError, TypeError, IndexError, OverflowError)
# Tables may share their parts, so a small file could describe an endless model.
_MAX_REUSE = 8
_TABLE_BYTES = 32
_MAX_NAME_SHOWN = 80
# Fields that the bindings leave out, by their place in a vtable.
_CIRCLE_DATA_FORMAT = 14


def _names(enum: type) -> dict[int, str]:
    return {code: name for name, code in vars(enum).items() if name.isupper()}


_OPERATORS = _names(_schema.BuiltinOperator.BuiltinOperator)
_ELEMENTS = _names(_schema.TensorType.TensorType)
_INDEX_VECTORS = {
    _schema.SparseIndexVector.SparseIndexVector.Int32Vector: _schema.Int32Vector.Int32Vector,
    _schema.SparseIndexVector.SparseIndexVector.Uint16Vector: _schema.Uint16Vector.Uint16Vector,
    _schema.SparseIndexVector.SparseIndexVector.Uint8Vector: _schema.Uint8Vector.Uint8Vector,
}


class Level(NamedTuple):
    """One dimension of a sparse tensor: dense, or compressed into `segments` of `indices`."""

    size: int
    segments: Array | None
    indices: Array | None


class Sparsity(NamedTuple):
    """How a sparse tensor is stored. The dimensions of its blocks count after its own."""

    order: Dims
    blocked_axes: Dims
    levels: list[Level]


class Tensor(NamedTuple):
    """`signature` is `shape` with -1 for what is unknown, or () where all is known."""

    name: str
    element: str
    shape: Dims
    signature: Dims
    has_rank: bool
    scales: Array
    zero_points: Array
    quantized_axis: int
    data: Array
    is_variable: bool
    sparsity: Sparsity | None


class Operator(NamedTuple):
    """A custom operator's name is 'CUSTOM:' and its own. `options` have the schema's names."""

    name: str
    inputs: Dims
    outputs: Dims
    intermediates: Dims
    options: dict[str, Any]
    custom_options: bytes


class Subgraph(NamedTuple):
    """The operators stand in the order in which they run."""

    tensors: list[Tensor]
    operators: list[Operator]
    inputs: Dims
    outputs: Dims


def read(content: Content) -> list[Subgraph]:
    """The file's subgraphs, the main one first, with every index checked."""
    try:
        return _Reader(content).subgraphs()
    except _OUT_OF_BOUNDS:
        raise corrupt(f"it points past its end at {len(content)} bytes") from None


class _Reader:
    def __init__(self, content: Content) -> None:
        self._content = content
        self._is_circle = content[4:8] == CIRCLE_IDENTIFIER
        self._allowance = _MAX_REUSE * len(content)
        self._model = model = _schema.Model.Model.GetRootAs(content)
        codes = self._tables(model.OperatorCodes, model.OperatorCodesLength())
        self._operator_names = [self._operator_name(code) for code in codes]
        buffers = self._tables(model.Buffers, model.BuffersLength())
        self._buffers = [self._buffer(buffer) for buffer in buffers] or [np.empty(0, np.uint8)]

    def subgraphs(self) -> list[Subgraph]:
        tables = self._tables(self._model.Subgraphs, self._model.SubgraphsLength())
        if subgraphs := [self._subgraph(table) for table in tables]:
            return subgraphs
        raise corrupt("it has no subgraph")

    def _subgraph(self, table: Any) -> Subgraph:
        if self._is_circle and _is_channels_first(table._tab):
            raise BadDataError("the model's data format is CHANNELS_FIRST; expected CHANNELS_LAST")
        count = table.TensorsLength()
        operators = self._tables(table.Operators, table.OperatorsLength(), MAX_OPERATIONS)
        return Subgraph(
            [self._tensor(tensor) for tensor in self._tables(table.Tensors, count)],
            [self._operator(operator, count) for operator in operators],
            self._indexes(table.InputsAsNumpy(), range(count)),
            self._indexes(table.OutputsAsNumpy(), range(count)),
        )

    def _tensor(self, table: Any) -> Tensor:
        name = self._text(table.Name())
        element = _ELEMENTS.get(table.Type(), f"type {table.Type()}")
        shape = self._integers(table.ShapeAsNumpy())
        signature = self._integers(table.ShapeSignatureAsNumpy())
        if (rank := max(len(shape), len(signature))) > MAX_RANK:
            raise BadDataError(f"tensor {shown(name)} has rank {rank}; {MAX_RANK} at most")
        if min(shape, default=0) < 0:
            signature, shape = signature or shape, tuple(max(size, 1) for size in shape)
        quantization = table.Quantization()
        if quantization and quantization.DetailsType():
            element += " with a custom quantisation"
        if self._is_circle and table.CompressionType():
            element += " with compression"
        sparsity = table.Sparsity()
        return Tensor(
            name=name,
            element=element,
            shape=shape,
            signature=signature if min(signature, default=0) < 0 else (),
            has_rank=table.HasRank(),
            scales=self._vector(quantization and quantization.ScaleAsNumpy()),
            zero_points=self._vector(quantization and quantization.ZeroPointAsNumpy()),
            quantized_axis=quantization.QuantizedDimension() if quantization else 0,
            data=_item(self._buffers, table.Buffer(), "buffer"),
            is_variable=table.IsVariable(),
            sparsity=sparsity and self._sparsity(sparsity),
        )

    def _sparsity(self, table: Any) -> Sparsity:
        levels = [
            Level(
                level.DenseSize(),
                self._index_vector(level.ArraySegmentsType(), level.ArraySegments()),
                self._index_vector(level.ArrayIndicesType(), level.ArrayIndices()),
            )
            for level in self._tables(table.DimMetadata, table.DimMetadataLength(), MAX_RANK)
        ]
        order, blocked_axes = table.TraversalOrderAsNumpy(), table.BlockMapAsNumpy()
        return Sparsity(self._integers(order), self._integers(blocked_axes), levels)

    def _index_vector(self, kind: int, union: Any) -> Array | None:
        if union is None or kind not in _INDEX_VECTORS:
            return None
        vector = _INDEX_VECTORS[kind]()
        vector.Init(union.Bytes, union.Pos)
        return self._vector(vector.ValuesAsNumpy()).astype(np.int64)

    def _operator(self, table: Any, tensor_count: int) -> Operator:
        union = table.BuiltinOptions()
        options = _schema.BuiltinOptions.BuiltinOptionsCreator(table.BuiltinOptionsType(), union)
        return Operator(
            name=_item(self._operator_names, table.OpcodeIndex(), "operator code"),
            inputs=self._indexes(table.InputsAsNumpy(), range(ABSENT, tensor_count)),
            outputs=self._indexes(table.OutputsAsNumpy(), range(tensor_count)),
            intermediates=self._indexes(table.IntermediatesAsNumpy(), range(tensor_count)),
            options={
                name: self._integers(value) if isinstance(value, np.ndarray) else value
                for name, value in (vars(options) if options else {}).items()
                if value is not None
            },
            custom_options=self._vector(table.CustomOptionsAsNumpy()).tobytes(),
        )

    def _operator_name(self, table: Any) -> str:
        # Codes outgrew a byte: old files fill only the one field, and new ones cap it at 127.
        # Circle's own codes are negative, and its old files stored them unsigned.
        old, new = table.DeprecatedBuiltinCode(), table.BuiltinCode()
        code = old if self._is_circle and old < 0 else new or old
        name = _OPERATORS.get(code) if code >= 0 or self._is_circle else None
        if name == "CUSTOM":
            return f"CUSTOM:{printable(self._text(table.CustomCode())[:_MAX_NAME_SHOWN])}"
        return name or f"builtin number {code}"

    def _buffer(self, table: Any) -> Array:
        # A file too large for a flatbuffer keeps its weights after it; 1 marks no offset.
        if table.Offset() > 1:
            return np.frombuffer(self._content, np.uint8, table.Size(), table.Offset())
        return _or_empty(table.DataAsNumpy())

    def _tables(
        self, get: Callable[[int], Any], count: int, limit: int = MAX_OPERANDS
    ) -> Iterator[Any]:
        self._spend(count * _TABLE_BYTES)
        if count > limit:
            raise BadDataError(f"the file has a list of {count} items; {limit} at most")
        return map(get, range(count))

    def _vector(self, found: Array | int | None) -> Array:
        vector = _or_empty(found)
        self._spend(vector.nbytes)
        return vector

    def _integers(self, found: Array | int) -> Dims:
        return tuple(self._vector(found).tolist())

    def _indexes(self, found: Array | int, valid: range) -> Dims:
        indexes = self._integers(found)
        for index in indexes:
            if index not in valid:
                raise corrupt(f"it refers to tensor {index} of {valid.stop}")
        return indexes

    def _text(self, found: bytes | None) -> str:
        self._spend(len(found or b""))
        return (found or b"").decode(errors="replace")

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise corrupt(f"it describes more than its {len(self._content)} bytes can hold")


def shown(name: str) -> str:
    """A tensor's name, fit for a message."""
    return repr(name[:_MAX_NAME_SHOWN])


def _or_empty(found: Array | int | None) -> Array:
    """The bindings give 0 for a vector that is absent."""
    return found if isinstance(found, np.ndarray) else np.empty(0, np.uint8)


def _item(items: list[Any], index: int, noun: str) -> Any:
    if index >= len(items):
        raise corrupt(f"it refers to {noun} {index} of {len(items)}")
    return items[index]


def _is_channels_first(table: Any) -> bool:
    offset = table.Offset(_CIRCLE_DATA_FORMAT)
    return bool(offset and table.Bytes[table.Pos + offset] == 1)
