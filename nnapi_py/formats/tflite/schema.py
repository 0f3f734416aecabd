"""The flatbuffer schemas of .tflite and .circle files, as data.

tools/tflite_schema.py derives schema.json. In it, an enum or a union maps numbers to names, and a
table maps slots to fields. The Circle part holds only the entries that differ.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nnapi_py.formats.files import CIRCLE_IDENTIFIER


class TableField(NamedTuple):
    """`type` is a scalar as numpy names it, "string", a table, a union, or "[element]".

    The slot before a union's holds the number of its member.
    """

    slot: int
    type: str
    default: Any = None


class Schema(NamedTuple):
    """The tables' fields by name, and the members of enums and unions by number."""

    tables: dict[str, dict[str, TableField]]
    enums: dict[str, dict[int, str]]

    def number(self, enum: str, member: str) -> int:
        """Return the number of a member of an enum or a union."""
        return next(number for number, name in self.enums[enum].items() if name == member)


@cache
def schema_for(identifier: bytes) -> Schema:
    """Return the schema of the files that have this identifier."""
    dialects = json.loads(Path(__file__).with_name("schema.json").read_bytes())
    base = dialects["tflite"]
    changes = dialects["circle"] if identifier == CIRCLE_IDENTIFIER else {}
    schema = Schema({}, {})
    for name in base | changes:
        entries = {int(key): x for key, x in (base.get(name, {}) | changes.get(name, {})).items()}
        if any(isinstance(entry, str) for entry in entries.values()):
            schema.enums[name] = entries
        else:
            schema.tables[name] = {x[0]: TableField(slot, *x[1:]) for slot, x in entries.items()}
    return schema
