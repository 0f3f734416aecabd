"""Saves a model's outputs."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import Array
from nnapi_py.data.inputs import RAW_SUFFIXES
from nnapi_py.host.files import check_destination, write_atomically

_SUFFIXES = (".npz", ".npy", *RAW_SUFFIXES)


def check_output(path: Path, count: int, inputs: Sequence[Path]) -> None:
    """Raise unless `path` can hold `count` outputs, and is none of the `inputs`."""
    if path.suffix.lower() not in _SUFFIXES:
        raise BadDataError(f"--output is {path}; expected a name that ends in {one_of(_SUFFIXES)}")
    if path.suffix.lower() != ".npz" and count != 1:
        raise BadDataError(f"the model has {counted(count, 'output')}; expected a .npz file")
    check_destination(path, inputs)


def save_outputs(path: Path, arrays: Sequence[Array]) -> None:
    """Write arrays in the format that the suffix names."""
    suffix, content = path.suffix.lower(), BytesIO()
    if suffix == ".npz":  # by position, as a tensor's name could be any path
        np.savez(content, *arrays)
    elif suffix == ".npy":
        np.save(content, arrays[0])
    else:
        content.write(arrays[0].tobytes())
    write_atomically(path, [content.getvalue()])
