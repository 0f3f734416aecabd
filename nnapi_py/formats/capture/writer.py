"""Writes a capture."""

import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.types import Array, OperandType
from nnapi_py.formats.capture import CHECKSUM, MAGIC, PREAMBLE, VERSION, Arrays, Json
from nnapi_py.formats.files import Blocks, padded
from nnapi_py.host.files import write_atomically
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand


def save(
    path: Path, spec: ModelSpec, inputs: Arrays | None = None, outputs: Arrays | None = None
) -> None:
    """Write a capture. `inputs` and `outputs` are those of a run, including the model's state."""
    write_atomically(path, _with_checksum(_CaptureWriter(spec).chunks(inputs, outputs)))


def _with_checksum(chunks: Iterator[bytes]) -> Iterator[bytes]:
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
        yield chunk
    yield CHECKSUM.pack(checksum)


def _needs_version_2(model: ModelSpec) -> bool:
    codes = (operand.type.code for operand in model.operands)
    return bool(model.variables) or any(code > OperandCode.TENSOR_COMPLEX64 for code in codes)


class _CaptureWriter:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._signatures = dict(spec.signatures)
        entries = [*(x.spec for x in self._signatures.values() if x.spec), spec]
        models = dict.fromkeys(model for entry in entries for model in entry.callees_first())
        self._numbers = {model: number for number, model in enumerate(models)}
        self._blocks = Blocks()

    def chunks(self, inputs: Arrays | None, outputs: Arrays | None) -> Iterator[bytes]:
        description: Json = {
            "models": [self._model(model) for model in self._numbers],
            "inputs": self._run(inputs, self._spec.interface.inputs),
            "outputs": self._run(outputs, self._spec.interface.outputs),
        }
        additions = {"signatures": self._signature_list(), "metadata": self._metadata()}
        description |= {key: value for key, value in additions.items() if value}
        # A capture that needs nothing of version 2 opens in the earlier release too.
        is_new = any(additions.values()) or any(map(_needs_version_2, self._numbers))
        text = json.dumps(description, separators=(",", ":")).encode()
        yield padded(PREAMBLE.pack(MAGIC, VERSION if is_new else 1, len(text)) + text)
        yield from self._blocks.chunks()

    def _signature_list(self) -> list[Json]:
        return [
            {
                "name": name,
                "model": self._numbers[spec or self._spec],
                "inputs": dict(inputs),
                "outputs": dict(outputs),
            }
            for name, (inputs, outputs, spec) in self._signatures.items()
        ]

    def _metadata(self) -> Json | None:
        description, buffers, files = self._spec.metadata
        if not (description or buffers or files):
            return None
        return {
            "description": description,
            "buffers": {name: self._bytes(array) for name, array in buffers.items()},
            "files": {name: self._bytes(np.frombuffer(files[name], np.uint8)) for name in files},
        }

    def _bytes(self, array: Array) -> Json:
        return {"shape": array.shape, "offset": self._blocks.add(array)}

    def _model(self, spec: ModelSpec) -> Json:
        initial = self._run(
            [x.initial for x in spec.variables], spec.state_types[: len(spec.variables)]
        )
        variables = [
            {"container": variable.container, "name": variable.name, "initial": value}
            for variable, value in zip(spec.variables, initial or (), strict=True)
        ]
        return {
            "operands": [self._operand(operand) for operand in spec.operands],
            "operations": [[kind.name, *operands] for kind, *operands in spec.operations],
            "inputs": spec.inputs,
            "outputs": spec.outputs,
            "relaxed": spec.relaxed,
            "android_rules": spec.android_rules,
            "state_count": spec.state_count,
        } | ({"variables": variables} if variables else {})

    def _operand(self, operand: Operand) -> Json:
        declared, value = operand.type, operand.value
        extension, channels, blocks = declared.extension, declared.channels, declared.blocks
        optional = {
            "name": operand.name,
            "scale": declared.scale,
            "zero_point": declared.zero_point,
            "channels": channels and channels[:2],
            "zero_points": channels and channels.zero_points,
            "blocks": blocks
            and [blocks.size, blocks.scales.dtype.name, self._blocks.add(blocks.scales)],
            "extension": extension and [extension.extension, extension.code, extension.data.hex()],
            "omitted": value is OMITTED,
        }
        described: Json = {"type": declared.code.name, "shape": declared.shape}
        described |= {key: field for key, field in optional.items() if field}
        if isinstance(value, ModelSpec):
            return {**described, "model": self._numbers[value]}
        if isinstance(value, np.ndarray):
            return {**described, "offset": self._store(value, declared)}
        return described

    def _run(self, arrays: Arrays | None, types: Sequence[OperandType]) -> list[Any] | None:
        if arrays is None:
            return None
        return [
            None if array is None else {"shape": array.shape, "offset": self._store(array, like)}
            for array, like in zip(arrays, types, strict=True)
        ]

    def _store(self, array: Array, type: OperandType) -> int:
        return self._blocks.add(array.astype(type.dtype, casting="equiv", copy=False))
