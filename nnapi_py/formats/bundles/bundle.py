"""Loads a model from any kind of bundle."""

from collections.abc import Callable
from pathlib import Path

from nnapi_py.core.errors import Error
from nnapi_py.formats.bundles.archive import Archive
from nnapi_py.formats.bundles.linking import link
from nnapi_py.formats.bundles.members import choose, zip_members
from nnapi_py.formats.bundles.nnpackage import Package, folder_package, zipped_package
from nnapi_py.formats.input_shapes import InputShapes
from nnapi_py.ir.spec import ModelSpec


class Bundle:
    """The models in an nnpackage's folder, or in the bytes of a zip."""

    def __init__(self, source: Path | bytes) -> None:
        self._package: Package | None
        if isinstance(source, Path):
            self._package = folder_package(source)
        else:
            archive = Archive(source)
            self._package = zipped_package(archive)
        self.members = self._package.members if self._package else zip_members(archive)

    def load(
        self,
        parse: Callable[[bytes, InputShapes], ModelSpec],
        shapes: InputShapes,
        member: str | None,
    ) -> ModelSpec:
        """Return the chosen member, or else the bundle's default. `parse` reads one model file."""
        if self._package and member is None:
            if self._package.is_connected:
                return link(self._package, parse, shapes)
            member = self._package.models[0]
        name = choose(self.members, member)
        content = self.members[name]()
        try:
            return parse(content, shapes)
        except Error as error:
            raise error.within(repr(name)) from None
