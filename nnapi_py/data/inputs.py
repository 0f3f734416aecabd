"""Reads a model's inputs from files."""

import math
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from nnapi_py.api.arrays import as_input, convert, in_order, input_label, numbers
from nnapi_py.api.tensor import Tensor, describe
from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.quantization import quantize
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import Array, OperandType
from nnapi_py.data.audio import is_wav, read_wav
from nnapi_py.data.images import Preprocessing, is_image, read_image
from nnapi_py.formats.tflite.metadata import TensorMetadata

# Any bytes could be raw, so only the name can say that they are.
RAW_SUFFIXES = (".raw", ".bin", ".dat")
_NUMPY_MAGIC = (b"\x93NUM", b"PK\x03\x04")


class InputFile(NamedTuple):
    """The file of one input, as the user wrote it in `text`. A numpy file has an `array`."""

    text: str
    path: Path
    array: Array | None = None

    @property
    def is_image(self) -> bool:
        """Whether it is read as an image."""
        is_raw = self.path.suffix.lower() in RAW_SUFFIXES
        return self.array is None and not is_raw and is_image(self.path)


class InputOptions(NamedTuple):
    """With `real`, numpy files hold real numbers to be quantised. `note` gets assumptions."""

    images: Preprocessing = Preprocessing()
    real: bool = False
    note: Callable[[str], None] = lambda line: None


def match_files(arguments: Sequence[str], wanted: Sequence[Tensor]) -> list[InputFile]:
    """Return the file of each input, from arguments of the form [NAME=]FILE[:ARRAY]."""
    positional: list[InputFile] = []
    named: dict[str, InputFile] = {}
    for argument in arguments:
        for name, source in _sources(argument, wanted):
            if name is None:
                positional.append(source)
            elif named.setdefault(name, source) is not source:
                raise BadDataError(f"the input {name!r} is given twice")
    return in_order(wanted, positional, named)


def read_input(
    source: InputFile, tensor: Tensor, position: int, options: InputOptions, packed: TensorMetadata
) -> Array:
    """Return an input's array. `packed` is what the model's metadata says of the input."""
    try:
        array = _read(source, tensor._type, options, packed)
    except Error as error:
        raise error.within(f"{source.text}, for {input_label(tensor, position)}") from None
    return as_input(array, tensor, position)


def _sources(argument: str, wanted: Sequence[Tensor]) -> Iterator[tuple[str | None, InputFile]]:
    name, text, key = None, argument, None
    if "=" in text and not os.path.lexists(text):
        name, text = text.split("=", 1)
    if not os.path.lexists(text) and os.path.lexists(text.partition(":")[0]):
        text, key = text.split(":", 1)
    path = Path(text).expanduser()
    arrays = _load_arrays(path)
    if key is not None and key not in arrays:
        choices = f"expected {one_of(map(repr, arrays))}" if arrays else "it is no .npz file"
        raise BadDataError(f"{text} has no array {key!r}; {choices}")
    names = {tensor.name for tensor in wanted}
    if key is not None or len(arrays) < 2:
        key = key or next(iter(arrays), "")
        yield (
            name or (key if key and key in names else None),
            InputFile(text, path, arrays.get(key)),
        )
    elif name is None and (
        names.issuperset(arrays) or (len(arrays) == len(wanted) and names.isdisjoint(arrays))
    ):
        for key, array in arrays.items():
            yield key if key in names else None, InputFile(f"{text}:{key}", path, array)
    else:
        raise BadDataError(
            f"{text} holds {', '.join(map(repr, arrays))}, which are not the model's"
            f" {counted(len(wanted), 'input')}; choose one as in {text}:{next(iter(arrays))}"
        )


def _load_arrays(path: Path) -> dict[str, Array]:
    """Return the arrays of a .npz file by name, that of a .npy file as '', or else none."""
    if path.exists() and not path.is_file():
        raise BadDataError(f"{path} is not a regular file")
    with path.open("rb") as file:
        if file.read(4) not in _NUMPY_MAGIC:
            return {}
        file.seek(0)
        try:
            loaded = np.load(file)
            return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except (ValueError, EOFError, BadZipFile, zlib.error) as error:
            raise BadDataError(f"{path} cannot be read as numpy arrays: {error}") from None


def _read(
    source: InputFile, wanted: OperandType, options: InputOptions, packed: TensorMetadata
) -> Array:
    if source.array is not None:
        return _fitted(numbers(source.array), wanted, real=options.real)
    suffix = source.path.suffix.lower()
    if suffix not in RAW_SUFFIXES and is_wav(source.path):
        return read_wav(source.path, wanted, packed.sample_rate, options.note)
    if source.is_image:
        return read_image(source.path, wanted, options.images, packed, options.note)
    if suffix in RAW_SUFFIXES or not suffix:
        return _read_raw(source.path, wanted)
    raw = one_of(RAW_SUFFIXES)
    raise BadDataError(
        f"expected a .npy or .npz file, an image, a .wav file, or raw bytes named {raw}"
    )


def _fitted(array: Array, wanted: OperandType, *, real: bool) -> Array:
    """Convert an array to the input's dtype, and add a missing batch of 1."""
    dims = shapes.extend_rank(array.shape, len(wanted.shape or ()))
    if not shapes.agree(wanted.shape, dims):
        given = f"{array.dtype}{shapes.describe(array.shape)}"
        raise BadDataError(f"expected {describe(wanted)}, given {given}")
    if wanted.scale and real:
        array = quantize(convert(array, np.dtype(np.float32)), wanted)
    elif wanted.scale and array.dtype.kind == "f":
        raise BadDataError(
            f"expected {describe(wanted)}, given {array.dtype}; --real quantises real numbers"
        )
    return convert(array, wanted.dtype).reshape(dims)


def _read_raw(path: Path, wanted: OperandType) -> Array:
    shape, size = wanted.shape, path.stat().st_size
    if shape is None or shape.count(None) > 1:
        raise BadDataError(f"raw bytes do not tell the shape of {describe(wanted)}; use .npy")
    unit = math.prod(n for n in shape if n is not None) * wanted.dtype.itemsize
    count = size // unit if None in shape and unit else 1
    if size != (count or 1) * unit:
        expected = f"{'a multiple of ' * (None in shape)}{unit}"
        raise BadDataError(f"it has {size} bytes; expected {expected}, for {describe(wanted)}")
    return np.fromfile(path, wanted.dtype).reshape([count if n is None else n for n in shape])
