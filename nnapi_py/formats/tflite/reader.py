"""Reads a .tflite or .circle file into plain records, checking every index."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_OPERATIONS, MAX_RANK
from nnapi_py.core.shapes import Dims
from nnapi_py.core.text import printable
from nnapi_py.core.types import Array
from nnapi_py.formats.bundles.archive import Archive, ends_like_zip
from nnapi_py.formats.files import CIRCLE_IDENTIFIER, corrupt
from nnapi_py.formats.tflite.flatbuffer import Flatbuffer, FlatTable
from nnapi_py.formats.tflite.schema import schema_for
from nnapi_py.ir.spec import StoredMetadata

METADATA_BUFFER = "TFLITE_METADATA"
ABSENT = -1  # in place of an optional tensor

_MAX_NAME_SHOWN = 80
_EMPTY = np.empty(0, np.uint8)
# A tensor with any other field is refused when an operator uses it.
_TENSOR_FIELDS = {
    *("name", "type", "shape", "shapeSignature", "hasRank", "variantTensors"),
    *("buffer", "isVariable", "quantization", "sparsity"),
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


class StoredBlocks(NamedTuple):
    """A scale for each `size` elements of a row: the type and the bytes of their tensor."""

    size: int
    element: str
    data: Array


class StoredTensor(NamedTuple):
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
    blocks: StoredBlocks | None = None


class Operator(NamedTuple):
    """A custom operator's name is 'CUSTOM:' and its own. `options` have the schema's names."""

    name: str
    inputs: Dims
    outputs: Dims
    intermediates: Dims
    options: dict[str, Any]
    custom_options: bytes
    stated: Sequence[str] = ()  # the options not at their defaults, and fields of a later schema
    version: int = 1
    place: str = ""  # where it stands in the file, for messages

    def renumbered(self, numbers: Mapping[int, int]) -> "Operator":
        """Return the operator with some of its tensors replaced by others."""
        inputs, outputs, intermediates = (
            tuple([numbers.get(index, index) for index in indexes])
            for indexes in (self.inputs, self.outputs, self.intermediates)
        )
        return self._replace(inputs=inputs, outputs=outputs, intermediates=intermediates)


class Subgraph(NamedTuple):
    """The operators stand in the order in which they run."""

    tensors: list[StoredTensor]
    operators: list[Operator]
    inputs: Dims
    outputs: Dims

    @property
    def size(self) -> int:
        """How many tensors, operators and operands it has, for limits on its growth."""
        return len(self.tensors) + sum(1 + len(x.inputs + x.outputs) for x in self.operators)


class StoredSignature(NamedTuple):
    """`inputs` and `outputs` map the author's names to tensors of the subgraph."""

    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class StoredModel(NamedTuple):
    """The main subgraph is the first."""

    subgraphs: list[Subgraph]
    signatures: dict[str, StoredSignature]
    metadata: StoredMetadata


def read(content: bytes) -> StoredModel:
    """Parse a file."""
    reader = _ModelReader(content)
    files = Archive(content) if ends_like_zip(content) else {}
    return StoredModel(reader.subgraphs(), reader.signatures(), reader.metadata(files))


