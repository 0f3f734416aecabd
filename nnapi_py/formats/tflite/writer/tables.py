"""Numbers the tensors, buffers, operator codes and subgraphs, and gives the schema's tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from nnapi_py.core.types import Array, BlockScales, OperandType
from nnapi_py.declare.dtypes import FLOAT16, FLOAT32
from nnapi_py.formats.files import CIRCLE_IDENTIFIER
from nnapi_py.formats.tflite.reader import ABSENT
from nnapi_py.formats.tflite.schema import schema_for
from nnapi_py.formats.tflite.writer.elements import element_number
from nnapi_py.formats.tflite.writer.packing import Member
from nnapi_py.formats.tflite.writer.records import OperatorRecord, SignatureRecord, SubgraphRecord
from nnapi_py.ir.builder import constant, value_of
from nnapi_py.ir.spec import Operand, StoredMetadata

Table: TypeAlias = dict[str, Any]

_TFLITE_VERSION, _CIRCLE_VERSION = 3, 0
_LAST_BYTE_CODE = 127
_COMPARED_BYTES = 256
# These refer to operators and tensors by their numbers in the file that they came from.
_STALE_METADATA = {"OfflineMemoryAllocation", "model_control_dependencies", "debug_metadata"}


def model_table(
    main: SubgraphRecord,
    signatures: Mapping[str, SignatureRecord],
    metadata: StoredMetadata,
    identifier: bytes,
) -> Table:
    """Return the schema's `Model`."""
    file = _Numbering(identifier)
    for subgraph in (main, *(signature.subgraph for signature in signatures.values())):
        file.subgraph_number(subgraph)
    tables = [file.subgraph(subgraph) for subgraph in file.subgraphs]  # the list grows meanwhile

    def names(positions: Mapping[str, int], tensors: Sequence[int]) -> list[Table]:
        return [{"name": name, "tensorIndex": tensors[at]} for name, at in positions.items()]

    return {
        "version": _CIRCLE_VERSION if identifier == CIRCLE_IDENTIFIER else _TFLITE_VERSION,
        "description": metadata.description,
        "metadata": [
            {"name": name, "buffer": file.buffer(data)}
            for name, data in metadata.buffers.items()
            if name not in _STALE_METADATA
        ],
        "signatureDefs": [
            {
                "signatureKey": name,
                "subgraphIndex": (number := file.subgraph_number(subgraph)),
                "inputs": names(inputs, tables[number]["inputs"]),
                "outputs": names(outputs, tables[number]["outputs"]),
            }
            for name, (subgraph, inputs, outputs) in signatures.items()
        ],
        "buffers": file.buffers,
        "operatorCodes": [file.operator_code(*code) for code in file.codes],
        "subgraphs": tables,
    }


class _Numbering:
    def __init__(self, identifier: bytes) -> None:
        self.subgraphs: list[SubgraphRecord] = []
        self.buffers: list[Table] = [{}]  # the first stands for none
        self.codes: dict[tuple[str, int], int] = {}
        self._schema = schema_for(identifier)
        self._subgraph_numbers: dict[SubgraphRecord, int] = {}
        self._buffer_numbers: dict[object, int] = {}

    def subgraph_number(self, subgraph: SubgraphRecord) -> int:
        if subgraph not in self._subgraph_numbers:
            self._subgraph_numbers[subgraph] = len(self.subgraphs)
            self.subgraphs.append(subgraph)
        return self._subgraph_numbers[subgraph]

    def buffer(self, array: Array) -> int:
        """Return the number of an array's buffer. Weights that share memory share one."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        key = data.tobytes() if data.size <= _COMPARED_BYTES else (data.ctypes.data, data.size)
        if key not in self._buffer_numbers:
            self._buffer_numbers[key] = len(self.buffers)
            self.buffers.append({"data": data})
        return self._buffer_numbers[key]

    def operator_code(self, name: str, version: int) -> Table:
        builtin, _, custom = name.partition(":")
        code = self._schema.number("BuiltinOperator", builtin)
        return {
            "deprecatedBuiltinCode": min(code, _LAST_BYTE_CODE),
            "builtinCode": code,
            "customCode": custom or None,
            "version": version,
        }

    def subgraph(self, subgraph: SubgraphRecord) -> Table:
        numbers: dict[Operand, int] = {}

        def numbered(tensors: Iterable[Operand | None]) -> list[int]:
            return [ABSENT if x is None else numbers.setdefault(x, len(numbers)) for x in tensors]

        table: Table = {"name": subgraph.name, "inputs": numbered(subgraph.inputs)}
        table["operators"] = [
            self._operator(operator)
            | {"inputs": numbered(operator.inputs), "outputs": numbered(operator.outputs)}
            | {"intermediates": numbered(operator.intermediates) or None}
            for operator in subgraph.operators
        ]
        table["outputs"] = numbered(subgraph.outputs)
        block_scales = {x: _scales_tensor(x.type.blocks) for x in numbers if x.type.blocks}
        scale_numbers = dict(zip(block_scales, numbered(block_scales.values()), strict=True))
        table["tensors"] = [
            self._tensor(x, scale_numbers.get(x))
            | {"name": x.name or f"tensor_{n}", "isVariable": x in subgraph.states}
            for x, n in numbers.items()
        ]
        return table

    def _operator(self, operator: OperatorRecord) -> Table:
        code = self.codes.setdefault((operator.name, operator.version), len(self.codes))
        options = {
            name: self.subgraph_number(value) if isinstance(value, SubgraphRecord) else value
            for name, value in operator.options.items()
        }
        table: Table = {"opcodeIndex": code, "customOptions": [*operator.custom_options] or None}
        if operator.table:
            is_early = operator.table in self._schema.enums["BuiltinOptions"].values()
            union = "builtinOptions" if is_early else "builtinOptions2"
            table[union] = Member(operator.table, options)
        return table

    def _tensor(self, tensor: Operand, scales: int | None) -> Table:
        shape, value = list(tensor.type.shape or ()), value_of(tensor)
        if shape and (channels := tensor.type.channels):
            shape[channels.axis] = len(channels.scales)
        return {
            "type": element_number(tensor.type),
            "shape": [1 if size is None else size for size in shape],
            "shapeSignature": [-1 if x is None else x for x in shape] if None in shape else None,
            "hasRank": tensor.type.shape is not None,
            "quantization": _quantization(tensor.type, scales),
            "buffer": 0 if value is None else self.buffer(value),
        }


def _scales_tensor(blocks: BlockScales) -> Operand:
    return constant(blocks.scales, OperandType(FLOAT16 if blocks.scales.itemsize == 2 else FLOAT32))


def _quantization(tensor: OperandType, scales: int | None) -> Table | None:
    """`scales` is the number of the tensor that holds those of its blocks."""
    if tensor.blocks:
        details = {"scales": scales, "zeroPoints": ABSENT, "blockSize": tensor.blocks.size}
        return {"details": Member("BlockwiseQuantization", details)}
    if channels := tensor.channels:
        return {
            "scale": channels.scales,
            "zeroPoint": channels.zero_points or [0] * len(channels.scales),
            "quantizedDimension": channels.axis,
        }
    return {"scale": [tensor.scale], "zeroPoint": [tensor.zero_point]} if tensor.scale else None
