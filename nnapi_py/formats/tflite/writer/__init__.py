"""Writes .tflite and .circle files.

`lowering` turns each operation into operators that LiteRT has, `entries` adds the signatures and
the state, `tables` numbers it all, and `packing` makes the bytes.
"""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from nnapi_py.core.errors import Error
from nnapi_py.core.text import printable
from nnapi_py.formats.files import CIRCLE_IDENTIFIER, TFLITE_IDENTIFIER
from nnapi_py.formats.tflite.schema import schema_for
from nnapi_py.formats.tflite.writer.entries import lower_entries
from nnapi_py.formats.tflite.writer.packing import pack
from nnapi_py.formats.tflite.writer.tables import model_table
from nnapi_py.host.files import write_atomically
from nnapi_py.ir.spec import ModelSpec

IDENTIFIERS = {".tflite": TFLITE_IDENTIFIER, ".circle": CIRCLE_IDENTIFIER}


def save(path: Path, spec: ModelSpec) -> None:
    """Write a model in the format of the path's suffix, or raise and write nothing."""
    try:
        content = serialize(spec, IDENTIFIERS[path.suffix.lower()])
    except Error as error:
        raise error.within(f"cannot write {printable(str(path))}") from None
    write_atomically(path, [content], is_model=True)


def serialize(spec: ModelSpec, identifier: bytes = TFLITE_IDENTIFIER) -> bytes:
    """Return a model's file, or raise an error that names every operation that it cannot hold."""
    model = model_table(*lower_entries(spec), spec.metadata, identifier)
    return _with_files(pack(schema_for(identifier), model, identifier), spec.metadata.files)


def _with_files(content: bytes, files: Mapping[str, bytes]) -> bytes:
    """Append the files that the metadata refers to, as a zip."""
    if not files:
        return content
    stream = BytesIO(content)
    stream.seek(len(content))
    with ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(ZipInfo(name), data)
    return stream.getvalue()