class _ModelReader:
    def __init__(self, content: bytes) -> None:
        self._is_circle = content[4:8] == CIRCLE_IDENTIFIER
        self._file = Flatbuffer(content, schema_for(content[4:8]))
        self._enums = self._file.schema.enums
        self._model = model = self._file.root("Model")
        self._operator_names = [self._operator_name(x) for x in model["operatorCodes"] or ()]
        self._versions = [x["version"] for x in model["operatorCodes"] or ()]
        self._buffers = [self._buffer(table) for table in model["buffers"] or ()] or [_EMPTY]

    def subgraphs(self) -> list[Subgraph]:
        if subgraphs := [self._subgraph(*x) for x in enumerate(self._model["subgraphs"] or ())]:
            return subgraphs
        raise corrupt("it has no subgraph")

    def signatures(self) -> dict[str, StoredSignature]:
        def names(tables: list[FlatTable] | None) -> dict[str, int]:
            return {table["name"] or "": table["tensorIndex"] for table in tables or ()}

        return {
            x["signatureKey"] or "": StoredSignature(
                x["subgraphIndex"], names(x["inputs"]), names(x["outputs"])
            )
            for x in self._model["signatureDefs"] or ()
        }

    def metadata(self, files: Mapping[str, bytes]) -> StoredMetadata:
        entries = self._model["metadata"] or ()
        buffers = {x["name"] or "": item(self._buffers, x["buffer"], "buffer") for x in entries}
        # Weights can end in a zip's mark by chance, so only TFLITE_METADATA vouches for one.
        packed = files if METADATA_BUFFER in buffers else {}
        return StoredMetadata(self._model["description"] or "", buffers, packed)

    def _subgraph(self, index: int, table: FlatTable) -> Subgraph:
        if self._is_circle and table["dataFormat"]:
            raise BadDataError("the model's data format is CHANNELS_FIRST; expected CHANNELS_LAST")
        tensors, operators = table["tensors"] or (), table["operators"] or ()
        if len(operators) > MAX_OPERATIONS:
            raise BadDataError(f"the file has {len(operators)} operators; {MAX_OPERATIONS} at most")
        within = f" of subgraph {index}" * (index > 0)
        return Subgraph(
            [self._tensor(tensor, tensors) for tensor in tensors],
            [
                self._operator(x, len(tensors), f"operator {n}{within}")
                for n, x in enumerate(operators)
            ],
            _indexes(table["inputs"], range(len(tensors))),
            _indexes(table["outputs"], range(len(tensors))),
        )

    def _tensor(self, table: FlatTable, tensors: Sequence[FlatTable]) -> StoredTensor:
        name = table["name"] or ""
        shape, signature = _integers(table["shape"]), _integers(table["shapeSignature"])
        if (rank := max(len(shape), len(signature))) > MAX_RANK:
            raise BadDataError(f"tensor {shown(name)} has rank {rank}; {MAX_RANK} at most")
        if min(shape, default=0) < 0:
            signature, shape = signature or shape, tuple(max(size, 1) for size in shape)
        quantization, sparsity = table["quantization"], table["sparsity"]
        extras = [field for field in table.present() if field not in _TENSOR_FIELDS]
        blocks = None
        if number := quantization and quantization["detailsType"]:
            kind = self._enums["QuantizationDetails"].get(number, f"details {number}")
            if kind == "BlockwiseQuantization" and (details := quantization["details"]):
                blocks = self._blocks(details, tensors)
                extras += self._unknown_in_blocks(details, tensors)
            else:
                extras.append(kind)
        return StoredTensor(
            name=name,
            element=" with ".join([self._element(table), *extras[:1]]),
            shape=shape,
            signature=signature if min(signature, default=0) < 0 else (),
            has_rank=table["hasRank"],
            scales=_or_empty(quantization and quantization["scale"]),
            zero_points=_or_empty(quantization and quantization["zeroPoint"]),
            quantized_axis=quantization["quantizedDimension"] if quantization else 0,
            data=item(self._buffers, table["buffer"], "buffer"),
            is_variable=table["isVariable"],
            sparsity=sparsity and _sparsity(sparsity),
            blocks=blocks,
        )

    def _element(self, tensor: FlatTable) -> str:
        return self._enums["TensorType"].get(tensor["type"], f"type {tensor['type']}")

    def _blocks(self, details: FlatTable, tensors: Sequence[FlatTable]) -> StoredBlocks:
        scales = item(tensors, details["scales"], "tensor")
        data = item(self._buffers, scales["buffer"], "buffer")
        return StoredBlocks(details["blockSize"], self._element(scales), data)

    def _unknown_in_blocks(self, details: FlatTable, tensors: Sequence[FlatTable]) -> list[str]:
        """Return the fields that make the blocks other than symmetric runs along a row."""
        implied = {"scales", "blockSize", "zeroPoints"}
        if "blockShape" in details.fields and _integers(details["blockShape"]) == (
            1,
            details["blockSize"],
        ):
            implied.add("blockShape")
        # Files mark no zero points with -1, or leave the field at 0.
        if (index := details["zeroPoints"]) > 0:
            zero_points = item(self._buffers, item(tensors, index, "tensor")["buffer"], "buffer")
            self._file.spend(zero_points.size)
            if zero_points.any():
                implied.remove("zeroPoints")
        return [name for name in details.present() if name not in implied]

    def _operator(self, table: FlatTable, tensor_count: int, place: str) -> Operator:
        options = table["builtinOptions"] or table["builtinOptions2"]
        custom = self._appended(table["largeCustomOptionsOffset"], table["largeCustomOptionsSize"])
        self._file.spend(custom.size)
        return Operator(
            name=item(self._operator_names, table["opcodeIndex"], "operator code"),
            inputs=_indexes(table["inputs"], range(ABSENT, tensor_count)),
            outputs=_indexes(table["outputs"], range(tensor_count)),
            intermediates=_indexes(table["intermediates"], range(tensor_count)),
            options={
                name: _integers(value) if isinstance(value, np.ndarray) else value
                for name in (options.fields if options else ())
                if (value := options[name]) is not None
            },
            custom_options=custom.tobytes() or _or_empty(table["customOptions"]).tobytes(),
            version=self._versions[table["opcodeIndex"]],
            place=place,
            stated=[
                *(options.present() if options else ()),
                *(name for name in table.present() if name not in table.fields),
            ],
        )

    def _operator_name(self, table: FlatTable) -> str:
        # Codes outgrew a byte: old files fill only the one field, and new ones cap it at 127.
        # Circle's own codes are negative, and its old files stored them unsigned.
        old, new = table["deprecatedBuiltinCode"], table["builtinCode"]
        code = old if self._is_circle and old < 0 else new or old
        name = self._enums["BuiltinOperator"].get(code, f"builtin number {code}")
        if name == "CUSTOM":
            return f"CUSTOM:{printable((table['customCode'] or '')[:_MAX_NAME_SHOWN])}"
        return name

    def _buffer(self, table: FlatTable) -> Array:
        appended = self._appended(table["offset"], table["size"])
        return appended if appended.size else table.view("data")

    def _appended(self, offset: int, size: int) -> Array:
        """Return bytes that a large file keeps after its flatbuffer. An offset of 1 means none."""
        return self._file.array("uint8", offset, size) if offset > 1 else _EMPTY


