"""Reads the files of a zip, in memory and within limits. Their names never reach the disk."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING

from nnapi_py.core.errors import BadDataError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_MAX_FILES = 10_000
# Weights hardly compress, so a large archive that shrank more than this holds no model.
_MAX_RATIO = 100
_ANY_RATIO_BYTES = 64 << 20
_STORED, _DEFLATED = 0, 8
# A zip ends with this record: 22 bytes, and a comment of up to 65,535.
_END_RECORD, _END_RECORD_BYTES = b"PK\x05\x06", 22 + 0xFFFF


def ends_like_zip(content: bytes) -> bool:
    """Return whether a zip may have been appended to a file."""
    return content.find(_END_RECORD, -_END_RECORD_BYTES) >= 0


class Archive(Mapping[str, bytes]):
    """The files of a zip by name, which other bytes may precede. Nothing is parsed until used.

    They may hold `limit` bytes in all.
    """

    def __init__(self, content: bytes, limit: int | None = None) -> None:
        self._content = content
        self.limit = max(_ANY_RATIO_BYTES, _MAX_RATIO * len(content)) if limit is None else limit

    def __iter__(self) -> Iterator[str]:
        return iter(self._directory[1])

    def __len__(self) -> int:
        return len(self._directory[1])

    def __contains__(self, name: object) -> bool:
        return name in self._directory[1]

    def __getitem__(self, name: str) -> bytes:
        return self.head(name, self.limit)

    def __reduce__(self) -> tuple[object, ...]:
        return Archive, (self._content, self.limit)

    def head(self, name: str, size: int) -> bytes:
        """Return up to `size` bytes from the start of a file."""
        archive, members = self._directory
        member = members[name]
        # zipfile bounds the output of no other method.
        if member.compress_type not in (_STORED, _DEFLATED):
            raise BadDataError(f"{name!r} is neither stored nor deflated; zip it anew")
        with _reporting(), archive.open(member) as file:
            return file.read(min(size, member.file_size))

    @cached_property
    def _directory(self) -> tuple[ZipFile, dict[str, ZipInfo]]:
        from zipfile import ZipFile

        with _reporting():
            archive = ZipFile(BytesIO(self._content))
        members = archive.infolist()
        if len(members) > _MAX_FILES:
            raise BadDataError(f"the zip holds {len(members)} files; {_MAX_FILES} at most")
        if (size := sum(member.file_size for member in members)) > self.limit:
            found = f"the zip would expand from {len(self._content)} to {size} bytes"
            raise BadDataError(f"{found}; {self.limit} at most")
        names = (member.filename.replace("\\", "/").removeprefix("./") for member in members)
        return archive, {
            x: member for x, member in zip(names, members, strict=True) if x[-1:] != "/"
        }


@contextmanager
def _reporting() -> Iterator[None]:
    from zipfile import BadZipFile

    try:
        yield
    except (
        BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        OSError,
        OverflowError,
    ) as error:
        raise BadDataError(f"the zip is truncated, corrupt or encrypted ({error})") from None
