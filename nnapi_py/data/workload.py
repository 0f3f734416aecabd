"""A model together with the inputs to run it on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nnapi_py.api.compiled import initial_state
from nnapi_py.api.tensor import visible
from nnapi_py.compiler.program import Program
from nnapi_py.core.derived_types import sample_type
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array, OperandType
from nnapi_py.data.images import Preprocessing
from nnapi_py.data.inputs import match_files, read_input
from nnapi_py.devices.registry import find_device
from nnapi_py.execution.plan import Plan
from nnapi_py.formats.capture import Capture
from nnapi_py.ir.spec import ModelSpec


@dataclass(frozen=True)
class Workload:
    """`inputs` include the model's state. Their `origin` is "files", "capture" or "random".

    `files` are all that was read, the model's first.
    """

    files: Sequence[Path]
    spec: ModelSpec
    inputs: Sequence[Array | None]
    origin: str
    recorded_outputs: Sequence[Array | None] = ()

    @property
    def input_types(self) -> list[OperandType | None]:
        """The model's input types, with the shapes of these arrays."""
        pairs = zip(self.spec.types(self.spec.inputs), self.inputs, strict=True)
        return [None if x is None else declared.with_shape(x.shape) for declared, x in pairs]

    def compile(self, settings: Settings, device: str | None = None) -> Plan:
        """Return the plan for these inputs."""
        return program_for(self.spec, settings, device).plan_for(self.input_types)


def program_for(spec: ModelSpec, settings: Settings, device: str | None) -> Program:
    """Compile a model, for the named device alone if one is given."""
    return Program(spec, None if device is None else [find_device(device, settings)], settings)


def make_workload(
    path: Path, loaded: Capture, arguments: Sequence[str], images: Preprocessing, *, real: bool
) -> Workload:
    """Give a model the inputs that `arguments` name, or else recorded ones, or else random ones."""
    spec = loaded.spec
    wanted, state = visible(spec, spec.inputs), initial_state(spec)
    if arguments or not wanted:
        files = match_files(arguments, wanted)
        arrays = [read_input(x, wanted[n], n, images, real=real) for n, x in enumerate(files)]
        return Workload([path, *(x.path for x in files)], spec, arrays + state, "files")
    if loaded.inputs is not None:
        return Workload([path], spec, loaded.inputs, "capture", loaded.outputs or ())
    return Workload([path], spec, [_random(x._type) for x in wanted] + state, "random")


def _random(declared: OperandType) -> Array:
    """Return seeded random values. Plain integers are zeros, since they may be indexes."""
    generator, dims = np.random.default_rng(0), sample_type(declared).dims
    if declared.is_quantized:
        stored = np.iinfo(declared.dtype)
        return generator.integers(stored.min, stored.max, dims, declared.dtype, endpoint=True)
    return np.asarray(generator.uniform(-1, 1, dims)).astype(declared.dtype)
