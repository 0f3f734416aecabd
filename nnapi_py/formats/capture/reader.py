"""Reads a capture."""

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_NESTING, MAX_RANK, MAX_TENSOR_BYTES
from nnapi_py.core.shapes import Shape
from nnapi_py.core.text import printable
from nnapi_py.core.types import Array, BlockScales, ChannelScales, OperandType
from nnapi_py.declare.dtypes import FLOAT16, FLOAT32
from nnapi_py.formats.capture import CHECKSUM, PREAMBLE, VERSION, Arrays, Capture, Json
from nnapi_py.formats.files import aligned, corrupt
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import (
    OMITTED,
    ModelSpec,
    Operand,
    Operation,
    SignatureSpec,
    StoredMetadata,
    Variable,
)
from nnapi_py.kernels.custom import find_operand_type, load_installed_extensions
from nnapi_py.ops import BY_NAME

_BYTES = OperandType(OperandCode.TENSOR_QUANT8_ASYMM)
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


def read(content: bytes) -> Capture:
    """Parse a file that starts with `MAGIC`. Its arrays are views of `content`."""
    if len(content) < PREAMBLE.size + CHECKSUM.size:
        raise corrupt(f"it has only {len(content)} bytes")
    _, version, length = PREAMBLE.unpack_from(content)
    if not 1 <= version <= VERSION:
        raise BadDataError(f"the capture has version {version}; this release reads 1 to {VERSION}")
    body = memoryview(content)[: -CHECKSUM.size]
    if CHECKSUM.pack(zlib.crc32(body)) != content[-CHECKSUM.size :]:
        raise corrupt("its checksum does not match")
    end = PREAMBLE.size + length
    try:
        return _CaptureReader(body[aligned(end) :]).capture(
            json.loads(content[PREAMBLE.size : end])
        )
    except _MALFORMED as error:
        raise corrupt(f"its description is malformed ({error!r:.100})") from None


