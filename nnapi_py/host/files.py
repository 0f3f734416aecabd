"""Writes files atomically, and refuses destinations at which writing would lose something."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from nnapi_py.core.errors import BadDataError, OpFailedError
from nnapi_py.core.text import printable

MODEL_SUFFIXES = (".tflite", ".circle")


def check_destination(path: Path, inputs: Iterable[Path] = (), *, is_model: bool = False) -> None:
    """Raise unless `path` may be written. It must be none of `inputs`, through a link either.

    Only a file that `is_model` may have a name that ends in one of the MODEL_SUFFIXES.
    """
    with _reporting(path):
        target = Path(os.path.realpath(path))
        for suffix in () if is_model else MODEL_SUFFIXES:
            if any(name.lower().endswith(suffix) for name in (path.name, target.name)):
                raise _refusal(path, f"a file named {suffix} must hold a model in that format")
        if not target.exists():
            target.parent.stat()
        elif not target.is_file():
            raise _refusal(path, "it is not a regular file")
        elif same := next((x for x in inputs if x.exists() and x.samefile(target)), None):
            raise _refusal(path, f"it is the input {same}")
        elif not os.access(target, os.W_OK, effective_ids=True):
            raise _refusal(path, "it is read-only")


def write_atomically(
    path: Path, chunks: Iterable[bytes], mode: int = 0o666, *, is_model: bool = False
) -> None:
    """Write all of `chunks` to `path`, or leave it as it was.

    A new file gets `mode`, less the umask. A replaced one keeps its permissions, and its owner
    where the system allows. A symbolic link is followed.
    """
    write_together({path: chunks}, mode, is_model=is_model)


def write_together(
    contents: Mapping[Path, Iterable[bytes]], mode: int = 0o666, *, is_model: bool = False
) -> None:
    """Write several files as `write_atomically` does, replacing none until all are complete."""
    with ExitStack() as cleanup:
        moves = []
        for path, chunks in contents.items():
            check_destination(path, is_model=is_model)
            target = Path(os.path.realpath(path))
            draft = target.with_name(f".nnapi-{os.urandom(8).hex()}.tmp")
            with _reporting(path):
                replaces = target.exists()
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with os.fdopen(os.open(draft, flags, 0 if replaces else mode), "wb") as file:
                    cleanup.callback(draft.unlink, missing_ok=True)
                    if replaces:
                        _copy_permissions(target, draft, file.fileno())
                    file.writelines(chunks)
                    file.flush()
                    os.fsync(file.fileno())
            moves.append((path, draft, target))
        for path, draft, target in moves:
            with _reporting(path):
                draft.replace(target)


def _copy_permissions(target: Path, draft: Path, descriptor: int) -> None:
    import shutil  # it imports every compression module

    status = target.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    with suppress(PermissionError):  # a file system such as FAT has no permissions
        if os.fstat(descriptor).st_gid == status.st_gid:
            shutil.copystat(target, draft)  # this copies an access control list too
            os.utime(descriptor)
        else:
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OpFailedError(printable(f"cannot write {path}: {error.strerror}")) from None


def _refusal(path: Path, reason: str) -> BadDataError:
    return BadDataError(printable(f"cannot write {path}: {reason}"))
