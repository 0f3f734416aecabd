"""Keeps machine code on disk. An entry is a digest of its key and its code, then the code."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nnapi_py.core.log import logger
from nnapi_py.core.version import VERSION

_DIGEST_BYTES = 32


def fetch(folder: Path | None, key: str, build: Callable[[], bytes]) -> bytes:
    """What `build` gives, from the entry for `key` if that is sound. Disk errors only cost time."""
    if folder is None:
        return build()
    name = hashlib.sha256(f"{VERSION}\n{key}".encode()).hexdigest()
    path = folder / f"{name}.nnapi-jit"
    code = _read(path)
    if code is None:
        code = build()
        try:
            _write(path, code)
        except OSError as error:
            logger.info("compiled code is not cached in %r: %s", str(folder), error.strerror)
    return code


def _digest(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _read(path: Path) -> bytes | None:
    # Without O_NONBLOCK, a pipe in the entry's place would hang the process.
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        # The entry is about to be executed, so nobody else may have been able to write it.
        status = os.fstat(file.fileno())
        is_private = status.st_uid == os.geteuid() and not status.st_mode & 0o022
        if is_private and stat.S_ISREG(status.st_mode):
            digest, code = file.read(_DIGEST_BYTES), file.read()
            if digest == _digest(path, code):
                return code
    return None


def _write(path: Path, code: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(_digest(path, code) + code)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
