"""NNAPI_DUMP_TENSORS: a .npy file for each tensor."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.types import Array
from nnapi_py.execution.observers import Observer, Writer
from nnapi_py.execution.steps import Arrays, Step
from nnapi_py.ir.graph import Value

_LONGEST_NAME = 80


class TensorDump:
    """A folder of tensors. Each run replaces the files of the one before."""

    def __init__(self, folder: Path, model: str) -> None:
        self._folder, self._model = folder, model
        self._writer = Writer("dump_tensors", folder)
        with self._writer.at_start():
            folder.mkdir(parents=True, exist_ok=True)

    def save(self, values: Iterable[Value], arrays: Iterable[Array | None]) -> None:
        """Write those of `values` that are tensors of the model."""
        for value, array in zip(values, arrays, strict=True):
            if array is not None and value.index is not None and value.type.is_tensor:
                name = re.sub(r"[^A-Za-z0-9]+", "_", value.name)[-_LONGEST_NAME:].strip("_")
                stem = "-".join(filter(None, (self._model, f"operand{value.index}", name)))
                with self._writer.during_run():
                    np.save(self._folder / f"{stem}.npy", array)


class DumpedStep(Observer):
    """Saves what a step writes, and the model's inputs that it reads."""

    def __init__(
        self, step: Step, dump: TensorDump, inputs: dict[int, Value], writes: Sequence[Value]
    ) -> None:
        super().__init__(step)
        self._dump, self._inputs, self._writes = dump, inputs, writes

    def run(self, inputs: Arrays, outputs: Arrays, limits: RunLimits) -> None:
        self._dump.save(self._inputs.values(), [inputs[position] for position in self._inputs])
        self.step.run(inputs, outputs, limits)
        self._dump.save(self._writes, outputs)
