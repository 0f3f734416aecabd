"""A model, loaded from a file or built one operation at a time."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path

from nnapi_py import frontends
from nnapi_py.api.compiled import CompiledModel
from nnapi_py.api.failures import only_errors
from nnapi_py.api.tensor import Tensor, describe_interface, visible
from nnapi_py.compiler.program import Program
from nnapi_py.core.gate import gate
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import counted
from nnapi_py.devices.registry import find_device
from nnapi_py.ir.spec import ModelSpec


class Model:
    """A network of operations."""

    def __init__(self) -> None:
        self._spec = ModelSpec()

    @property
    def inputs(self) -> list[Tensor]:
        """What it takes, in order."""
        return visible(self._spec, self._spec.inputs)

    @property
    def outputs(self) -> list[Tensor]:
        """What it gives, in order."""
        return visible(self._spec, self._spec.outputs)

    @only_errors()
    def compile(
        self,
        device: str | None = None,
        threads: int | None = None,
        settings: Settings | None = None,
    ) -> CompiledModel:
        """Prepare it to run. The name of a `device` pins every operation to that device."""
        settings = settings or Settings()
        if threads is not None:
            settings = dataclasses.replace(settings, threads=threads)
        devices = None if device is None else [find_device(device, settings)]
        with gate:
            return CompiledModel(self._spec, Program(self._spec, devices, settings), settings)

    def __repr__(self) -> str:
        operations = counted(len(self._spec.operations), "operation")
        return f"<Model {describe_interface(self._spec)}, {operations}>"


@only_errors()
def load(path: str | os.PathLike[str]) -> Model:
    """Read a .tflite or .circle file, an nnpackage or a capture, whatever its name."""
    model = Model()
    model._spec = frontends.load(Path(path))
    return model
