"""What the formats share: reading a file, aligning arrays, and naming a foreign format."""

import re
from collections.abc import Iterator
from pathlib import Path

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import Array

# These stand after the first four bytes of a flatbuffer.
TFLITE_IDENTIFIER, CIRCLE_IDENTIFIER = b"TFL3", b"CIR0"

_ALIGNMENT = 64
HEAD_BYTES = 256
_CONVERT = "convert it to .tflite first"
_FORMATS = {
    "capture": rb"NNAPICAP",
    "flatbuffer": rb".{4}(TFL3|CIR0)",
    "zip": rb"\0*PK(\x03\x04|\x05\x06)|\0{200}",  # zeros in front align the first member
}
_FOREIGN = {
    rb"version https://git-lfs": "a Git LFS pointer; `git lfs pull` fetches the model itself",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml)": (
        "a web page or XML; download the raw file, not the page that shows it"
    ),
    rb"\x89HDF": f"an HDF5 file, such as Keras saves; {_CONVERT}",
    rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a]": f"an ONNX model; {_CONVERT}",
    rb"GGUF": f"a GGUF model; {_CONVERT}",
    rb"\x80[\x02-\x05]": f"a Python pickle, such as PyTorch saves; {_CONVERT}",
    rb'.{4}\0{4}\{"': f"a safetensors file, which holds weights but no graph; {_CONVERT}",
    rb"\x93NUMPY": "a numpy array, not a model",
    rb"\x89PNG|\xff\xd8\xff": "an image, not a model",
    rb"\x1f\x8b|\xfd7zXZ|BZh|\x28\xb5\x2f\xfd": "compressed; unpack it first",
}


def file_format(content: bytes) -> str | None:
    """Return "capture", "flatbuffer" or "zip" as a file's first bytes say, or else None."""
    head = content[:HEAD_BYTES]
    return next((name for name, x in _FORMATS.items() if re.match(x, head, re.DOTALL)), None)


def format_of(path: Path) -> str:
    """Return the `file_format` of a file, or raise an error that says what else it is."""
    size = path.stat().st_size
    if not path.is_file():
        raise BadDataError("it is not a regular file")
    if size == 0:
        raise BadDataError("the file is empty")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if (found := file_format(head)) is None:
        raise foreign(head)
    return found


def read_file(path: Path) -> bytes:
    """Return a model file's bytes. A mapping would crash the process if the file were truncated."""
    format_of(path)  # a foreign file may be huge
    return path.read_bytes()


def aligned(offset: int) -> int:
    """Return the next offset at which an array may start."""
    return offset + -offset % _ALIGNMENT


def padded(chunk: bytes) -> bytes:
    """Pad with zeros to an `aligned` length."""
    return chunk.ljust(aligned(len(chunk)), b"\0")


class Blocks:
    """The data section of a file: aligned arrays, one after another."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []
        self._offsets: dict[int, int] = {}
        self.size = 0

    def add(self, array: Array) -> int:
        """Append an array, unless that very one is there already, and return its offset."""
        if id(array) not in self._offsets:
            self._offsets[id(array)], self.size = self.size, aligned(self.size + array.nbytes)
            self._arrays.append(array)
        return self._offsets[id(array)]

    def chunks(self) -> Iterator[bytes]:
        """Yield the section's bytes."""
        return (padded(array.tobytes()) for array in self._arrays)


def corrupt(evidence: str) -> BadDataError:
    """Return the error for a damaged file."""
    return BadDataError(f"the file is truncated or corrupt: {evidence}")


def foreign(content: bytes) -> BadDataError:
    """Return the error for a file in an unsupported format, naming that if it is known."""
    head = content[:HEAD_BYTES]
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, head, re.DOTALL):
            return BadDataError(f"the file is {what}")
    return BadDataError(
        f"the file starts with {head[:8]!r}; expected a .tflite or .circle model,"
        " a bundle or a capture"
    )
