"""Writes the lists of what model files may not hold, in docs/model-files.md, from the loader."""

import re
import textwrap
from pathlib import Path

from nnapi_py.formats.files import CIRCLE_IDENTIFIER
from nnapi_py.formats.tflite import composites, variables
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.schema import schema_for
from nnapi_py.formats.tflite.tensors import CODES

PAGE = Path(__file__).resolve().parents[1] / "docs" / "model-files.md"
START, END = "<!-- Written by tools/refused_table.py. -->", "<!-- End of the written part. -->"

# These are rewritten away before the operator table is consulted.
REWRITTEN = {composites.COMPOSITE, *variables.OPERATORS, "RESOURCE"}
NOT_OPERATORS = {"CUSTOM", "DELEGATE", "PLACEHOLDER_FOR_GREATER_OP_CODES"}


def item(title: str, names: set[str]) -> str:
    """Return an item of a list."""
    text = f"- **{title}:** {', '.join(f'`{name}`' for name in sorted(names))}."
    return textwrap.fill(text, 120, subsequent_indent="  ")


def section() -> str:
    """Return the lists."""
    known = {*OPERATORS, *CODES, *REWRITTEN, *NOT_OPERATORS}
    tflite, circle = (schema_for(mark).enums for mark in (b"TFL3", CIRCLE_IDENTIFIER))
    operators, circle_operators = (
        {*x["BuiltinOperator"].values()} - known for x in (tflite, circle)
    )
    stablehlo = {name for name in operators if name.startswith("STABLEHLO_")}
    custom = {name.removeprefix("CUSTOM:") for name in OPERATORS if name.startswith("CUSTOM:")}
    return "\n".join(
        [
            item("Builtin operators", operators - stablehlo),
            item("StableHLO operators", {name.removeprefix("STABLEHLO_") for name in stablehlo}),
            item("Circle's operators", circle_operators - operators),
            item("Flex operators, and every custom operator except", custom),
            item("Element types", {*circle["TensorType"].values()} - known),
        ]
    )


def page() -> str:
    """Return the page with its lists up to date."""
    pattern = f"(?s){re.escape(START)}.*{re.escape(END)}"
    return re.sub(pattern, f"{START}\n{section()}\n{END}", PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