class _CaptureReader:
    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._models: list[ModelSpec] = []
        self._arrays: dict[object, Array] = {}
        self._depths: dict[ModelSpec, int] = {}

    def capture(self, described: Json) -> Capture:
        for model in described["models"]:
            self._models.append(self._model(model))
        spec = self._models[-1]
        spec.signatures = {
            str(x["name"]): self._signature(x) for x in described.get("signatures", ())
        }
        if metadata := described.get("metadata"):
            spec.metadata = self._metadata(metadata)
        inputs = self._run(described["inputs"], spec.types(spec.inputs))
        return Capture(spec, inputs, self._run(described["outputs"], spec.types(spec.outputs)))

    def _signature(self, described: Json) -> SignatureSpec:
        spec = self._models[_below(len(self._models), described["model"])]
        inputs, outputs = (
            {name: _below(len(ends) - spec.state_count, at) for name, at in described[side].items()}
            for side, ends in (("inputs", spec.inputs), ("outputs", spec.outputs))
        )
        return SignatureSpec(inputs, outputs, None if spec is self._models[-1] else spec)

    def _metadata(self, described: Json) -> StoredMetadata:
        buffers, files = (
            {name: self._array(array, _BYTES) for name, array in described[part].items()}
            for part in ("buffers", "files")
        )
        if sum(array.size for array in files.values()) > len(self._data):
            raise corrupt("its packed files overlap")
        copies = {name: array.tobytes() for name, array in files.items()}
        return StoredMetadata(str(described["description"]), buffers, copies)

    def _model(self, described: Json) -> ModelSpec:
        operands = [self._operand(operand) for operand in described["operands"]]

        def indexes(listed: list[Any]) -> tuple[int, ...]:
            return tuple(_below(len(operands), index) for index in listed)

        inputs, outputs = indexes(described["inputs"]), indexes(described["outputs"])
        _require_operations({str(name) for name, _, _ in described["operations"]})
        spec = ModelSpec(
            operands,
            [Operation(BY_NAME[name], *map(indexes, x)) for name, *x in described["operations"]],
            inputs,
            outputs,
            relaxed=bool(described["relaxed"]),
            android_rules=bool(described["android_rules"]),
            state_count=_below(min(len(inputs), len(outputs)) + 1, described["state_count"]),
        )
        variables = described.get("variables", [])
        values = self._run([x["initial"] for x in variables], spec.state_types[: len(variables)])
        spec.variables = tuple(
            Variable(str(x["container"]), str(x["name"]), value)
            for x, value in zip(variables, values or (), strict=True)
        )
        for operation in spec.operations:
            spec.need(operation)
        run_order(spec)
        callees = [x.value for x in operands if isinstance(x.value, ModelSpec)]
        self._depths[spec] = max((self._depths[callee] + 1 for callee in callees), default=0)
        if self._depths[spec] > MAX_NESTING:
            raise BadDataError(f"its models nest more than {MAX_NESTING} deep, the limit")
        return spec

    def _operand(self, described: Json) -> Operand:
        operand = Operand(_type(described), name=str(described.get("name", "")))
        if operand.type.is_packed and "offset" not in described:
            raise ValueError(f"an operand is {operand.type}, but no constant")
        if "blocks" in described:
            operand.type = replace(operand.type, blocks=self._block_scales(described, operand.type))
        if "model" in described:
            operand.value = model = self._models[_below(len(self._models), described["model"])]
            if operand.type.code is OperandCode.MODEL:
                operand.type = replace(operand.type, interface=model.interface)
        elif "offset" in described:
            operand.value = self._array(described, operand.type)
        elif described.get("omitted"):
            operand.value = OMITTED
        return operand

    def _block_scales(self, described: Json, type: OperandType) -> BlockScales:
        (size, dtype, offset), (rows, columns) = described["blocks"], type.dims
        if not (type.is_packed and _below(columns + 1, size) and columns % size == 0):
            raise ValueError(f"{type} cannot have blocks of {size}")
        like = OperandType({"float16": FLOAT16, "float32": FLOAT32}[dtype])
        return BlockScales(
            size, self._array({"offset": offset, "shape": [rows, columns // size]}, like)
        )

    def _run(self, described: list[Any] | None, types: Sequence[OperandType]) -> Arrays | None:
        if described is None:
            return None
        pairs = zip(described, types, strict=True)
        return [None if array is None else self._array(array, like) for array, like in pairs]

    def _array(self, described: Json, type: OperandType) -> Array:
        offset = _below(len(self._data) + 1, described["offset"])
        dims = type.with_shape(_shape(described["shape"])).stored_dims
        if (key := (offset, dims, type.dtype)) not in self._arrays:
            view: Array = np.ndarray(dims, type.dtype, self._data, offset)
            self._arrays[key] = np.require(view, requirements="A")
        return self._arrays[key]


def _type(described: Json) -> OperandType:
    code, shape = OperandCode[described["type"]], _shape(described["shape"])
    scale, zero_point = float(described.get("scale", 0)), int(described.get("zero_point", 0))
    made = OperandType(code, shape, scale, zero_point)
    if "channels" in described:
        axis, scales = described["channels"]
        zeros = tuple(_below(384, x + 128) - 128 for x in described.get("zero_points", ()))
        size = (shape or ())[_below(len(shape or ()), axis)]
        if size not in (None, len(scales)) or len(zeros) not in (0, len(scales)):
            raise ValueError(f"{made} has {len(scales)} scales and {len(zeros)} zero points")
        made = replace(made, channels=ChannelScales(axis, tuple(map(float, scales)), zeros))
    if "extension" in described:
        name, number, data = described["extension"]
        if (extension := find_operand_type(name, number)) is None:
            raise BadDataError(f"it has operands of the extension {name!r}, which is not installed")
        made = replace(made, extension=extension._replace(data=bytes.fromhex(data)))
    if math.prod(filter(None, shape or ())) * made.dtype.itemsize > MAX_TENSOR_BYTES:
        limit = f"a tensor holds {MAX_TENSOR_BYTES} bytes at most"
        raise BadDataError(f"an operand's shape is {shapes.describe(shape)}; {limit}")
    return made


def _shape(listed: list[Any] | None) -> Shape:
    if listed is None:
        return None
    _below(MAX_RANK + 1, len(listed))
    return tuple(None if size is None else _below(MAX_TENSOR_BYTES + 1, size) for size in listed)


def _below(limit: int, number: object) -> int:
    if type(number) is not int or not 0 <= number < limit:
        raise ValueError(f"{number!r:.20} is not a whole number below {limit}")
    return number


def _require_operations(names: set[str]) -> None:
    if not names.issubset(BY_NAME):
        load_installed_extensions()
    if unknown := sorted(names.difference(BY_NAME)):
        raise BadDataError(f"nothing installed defines {printable(', '.join(unknown)):.1000}")
