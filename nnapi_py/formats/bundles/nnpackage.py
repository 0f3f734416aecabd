"""Finds the model in an nnpackage: a folder or a zip with a `metadata/MANIFEST`.

A zip is never unpacked onto the disk, so its names cannot lead anywhere.
"""

import json
import zipfile
import zlib
from io import BytesIO
from pathlib import Path, PurePosixPath

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.files import read_file

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")

_MANIFEST = "metadata/MANIFEST"
_MAX_MANIFEST_BYTES = 1 << 20
_MAX_MODEL_BYTES = 1 << 32
# Weights hardly compress, so a large member that shrank more than this is no model.
_MAX_RATIO = 100
_ANY_RATIO_BYTES = 64 << 20
_ZIP_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def model_in_folder(folder: Path) -> bytes:
    """Return the bytes of the package's main model."""
    if not (folder / _MANIFEST).is_file():
        raise BadDataError(f"the folder has no {_MANIFEST}; expected an nnpackage or a model file")
    with (folder / _MANIFEST).open("rb") as manifest:
        name = _main_model(manifest.read(_MAX_MANIFEST_BYTES + 1))
    if not (folder / name).is_file():
        raise _missing(name)
    return read_file(folder / name)


def model_in_zip(content: bytes) -> bytes:
    """Return the bytes of the zipped package's main model."""
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            members = {_posix(member.filename): member for member in archive.infolist()}
            manifests = [name for name in members if name.match(_MANIFEST)]
            if len(manifests) != 1:
                raise BadDataError(
                    f"the zip holds {len(manifests)} files named {_MANIFEST};"
                    " expected an nnpackage, which has one"
                )
            name = _main_model(_inflate(archive, members[manifests[0]], _MAX_MANIFEST_BYTES))
            if (member := members.get(manifests[0].parent.parent / name)) is None:
                raise _missing(name)
            return _inflate(archive, member, _MAX_MODEL_BYTES)
    except _ZIP_FAILURES as error:
        raise BadDataError(f"the zip is truncated, corrupt or encrypted ({error})") from None


def _inflate(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> bytes:
    # zipfile bounds the output of no other method.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadDataError(f"{member.filename!r} is neither stored nor deflated; zip it anew")
    packed = min(member.compress_size, archive.start_dir)
    limit = min(limit, max(_ANY_RATIO_BYTES, _MAX_RATIO * packed))
    if member.file_size > limit:
        raise BadDataError(
            f"{member.filename!r} would expand from {packed} to {member.file_size} bytes;"
            f" {limit} at most"
        )
    with archive.open(member) as file:
        return file.read(member.file_size)


def _main_model(text: bytes) -> PurePosixPath:
    if len(text) > _MAX_MANIFEST_BYTES:
        raise BadDataError(f"{_MANIFEST} is larger than {_MAX_MANIFEST_BYTES} bytes")
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadDataError(f"{_MANIFEST} is not JSON ({error})") from None
    match manifest:
        case {"models": [_, _, *_], "model-connect": [_, *_]}:
            raise BadDataError("the package connects several models; load each file by itself")
        case {"models": [str(first), *_]}:
            name = _posix(first)
        case _:
            raise BadDataError(f'{_MANIFEST} has no "models"; expected a list of file names')
    if name.is_absolute() or ".." in name.parts:
        raise BadDataError(f"{_MANIFEST} names {first!r}, which is outside the package")
    return name


def _posix(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _missing(name: PurePosixPath) -> BadDataError:
    return BadDataError(f"{_MANIFEST} names {str(name)!r}, which the package does not hold")
