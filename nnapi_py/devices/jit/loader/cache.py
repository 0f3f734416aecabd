"""Keeps machine code on disk, a kernel in each file. An error of the disk only costs time.

An entry is a digest of its name and its code, then the code. No number from a model is in it.
"""

import functools
import os
import stat
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from nnapi_py.host.log import logger

_SUFFIX = ".nnapi-jit"
_DIGEST_BYTES = 32
# Past this, the entries that were used longest ago are deleted.
MAX_BYTES = 64 << 20
# To list the folder takes long, so only one entry in 256 does: those whose names begin so.
_MAKES_ROOM = "00"


class CodeCache:
    """The entries in a folder, or none if that is None."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def get(self, key: str) -> bytes | None:
        """The code that was stored for a key, if its entry is sound."""
        if self._folder is None:
            return None
        name = entry_name(key)
        path = f"{self._folder}/{name}"
        with suppress(OSError), open(path, "rb", buffering=0, opener=_without_waiting) as file:
            # The entry is about to be executed, so nobody else may have been able to write it.
            status = os.fstat(file.fileno())
            is_private = status.st_uid == os.geteuid() and not status.st_mode & 0o022
            if is_private and stat.S_ISREG(status.st_mode):
                entry = file.read()
                if entry[:_DIGEST_BYTES] == _digest(name.encode(), entry[_DIGEST_BYTES:]):
                    with suppress(OSError):  # the disk may be read-only
                        os.utime(file.fileno())
                    return entry[_DIGEST_BYTES:]
        return None

    def update(self, entries: dict[str, bytes]) -> None:
        """Store code by key, and then make room."""
        if self._folder is None:
            return
        try:
            for folder in self._folder.parent, self._folder:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            named = {entry_name(key): code for key, code in entries.items()}
            for name, code in named.items():
                _write(self._folder / name, code)
            if any(name.startswith(_MAKES_ROOM) for name in named):
                _make_room(self._folder)
        except OSError as error:
            logger.info("compiled code is not cached in %r: %s", str(self._folder), error.strerror)


def _without_waiting(path: str, flags: int) -> int:
    """A pipe in an entry's place must not hang the process."""
    return os.open(path, flags | os.O_NONBLOCK)


def _digest(*parts: bytes) -> bytes:
    return blake2b(b"".join(parts), digest_size=_DIGEST_BYTES).digest()


def entry_name(key: str) -> str:
    """A short name that stands for a key."""
    return _digest(_version(), key.encode()).hex() + _SUFFIX


@functools.cache
def _version() -> bytes:
    """A digest of the source that generates code, since two checkouts may carry one number."""
    jit = Path(__file__).parents[1]
    folders = [jit / name for name in ("codegen", "emitters", "expressions")]
    paths = sorted(path for folder in folders for path in folder.glob("*.[pl][yl]"))
    return _digest(*(path.read_bytes() for path in paths))


def _write(path: Path, code: bytes) -> None:
    import tempfile

    descriptor, temporary = tempfile.mkstemp(_SUFFIX, dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines((_digest(path.name.encode(), code), code))
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _make_room(folder: Path) -> None:
    with suppress(FileNotFoundError), os.scandir(folder) as found:  # others may be doing the same
        entries = [(e.stat(follow_symlinks=False), e) for e in found if e.name.endswith(_SUFFIX)]
        size = 0
        for status, entry in sorted(entries, key=lambda each: -each[0].st_mtime_ns):
            size += max(status.st_size, status.st_blksize)
            if size > MAX_BYTES:
                Path(entry).unlink()
