"""Finds the models in a zip, such as a MediaPipe .task bundle, and chooses one."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TypeAlias

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted
from nnapi_py.formats.bundles.archive import Archive
from nnapi_py.formats.files import HEAD_BYTES, file_format

# A function that reads each model, by the model's name.
Members: TypeAlias = dict[str, Callable[[], bytes]]


class AmbiguousMemberError(BadDataError):
    """A bundle holds several models, and none was chosen."""


def zip_members(archive: Archive, *, is_nested: bool = False) -> Members:
    """Return the models of a zip. One in a bundle within it is named BUNDLE/MODEL."""
    members: Members = {}
    for name in archive:
        kind = file_format(archive.head(name, HEAD_BYTES))
        if kind == "flatbuffer" or name.lower().endswith((".tflite", ".circle")):
            members[name] = partial(archive.__getitem__, name)
        elif kind == "zip" and name.lower().endswith(".task") and not is_nested:
            inner = zip_members(Archive(archive[name], archive.limit), is_nested=True)
            members |= {f"{name}/{path}": read for path, read in inner.items()}
    # macOS adds a file of attributes beside each one that it zips.
    return {name: read for name, read in members.items() if not name.startswith("__MACOSX/")}


def choose(names: Collection[str], member: str | None) -> str:
    """Return the name that `member` is or ends with, or without one, the only name."""
    if not names:
        raise BadDataError("the zip holds no .tflite or .circle model, and no metadata/MANIFEST")
    listed = f"{', '.join(map(repr, names)):.2000}"
    if member is None and len(names) > 1:
        found = f"it holds {counted(len(names), 'model')}"
        raise AmbiguousMemberError(f"{found}; choose a member from {listed}")
    if member is None or member in names:
        return member or next(iter(names))
    matches = [name for name in names if name.endswith(f"/{member}")]
    if len(matches) != 1:
        found = f"it has {len(matches) or 'no'} members named {member!r}"
        raise BadDataError(f"{found}; choose one from {listed}")
    return matches[0]
