"""The library's own format, which holds any model exactly, and optionally one run of it.

docs/model-files.md specifies it. Files of every earlier version must keep opening.
"""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from nnapi_py.core.types import Array
from nnapi_py.ir.spec import ModelSpec

MAGIC = b"NNAPICAP"
VERSION = 2
SUFFIX = ".nnapi"
PREAMBLE = struct.Struct("<8sII")  # the magic, the version, the length of the description
CHECKSUM = struct.Struct("<I")

# One array for each of a model's inputs or outputs, with None for one that was omitted.
Arrays: TypeAlias = Sequence[Array | None]
Json: TypeAlias = dict[str, Any]


class Capture(NamedTuple):
    """A model, with the inputs and outputs of a run if those were recorded."""

    spec: ModelSpec
    inputs: Arrays | None = None
    outputs: Arrays | None = None
