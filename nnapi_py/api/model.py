"""A model, loaded from a file or built one operation at a time."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from nnapi_py import formats
from nnapi_py.api.arrays import as_input, in_order
from nnapi_py.api.building.operations import OperationMethods
from nnapi_py.api.compiled import CompiledModel
from nnapi_py.api.failures import only_errors
from nnapi_py.api.signatures import ModelSignature, ModelSignatures
from nnapi_py.api.tensor import describe_interface
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import LATEST
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import counted
from nnapi_py.devices.base import Device
from nnapi_py.devices.registry import find_device
from nnapi_py.formats.input_shapes import checked_shapes

if TYPE_CHECKING:
    from nnapi_py.formats.tflite.metadata import Metadata


class Model(OperationMethods):
    """A network of operations, with a method for each that adds it and infers its results' shapes.

    >>> model = Model()
    >>> model.output(model.relu(model.add(model.input([2]), 1.0)))
    >>> model.compile().run([-3, 3])
    [array([0., 4.], dtype=float32)]
    """

    @property
    def signatures(self) -> Mapping[str, ModelSignature]:
        """The entry points that the model's file names, by name."""
        return ModelSignatures(self._spec)

    @cached_property
    def metadata(self) -> Metadata:
        """The descriptions, normalisation and labels that the model's author packed with it."""
        from nnapi_py.formats.tflite.metadata import parse_metadata

        return parse_metadata(self._spec.metadata)

    @only_errors()
    def compile(
        self,
        device: str | Device | None = None,
        threads: int | None = None,
        settings: Settings | None = None,
        *,
        relaxed: bool = False,
    ) -> CompiledModel:
        """Compile the model. A `device`, or its name, pins every operation to that device.

        `relaxed` lets devices compute float32 with as little precision as float16 has, as
        `ANeuralNetworksModel_relaxComputationFloat32toFloat16` does.
        """
        settings = Settings() if settings is None else settings
        if not isinstance(settings, Settings):
            raise BadDataError(f"the settings are {type(settings).__name__}; expected Settings")
        if threads is not None:
            settings = dataclasses.replace(settings, threads=threads)
        if not isinstance(device, Device | None):
            device = find_device(device, settings)
        spec = self._finished()
        if relaxed:
            spec = dataclasses.replace(spec, relaxed=True)
        return CompiledModel(spec, [device] if device else None, settings)

    @only_errors()
    def fit(
        self,
        level: int = LATEST,
        *,
        devices: str | os.PathLike[str] | None = None,
        partial: bool = False,
        inputs: Sequence[object] | None = None,
        tolerance: float | None = None,
    ) -> Model:
        """Return this model in operations that NNAPI has at a feature `level`, from 1 to 8.

        `devices` is a file of simulated devices, one of which must take each operation. What cannot
        be fitted is an error, unless `partial` leaves it as it is. So is an output that is off, on
        `inputs` or on seeded values, by more than `tolerance`, a share of its magnitude.
        """
        from nnapi_py.fit.fitting import fit
        from nnapi_py.fit.target import make_target
        from nnapi_py.fit.verification import verify

        spec, arrays = self._finished(), None
        if inputs is not None:
            given = in_order(self.inputs, inputs, {})
            arrays = list(map(as_input, given, self.inputs, count()))
        result = fit(spec, make_target(level, None if devices is None else _path(devices)))
        if result.obstacles and not partial:
            raise BadDataError(result.failure)
        verify(spec, result.spec, arrays, tolerance, is_exact=result.is_exact)
        fitted = Model()
        fitted._spec = result.spec
        return fitted

    @only_errors()
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as a .tflite or .circle file if the name ends so, and otherwise as a capture.

        If LiteRT cannot express some operations, the error names them all and nothing is written.
        """
        formats.save(_path(path), self._finished())

    def __repr__(self) -> str:
        operations = counted(len(self._spec.operations), "operation")
        return f"<Model {describe_interface(self._spec)}, {operations}>"


@only_errors()
def load(
    path: str | os.PathLike[str],
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    member: str | None = None,
) -> Model:
    """Read a .tflite or .circle file, a bundle or a capture, whatever its name.

    `shapes` gives inputs, by name, other shapes than the stored ones. `member` chooses one of the
    models in a .task bundle or an nnpackage.
    """
    if not isinstance(member, str | None):
        raise BadDataError(f"the member is {type(member).__name__}; expected a name")
    model = Model()
    model._spec = formats.load(
        _path(path), checked_shapes({} if shapes is None else shapes), member
    )
    return model


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BadDataError(f"expected a path, given {type(path).__name__}")
    if "\0" in os.fspath(path):
        raise BadDataError(f"{path!r} holds a null character, which no path can")
    return Path(path)
