"""From a file to a model. A format is recognised by its content, never by the file's name."""

from pathlib import Path

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.text import printable
from nnapi_py.frontends import nnpackage
from nnapi_py.frontends.files import Content, foreign, map_file
from nnapi_py.ir.spec import ModelSpec

_FLATBUFFER_IDENTIFIERS = (b"TFL3", b"CIR0")


def load(path: Path) -> ModelSpec:
    """The model in a .tflite or .circle file, an nnpackage or a capture."""
    context = f"cannot load {printable(str(path))}"
    try:
        return _parse(_content(path))
    except OSError as error:
        raise BadDataError(f"{context}: {error.strerror}") from None
    except Error as error:
        raise error.within(context) from None


def _content(path: Path) -> Content:
    if path.is_dir():
        return nnpackage.model_in_folder(path)
    content = map_file(path)
    return nnpackage.model_in_zip(path) if content[:4] in nnpackage.ZIP_MAGIC else content


def _parse(content: Content) -> ModelSpec:
    if content[4:8] not in _FLATBUFFER_IDENTIFIERS:
        raise foreign(content)
    # The schema's bindings take a tenth of a second to import.
    from nnapi_py.frontends.tflite import reader, subgraphs

    return subgraphs.translate(reader.read(content))
