"""Loads model files. A format is recognised by its content, never by the file's name."""

from pathlib import Path

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.text import printable
from nnapi_py.formats import capture, files
from nnapi_py.formats.bundles import nnpackage
from nnapi_py.formats.capture.reader import read as read_capture
from nnapi_py.ir.spec import ModelSpec


def load(path: Path) -> ModelSpec:
    """Load the model in a .tflite or .circle file, an nnpackage or a capture."""
    return load_with_run(path).spec


def load_with_run(path: Path) -> capture.Capture:
    """Load a model, and from a capture also its recorded run."""
    context = f"cannot load {printable(str(path))}"
    try:
        return _parse(_content(path))
    except OSError as error:
        raise BadDataError(f"{context}: {error.strerror}") from None
    except Error as error:
        raise error.within(context) from None


def _content(path: Path) -> bytes:
    if path.is_dir():
        return nnpackage.model_in_folder(path)
    content = files.read_file(path)
    return nnpackage.model_in_zip(content) if content[:4] in nnpackage.ZIP_MAGIC else content


def _parse(content: bytes) -> capture.Capture:
    if content[: len(capture.MAGIC)] == capture.MAGIC:
        return read_capture(content)
    if content[4:8] not in (files.TFLITE_IDENTIFIER, files.CIRCLE_IDENTIFIER):
        raise files.foreign(content)
    # A C program that only writes captures has no use for the loader.
    from nnapi_py.formats.tflite import reader, subgraphs

    return capture.Capture(subgraphs.translate(reader.read(content)))
