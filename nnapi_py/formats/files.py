"""Maps and writes files, and says what a file is when it is no model of ours."""

import mmap
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import Array

Content: TypeAlias = mmap.mmap | bytes

# These stand after the first four bytes of a flatbuffer.
TFLITE_IDENTIFIER, CIRCLE_IDENTIFIER = b"TFL3", b"CIR0"

_ALIGNMENT = 64
_HEAD_BYTES = 256
_CONVERT = "convert it to .tflite first"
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


class _Mapping(mmap.mmap):
    """One of ours, and so read-only: no page of it holds anything that the file does not."""


def map_file(path: Path) -> Content:
    """The file's bytes, read-only, which the system reads in as they are touched."""
    size = path.stat().st_size
    if not path.is_file():
        raise BadDataError("it is not a regular file")
    if size == 0:
        raise BadDataError("the file is empty")
    with path.open("rb") as file:
        return _Mapping(file.fileno(), 0, access=mmap.ACCESS_READ)


def release_pages(values: Iterable[object]) -> None:
    """Give back the memory of the mapped files that arrays lie in. What is read again returns."""
    mappings = set()
    for value in values:
        owner = value
        while isinstance(owner, np.ndarray | memoryview):
            owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
        if isinstance(owner, _Mapping):
            mappings.add(owner)
    for mapping in mappings:
        with suppress(OSError):  # the host may have locked its memory
            mapping.madvise(mmap.MADV_DONTNEED)


def aligned(offset: int) -> int:
    """The next offset at which an array may start."""
    return offset + -offset % _ALIGNMENT


def padded(chunk: bytes) -> bytes:
    """With zeros up to an `aligned` length."""
    return chunk.ljust(aligned(len(chunk)), b"\0")


class Blocks:
    """Arrays that are to lie in a file one after another."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []
        self.size = 0

    def add(self, array: Array) -> int:
        """Append an array, and give its offset."""
        offset, self.size = self.size, aligned(self.size + array.nbytes)
        self._arrays.append(array)
        return offset

    def chunks(self) -> Iterator[bytes]:
        """The file's content."""
        return (padded(array.tobytes()) for array in self._arrays)


def corrupt(evidence: str) -> BadDataError:
    """The refusal of a file that contradicts itself."""
    return BadDataError(f"the file is truncated or corrupt: {evidence}")


def foreign(content: Content) -> BadDataError:
    """The refusal of a file that is in none of our formats."""
    head = content[:_HEAD_BYTES]
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, head, re.DOTALL):
            return BadDataError(f"the file is {what}")
    return BadDataError(
        f"the file starts with {head[:8]!r}; expected a .tflite or .circle model,"
        " an nnpackage or a capture"
    )
