"""Reads the tables of an untrusted flatbuffer by field name, checking every offset."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_OPERANDS
from nnapi_py.core.types import Array
from nnapi_py.formats.files import corrupt
from nnapi_py.formats.tflite.schema import Schema

_SCALARS = {np.dtype(code).name: struct.Struct(f"<{code}") for code in "?bBhHiIqQfd"}
_OFFSET_BYTES = 4
# Tables may share their parts, so a small file could describe an endless model.
_MAX_REUSE = 8
_TABLE_BYTES = 32


class Flatbuffer:
    """A file's bytes, with a budget that keeps the cost of reading them linear in their size."""

    def __init__(self, content: bytes, schema: Schema) -> None:
        self.schema = schema
        self._content, self._size = content, len(content)
        self._vtables: dict[int, list[int]] = {}
        self._budget = _MAX_REUSE * len(content)

    def root(self, kind: str) -> FlatTable:
        """Return the table at which the file starts."""
        return FlatTable(self, kind, self.follow(0))

    def scalar(self, type: str, position: int) -> Any:
        """Return the number at a position."""
        layout = _SCALARS[type]
        if not 0 <= position <= self._size - layout.size:
            raise self._past_the_end()
        return layout.unpack_from(self._content, position)[0]

    def field_offsets(self, vtable: int) -> list[int]:
        """Return the offset of each slot of the tables that share the vtable at a position."""
        if vtable not in self._vtables:
            # A vtable has its own size and the table's, and then an offset for each slot.
            slots = max(self.scalar("uint16", vtable) // 2 - 2, 0)
            self.spend(slots)
            self._vtables[vtable] = self.array("uint16", vtable + 4, slots).tolist()
        return self._vtables[vtable]

    def array(self, type: str, position: int, count: int) -> Array:
        """Return a view of the numbers from a position on."""
        if not 0 <= position <= self._size - count * _SCALARS[type].size:
            raise self._past_the_end()
        return np.frombuffer(self._content, type, count, position)

    def follow(self, position: int) -> int:
        """Return the position to which the offset at `position` points."""
        return position + int(self.scalar("uint32", position))

    def spend(self, size: int) -> None:
        """Charge the budget for bytes that are about to be copied or examined."""
        self._budget -= size
        if self._budget < 0:
            raise corrupt(f"it describes more than its {self._size} bytes can hold")

    def _past_the_end(self) -> BadDataError:
        return corrupt(f"it points past its end at {self._size} bytes")


class FlatTable:
    """One table of a flatbuffer. `table[name]` is a field's value, or its default, or None.

    A vector of numbers is an array, and any other vector a list.
    """

    def __init__(self, file: Flatbuffer, kind: str, position: int) -> None:
        self.kind, self.fields = kind, file.schema.tables[kind]
        self._file, self._position = file, position
        self._offsets = file.field_offsets(position - file.scalar("int32", position))
        if len(self._offsets) > len(self.fields):
            file.spend(len(self._offsets) - len(self.fields))

    def __getitem__(self, name: str) -> Any:
        slot, kind, default = self.fields[name]
        if (position := self._find(slot)) is None:
            return default
        if kind in _SCALARS:
            return self._file.scalar(kind, position)
        if members := self._file.schema.enums.get(kind):
            kind = members.get(self[name + "Type"], "NONE")
        return None if kind == "NONE" else self._value(kind, position)

    def present(self) -> list[str]:
        """Return the fields that are stored with other than their default.

        One from a later schema is called "field N".
        """
        stored = (name for name, field in self.fields.items() if self._find(field.slot))
        names = [
            x for x in stored if (default := self.fields[x].default) is None or self[x] != default
        ]
        known = max((field.slot + 1 for field in self.fields.values()), default=0)
        return names + [f"field {n}" for n in range(known, len(self._offsets)) if self._offsets[n]]

    def view(self, name: str) -> Array:
        """Return a vector of bytes without charging the budget, so that weights may be shared."""
        if (position := self._find(self.fields[name].slot)) is None:
            return np.empty(0, np.uint8)
        return self._file.array("uint8", *self._vector(position))

    def _find(self, slot: int) -> int | None:
        offset = self._offsets[slot] if slot < len(self._offsets) else 0
        return self._position + offset if offset else None

    def _vector(self, position: int) -> tuple[int, int]:
        start = self._file.follow(position)
        return start + _OFFSET_BYTES, self._file.scalar("uint32", start)

    def _value(self, type: str, position: int) -> Any:
        file = self._file
        if type in _SCALARS:
            return file.scalar(type, position)
        if type == "string":
            return self._value("[uint8]", position).tobytes().decode(errors="replace")
        if not type.startswith("["):
            return FlatTable(file, type, file.follow(position))
        element, (start, count) = type[1:-1], self._vector(position)
        if element in _SCALARS:
            array = file.array(element, start, count)
            file.spend(array.nbytes)
            return array
        file.spend(count * _TABLE_BYTES)
        if count > MAX_OPERANDS:
            raise BadDataError(f"the file has a list of {count} items; {MAX_OPERANDS} at most")
        return [self._value(element, start + _OFFSET_BYTES * n) for n in range(count)]
