"""Reads an nnpackage: a folder or a zip with a `metadata/MANIFEST`."""

import json
import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.bundles.archive import Archive
from nnapi_py.formats.bundles.members import Members
from nnapi_py.formats.files import read_file

_MANIFEST = "metadata/MANIFEST"
_MAX_MANIFEST_BYTES = 1 << 20
_MAX_MODELS = 256
_CONNECTION_KEYS = ("model-connect", "connection")


class Endpoint(NamedTuple):
    """An input or an output of one of a package's models."""

    model: int
    position: int

    def __str__(self) -> str:
        return f"{self.model}:0:{self.position}"


class Package(NamedTuple):
    """`sources` gives the output that feeds each connected input.

    Where `inputs` or `outputs` is empty, the package has all those that are not connected.
    """

    models: list[str]
    members: Members
    sources: dict[Endpoint, Endpoint]
    inputs: list[Endpoint]
    outputs: list[Endpoint]

    @property
    def is_connected(self) -> bool:
        """Whether its models make one graph. Otherwise the first is the default."""
        return bool(self.sources or (len(self.models) > 1 and (self.inputs or self.outputs)))


def folder_package(folder: Path) -> Package:
    """Return the package in a folder."""
    if not (folder / _MANIFEST).is_file():
        raise BadDataError(f"the folder has no {_MANIFEST}; expected an nnpackage or a model file")
    with (folder / _MANIFEST).open("rb") as manifest:
        package = _parse(manifest.read(_MAX_MANIFEST_BYTES + 1))
    package.members.update({x: partial(_read_model, folder, x) for x in package.models})
    return package


def zipped_package(archive: Archive) -> Package | None:
    """Return the package in a zip, or None if the zip has no manifest."""
    manifests = [name for name in archive if f"/{name}".endswith(f"/{_MANIFEST}")]
    if len(manifests) > 1:
        raise BadDataError(f"the zip holds {len(manifests)} files named {_MANIFEST}; expected one")
    if not manifests:
        return None
    package = _parse(archive.head(manifests[0], _MAX_MANIFEST_BYTES + 1))
    top = manifests[0].removesuffix(_MANIFEST)
    package.members.update({x: partial(_inflate_model, archive, top, x) for x in package.models})
    return package


def _read_model(folder: Path, name: str) -> bytes:
    if not (folder / name).is_file():
        raise _missing(name)
    return read_file(folder / name)


def _inflate_model(archive: Archive, top: str, name: str) -> bytes:
    if top + name not in archive:
        raise _missing(name)
    return archive[top + name]


def _missing(name: str) -> BadDataError:
    return BadDataError(f"{_MANIFEST} names {name!r}, which the package does not hold")


def _parse(text: bytes) -> Package:
    if len(text) > _MAX_MANIFEST_BYTES:
        raise BadDataError(f"{_MANIFEST} is larger than {_MAX_MANIFEST_BYTES} bytes")
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadDataError(f"{_MANIFEST} is not JSON ({error})") from None
    match manifest:
        case {"models": [str(), *_] as models} if all(isinstance(name, str) for name in models):
            if len(models) > _MAX_MODELS:
                raise BadDataError(f"{_MANIFEST} lists {len(models)} models; {_MAX_MODELS} at most")
        case _:
            raise BadDataError(f'{_MANIFEST} has no "models"; expected a list of file names')
    sources: dict[Endpoint, Endpoint] = {}
    for key in manifest:
        if "connect" in key.lower() and key not in _CONNECTION_KEYS:
            raise BadDataError(f'{_MANIFEST} has the key {key!r:.80}; expected "model-connect"')
    for key in _CONNECTION_KEYS:
        for source, targets in _connections(key, manifest.get(key) or []):
            (output,) = _endpoints(key, [source], len(models))
            for target in _endpoints(key, targets, len(models)):
                if sources.setdefault(target, output) != output:
                    raise BadDataError(f"{_MANIFEST} connects two outputs to the input {target}")
    inputs, outputs = (
        _endpoints(key, manifest.get(key) or [], len(models))
        for key in ("pkg-inputs", "pkg-outputs")
    )
    return Package(list(map(_relative_path, models)), {}, sources, inputs, outputs)


def _connections(key: str, listed: Any) -> list[tuple[Any, Any]]:
    if isinstance(listed, dict) and "from" not in listed:
        return list(listed.items())
    try:
        return [(connection["from"], connection["to"]) for connection in listed]
    except (TypeError, KeyError):
        expected = 'a list of connections such as {"from": "0:0:0", "to": ["1:0:0"]}'
        raise BadDataError(f'"{key}" in {_MANIFEST} is malformed; expected {expected}') from None


def _endpoints(key: str, texts: Any, model_count: int) -> list[Endpoint]:
    endpoints = []
    for text in texts if isinstance(texts, list) else [texts]:
        found = re.fullmatch(r"\s*(\d{1,9})\s*:\s*0\s*:\s*(\d{1,9})\s*", str(text))
        if not found or int(found[1]) >= model_count:
            expected = f"MODEL:0:POSITION, with a model from 0 to {model_count - 1}"
            raise BadDataError(f'"{key}" in {_MANIFEST} has {text!r:.80}; expected {expected}')
        endpoints.append(Endpoint(int(found[1]), int(found[2])))
    return endpoints


def _relative_path(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise BadDataError(f"{_MANIFEST} names {name!r}, which is outside the package")
    return str(path)
