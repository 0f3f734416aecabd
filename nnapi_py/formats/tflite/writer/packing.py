"""Packs nested dictionaries into a flatbuffer, by the schema's field names."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import flatbuffers
import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.schema import Schema

# Kernels read weights in place, with vector instructions.
_BUFFER_ALIGNMENT = 64
_MAX_WEIGHT_BYTES = 2**31 - 2**26
_SCALAR_METHODS = {
    name: f"Prepend{name.capitalize()}Slot"
    for name in (np.dtype(code).name for code in "?bBhHiIqQfd")
}


class Member(NamedTuple):
    """The value of a union: a table, and the schema's name for its kind."""

    kind: str
    fields: Mapping[str, Any]


def pack(schema: Schema, model: Mapping[str, Any], identifier: bytes) -> bytes:
    """Return the file of a `Model` table. A field that is None is left out."""
    size = sum(buffer["data"].nbytes for buffer in model["buffers"] if buffer)
    if size > _MAX_WEIGHT_BYTES:
        raise BadDataError(
            f"its weights are {size} bytes; a file holds {_MAX_WEIGHT_BYTES} at most"
        )
    packer = _Packer(schema, min(size + size // 8 + 2**16, 2**31 - 1))
    packer.builder.Finish(packer.table("Model", model), identifier)
    return bytes(memoryview(packer.builder.Bytes)[packer.builder.Head() :])


class _Packer:
    def __init__(self, schema: Schema, size: int) -> None:
        self.builder = flatbuffers.Builder(size)
        self._schema = schema

    def table(self, kind: str, values: Mapping[str, Any]) -> int:
        fields = self._schema.tables[kind]
        scalars, offsets = {}, {}
        for name, value in values.items():
            slot, field_type, _ = fields[name]
            if value is None:
                continue
            if isinstance(value, Member):
                scalars[name + "Type"] = self._schema.number(field_type, value.kind)
                offsets[slot] = self.table(*value)
            elif field_type in _SCALAR_METHODS:
                scalars[name] = value
            else:
                offsets[slot] = self._child(field_type, value, is_buffer=kind == "Buffer")
        self.builder.StartObject(max((field.slot + 1 for field in fields.values()), default=0))
        for slot, offset in offsets.items():
            self.builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for name, value in scalars.items():
            slot, field_type, default = fields[name]
            getattr(self.builder, _SCALAR_METHODS[field_type])(slot, value, default)
        return int(self.builder.EndObject())

    def _child(self, kind: str, value: Any, *, is_buffer: bool) -> int:
        builder, element = self.builder, kind[1:-1]
        if kind == "string":
            return int(builder.CreateString(value, errors="replace"))
        if not kind.startswith("["):
            return self.table(kind, value)
        if element in _SCALAR_METHODS:
            array = np.asarray(value, element)
            if is_buffer:
                builder.Prep(_BUFFER_ALIGNMENT, array.nbytes)
            return int(builder.CreateNumpyVector(array))
        offsets = [self.table(element, each) for each in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())
