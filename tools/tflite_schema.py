"""Derives nnapi_py/formats/tflite/schema.json from ai-edge-litert and circle-schema.

Run it after upgrading either package. nnapi_py/formats/tflite/schema.py describes the result.
"""

import ast
import importlib.util
import json
import re
from pathlib import Path
from typing import Any

TARGET = Path(__file__).parents[1] / "nnapi_py" / "formats" / "tflite" / "schema.json"

Definitions = dict[str, dict[int, Any]]

# Where the dialects name one field differently, the loader sees one name.
_RENAMED = {"adjX": "adjointLhs", "adjY": "adjointRhs"}


def derive() -> dict[str, Definitions]:
    """Return TensorFlow Lite's definitions, and the entries in which Circle's differ."""
    tflite = _definitions(_source("ai_edge_litert", "schema_py_generated.py"))
    circle = _definitions(_source("circle_schema", "v0_10/circle/*.py"))
    # Later bindings omit the deprecated data format, which older files still hold.
    older = _definitions(_source("circle_schema", "v0_6/circle/SubGraph.py"))
    circle["SubGraph"] = older["SubGraph"] | circle["SubGraph"]
    differences = {
        name: {key: x for key, x in entries.items() if tflite.get(name, {}).get(key) != x}
        for name, entries in circle.items()
    }
    return {
        "tflite": tflite,
        "circle": {name: x for name, x in differences.items() if x or name not in tflite},
    }


def text() -> str:
    """Return the content of schema.json, with a line for each definition."""
    dialects = []
    for dialect, definitions in derive().items():
        lines = [
            f'  "{name}": {json.dumps(dict(sorted(entries.items())))}'
            for name, entries in sorted(definitions.items())
        ]
        dialects.append(f'"{dialect}": {{\n' + ",\n".join(lines) + "\n}")
    return "{" + ",\n".join(dialects) + "}\n"


def _source(package: str, pattern: str) -> str:
    found = importlib.util.find_spec(package)
    if not (found and found.origin):
        raise ModuleNotFoundError(package)
    return "\n".join(path.read_text() for path in sorted(Path(found.origin).parent.glob(pattern)))


def _definitions(source: str) -> Definitions:
    bodies = dict(re.findall(r"^class (\w+)\(.*\):\n((?:(?: .*)?\n)*)", source, re.MULTILINE))
    adders = re.findall(
        r"^def (\w+)\(builder, (\w+)\):\n +builder.Prepend(\w+)Slot\((\d+), .*, (.+)\)$",
        source,
        re.MULTILINE,
    )
    definitions: Definitions = {}
    for name, body in bodies.items():
        if members := re.findall(r"^    (\w+) = (-?\d+)$", body, re.MULTILINE):
            definitions[name] = {int(number): member for member, number in members}
        elif "def GetRootAs(" in body:
            definitions[name] = {}
    for function, field, scalar, slot, default in adders:
        table, accessor = re.fullmatch(r"(\w+?)Add([A-Z]\w*)", function).groups()  # type: ignore[union-attr]
        if scalar == "UOffsetTRelative":
            entry: list[Any] = [
                _reference_type(bodies[table], bodies[table + "T"], field, accessor)
            ]
        else:
            value = ast.literal_eval(default)
            entry = [scalar.lower(), bool(value) if scalar == "Bool" else value]
        definitions[table][int(slot)] = [_RENAMED.get(field, field), *entry]
    return definitions


def _reference_type(table: str, unpacker: str, field: str, accessor: str) -> str:
    """Return the type of a field that is stored out of line, as its accessor reads it."""
    code = table.partition(f"def {accessor}(")[2].partition("    def ")[0]
    if "_tab.Union(" in code:
        element = re.findall(rf"self\.{field} = (?:\w+\.)*(\w+)Creator\(", unpacker)[0]
    elif "_tab.String(" in code:
        element = "string"
    elif found := re.search(r"obj = (\w+)\(\)", code):
        element = found[1]
    else:
        element = re.findall(r"_tab\.Get\(flatbuffers\.number_types\.(\w+)Flags", code)[0].lower()
    return f"[{element}]" if code.startswith("self, j") else str(element)


if __name__ == "__main__":
    TARGET.write_text(text())
