"""Loads and saves model files. One is loaded by its content, never by its name."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.text import printable
from nnapi_py.formats.capture import Capture
from nnapi_py.formats.files import file_format, foreign, format_of, read_file
from nnapi_py.formats.input_shapes import InputShapes, resize
from nnapi_py.host.files import MODEL_SUFFIXES
from nnapi_py.ir.spec import ModelSpec

# Each format's modules are imported when a file needs them.
if TYPE_CHECKING:
    from nnapi_py.formats.bundles.bundle import Bundle


def load(path: Path, shapes: InputShapes | None = None, member: str | None = None) -> ModelSpec:
    """Load the model in a .tflite or .circle file, a bundle or a capture."""
    return load_with_run(path, shapes, member).spec


def load_with_run(
    path: Path, shapes: InputShapes | None = None, member: str | None = None
) -> Capture:
    """Load a model, and from a capture that keeps its shapes also the recorded run."""
    with _reporting(path):
        if bundle := _bundle(path):
            return Capture(bundle.load(lambda *given: _parse(*given).spec, shapes or {}, member))
        if member is not None:
            raise BadDataError(f"it is no bundle, so it has no member {member!r}")
        return _parse(read_file(path), shapes or {})


def members(path: Path) -> list[str]:
    """Return the names of the models in a bundle, and none for any other model file."""
    with _reporting(path):
        return list(bundle.members) if (bundle := _bundle(path)) else []


def _bundle(path: Path) -> Bundle | None:
    if not (path.is_dir() or format_of(path) == "zip"):
        return None
    from nnapi_py.formats.bundles.bundle import Bundle

    return Bundle(path if path.is_dir() else read_file(path))


def save(path: Path, spec: ModelSpec) -> None:
    """Write a model as .tflite or .circle if its name ends so, and otherwise as a capture."""
    if path.suffix.lower() in MODEL_SUFFIXES:
        from nnapi_py.formats.tflite.writer import save
    else:
        from nnapi_py.formats.capture.writer import save
    save(path, spec)


def _parse(content: bytes, shapes: InputShapes) -> Capture:
    match file_format(content):
        case "flatbuffer":
            from nnapi_py.formats.tflite import loader

            return Capture(loader.load(content, shapes))
        case "capture":
            from nnapi_py.formats.capture import reader

            capture = reader.read(content)
            return Capture(resize(capture.spec, shapes)) if shapes else capture
    raise foreign(content)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    context = f"cannot load {printable(str(path))}"
    try:
        yield
    except OSError as error:
        raise BadDataError(f"{context}: {error.strerror}") from None
    except Error as error:
        raise error.within(context) from None
