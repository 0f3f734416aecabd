"""Loads model files. A format is recognised by its content, never by the file's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.text import printable
from nnapi_py.formats.capture import Capture
from nnapi_py.formats.files import file_format, foreign, read_file
from nnapi_py.formats.input_shapes import InputShapes, resize
from nnapi_py.ir.spec import ModelSpec

# Each format's modules are imported when a file needs them.


def load(path: Path, shapes: InputShapes | None = None, member: str | None = None) -> ModelSpec:
    """Load the model in a .tflite or .circle file, a bundle or a capture."""
    return load_with_run(path, shapes, member).spec


def load_with_run(
    path: Path, shapes: InputShapes | None = None, member: str | None = None
) -> Capture:
    """Load a model, and from a capture that keeps its shapes also the recorded run."""
    with _reporting(path):
        content = None if path.is_dir() else read_file(path)
        if content is None or file_format(content) == "zip":
            from nnapi_py.formats.bundles.bundle import Bundle

            bundle = Bundle(content or path)
            return Capture(bundle.load(lambda *given: _parse(*given).spec, shapes or {}, member))
        if member is not None:
            raise BadDataError(f"it is no bundle, so it has no member {member!r}")
        return _parse(content, shapes or {})


def members(path: Path) -> list[str]:
    """Return the names of the models in a bundle, and none for any other model file."""
    from nnapi_py.formats.bundles.bundle import Bundle

    with _reporting(path):
        content = None if path.is_dir() else read_file(path)
        is_bundle = content is None or file_format(content) == "zip"
        return list(Bundle(content or path).members) if is_bundle else []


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