def shown(name: str) -> str:
    """Return a tensor's name, quoted and shortened for a message."""
    return repr(name[:_MAX_NAME_SHOWN])


def require_same_type(a: StoredTensor, b: StoredTensor, operator: Operator) -> None:
    """Raise unless one tensor can stand for the other, as an operator passes it on."""
    pairs = (a.scales, b.scales), (a.zero_points, b.zero_points)
    is_alike = a.element.startswith("FLOAT") or all(np.array_equal(*pair) for pair in pairs)
    if a.element != b.element or not is_alike:
        found = f"{shown(a.name)} and {shown(b.name)} differ in type or quantisation"
        raise BadDataError(f"{operator.name} ({operator.place}): {found}")


def _sparsity(table: FlatTable) -> Sparsity:
    def values(vector: FlatTable | None) -> Array | None:
        return _or_empty(vector["values"]).astype(np.int64) if vector else None

    levels = [
        Level(level["denseSize"], values(level["arraySegments"]), values(level["arrayIndices"]))
        for level in table["dimMetadata"] or ()
    ]
    if len(levels) > MAX_RANK:
        raise BadDataError(f"a sparse tensor has {len(levels)} dimensions; {MAX_RANK} at most")
    return Sparsity(_integers(table["traversalOrder"]), _integers(table["blockMap"]), levels)


def _or_empty(vector: Array | None) -> Array:
    return _EMPTY if vector is None else vector


def _integers(vector: Array | None) -> Dims:
    return tuple(_or_empty(vector).tolist())


def _indexes(vector: Array | None, valid: range) -> Dims:
    indexes = _integers(vector)
    for index in indexes:
        if index not in valid:
            raise corrupt(f"it refers to tensor {index} of {valid.stop}")
    return indexes


def item(items: Sequence[Any], index: int, noun: str) -> Any:
    """Return the item to which an index in the file refers."""
    if not 0 <= index < len(items):
        raise corrupt(f"it refers to {noun} {index} of {len(items)}")
    return items[index]
