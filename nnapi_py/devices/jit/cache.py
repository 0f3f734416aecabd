"""Keeps what was compiled on disk. An entry is a digest of its name and its data, then the data."""

import functools
import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from nnapi_py.host.log import logger

_SUFFIX = ".nnapi-jit"
_DIGEST_BYTES = 32
# Past this, the entries that were used longest ago make room for a new one.
MAX_BYTES = 2 << 30


def fetch(folder: Path | None, key: Iterable[Any], build: Callable[[], bytes]) -> bytes:
    """What `build` gives, from the entry for `key`, some buffers, if that entry is sound.

    An error of the disk only costs time.
    """
    if folder is None:
        return build()
    name = hashlib.sha256(_version())
    for part in key:
        name.update(part)
    path = folder / f"{name.hexdigest()}{_SUFFIX}"
    data = _read(path)
    if data is None:
        data = build()
        try:
            _write(path, data)
        except OSError as error:
            logger.info("compiled code is not cached in %r: %s", str(folder), error.strerror)
    return data


@functools.cache
def _version() -> bytes:
    """Of the source itself, since two checkouts may carry the same number."""
    digest = hashlib.sha256(sys.version.encode())
    package = Path(__file__).parents[2]
    for part in "core/*.py", "ops/*.py", "memory/*.py", "devices/jit/**/*.[pl][yl]":
        for path in sorted(package.glob(part)):
            digest.update(path.read_bytes())
    return digest.digest()


def _digest(path: Path, data: bytes) -> bytes:
    digest = hashlib.sha256(path.name.encode())
    digest.update(data)
    return digest.digest()


def _read(path: Path) -> bytes | None:
    # Without O_NONBLOCK, a pipe in the entry's place would hang the process.
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NONBLOCK)

    with suppress(OSError), open(path, "rb", buffering=0, opener=opener) as file:
        # The entry is about to be executed, so nobody else may have been able to write it.
        status = os.fstat(file.fileno())
        is_private = status.st_uid == os.geteuid() and not status.st_mode & 0o022
        if is_private and stat.S_ISREG(status.st_mode):
            digest, data = file.read(_DIGEST_BYTES), file.read()
            if digest == _digest(path, data):
                with suppress(OSError):  # the disk may be read-only
                    os.utime(file.fileno())
                return data
    return None


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _make_room(path.parent, len(data))
    descriptor, temporary = tempfile.mkstemp(_SUFFIX, dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines((_digest(path, data), data))
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _make_room(folder: Path, size: int) -> None:
    with suppress(OSError):  # another process may be doing the same
        entries = [(path.lstat(), path) for path in folder.glob(f"*{_SUFFIX}")]
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            size += status.st_size
            if size > MAX_BYTES:
                path.unlink()
