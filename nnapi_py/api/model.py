"""A model, loaded from a file or built one operation at a time."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path

from nnapi_py import formats
from nnapi_py.api.building.operations import OperationMethods
from nnapi_py.api.compiled import CompiledModel
from nnapi_py.api.failures import only_errors
from nnapi_py.api.tensor import describe_interface
from nnapi_py.compiler.program import Program
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import counted
from nnapi_py.devices.base import Device
from nnapi_py.devices.registry import find_device
from nnapi_py.formats.capture import writer as capture_writer
from nnapi_py.host.gate import gate


class Model(OperationMethods):
    """A network of operations, with a method for each that adds it and infers its results' shapes.

    >>> model = Model()
    >>> model.output(model.relu(model.add(model.input([2]), 1.0)))
    >>> model.compile().run([-3, 3])
    [array([0., 4.], dtype=float32)]
    """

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
        with gate:
            program = Program(spec, [device] if device else None, settings)
        return CompiledModel(program)

    @only_errors()
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as a capture, which `load` and every `nnapi` command read."""
        capture_writer.save(_path(path), self._finished())

    def __repr__(self) -> str:
        operations = counted(len(self._spec.operations), "operation")
        return f"<Model {describe_interface(self._spec)}, {operations}>"


@only_errors()
def load(path: str | os.PathLike[str]) -> Model:
    """Read a .tflite or .circle file, an nnpackage or a capture, whatever its name."""
    model = Model()
    model._spec = formats.load(_path(path))
    return model


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BadDataError(f"expected a path, given {type(path).__name__}")
    if "\0" in os.fspath(path):
        raise BadDataError(f"{path!r} holds a null character, which no path can")
    return Path(path)
