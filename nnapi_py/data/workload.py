"""A model together with the inputs to run it on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from nnapi_py import formats
from nnapi_py.api.tensor import visible
from nnapi_py.compiler.program import Program
from nnapi_py.core.samples import random_values
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import Array, OperandType
from nnapi_py.data.images import Photo, Preprocessing, input_size, read_photo
from nnapi_py.data.inputs import InputOptions, match_files, read_input
from nnapi_py.devices.registry import find_device
from nnapi_py.execution.plan import Plan
from nnapi_py.formats.capture import Capture
from nnapi_py.formats.files import TFLITE_IDENTIFIER, read_file
from nnapi_py.formats.input_shapes import InputShapes
from nnapi_py.formats.tflite import reader
from nnapi_py.formats.tflite.metadata import Metadata, parse_metadata
from nnapi_py.formats.tflite.reader import Subgraph
from nnapi_py.ir.spec import OMITTED, ModelSpec, StoredMetadata


class ModelFile(NamedTuple):
    """A model's file, and what to take from it."""

    path: Path
    shapes: InputShapes
    member: str | None = None
    signature: str | None = None
    ignore_metadata: bool = False

    def load(self) -> Capture:
        """Return the model, or that of its signature, and the run that it may have recorded."""
        loaded = formats.load_with_run(self.path, self.shapes, self.member)
        if self.ignore_metadata:
            loaded.spec.metadata = StoredMetadata()
        if self.signature is None:
            return loaded
        return Capture(loaded.spec.for_signature(self.signature))

    def stored_subgraphs(self) -> list[Subgraph] | None:
        """Return the operators as a .tflite file holds them, or None for any other model."""
        if self.member or self.signature or self.path.is_dir():
            return None
        content = read_file(self.path)
        return reader.read(content).subgraphs if content[4:8] == TFLITE_IDENTIFIER else None


class ImageInput(NamedTuple):
    """An image file, the input that it was read for, and how."""

    path: Path
    position: int
    options: Preprocessing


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
    image: ImageInput | None = None

    @cached_property
    def metadata(self) -> Metadata:
        """The model's metadata."""
        return parse_metadata(self.spec.metadata)

    @property
    def image_size(self) -> tuple[int, int] | None:
        """The width and the height at which the model gets the first image, if there is one."""
        given = self.image and self.input_types[self.image.position]
        return input_size(given) if given else None

    def photo(self) -> Photo | None:
        """Read the first image among the inputs again, to paint on."""
        size = self.image_size
        return (
            read_photo(self.image.path, size, self.image.options) if self.image and size else None
        )

    @property
    def input_types(self) -> list[OperandType | None]:
        """The model's input types, with the shapes of these arrays."""
        pairs = zip(self.spec.types(self.spec.inputs), self.inputs, strict=True)
        return [None if x is None else declared.with_shape(x.shape) for declared, x in pairs]

    def without_omitted_inputs(self) -> ModelSpec:
        """Return the model in which the inputs that this run leaves out are omitted for good."""
        spec = self.spec
        omitted = {n for n, array in zip(spec.inputs, self.inputs, strict=True) if array is None}
        operands = [
            replace(x, value=OMITTED) if n in omitted else x for n, x in enumerate(spec.operands)
        ]
        return replace(
            spec, operands=operands, inputs=tuple(n for n in spec.inputs if n not in omitted)
        )

    def compile(self, settings: Settings, device: str | None = None) -> Plan:
        """Return the plan for these inputs."""
        return program_for(self.spec, settings, device).plan_for(self.input_types)


def program_for(spec: ModelSpec, settings: Settings, device: str | None) -> Program:
    """Compile a model, for the named device alone if one is given."""
    return Program(spec, None if device is None else [find_device(device, settings)], settings)


def make_workload(
    model: ModelFile, arguments: Sequence[str], options: InputOptions, *, relaxed: bool = False
) -> Workload:
    """Give a model the inputs that `arguments` name, or else recorded ones, or else random ones."""
    loaded, path = model.load(), model.path
    spec = replace(loaded.spec, relaxed=loaded.spec.relaxed or relaxed)
    wanted, state = visible(spec, spec.inputs), spec.initial_state()
    if arguments or not wanted:
        files = match_files(arguments, wanted)
        needs_metadata = any(file.array is None for file in files)
        packed = parse_metadata(spec.metadata) if needs_metadata else Metadata()
        arrays = [
            read_input(x, wanted[n], n, options, packed.input(n)) for n, x in enumerate(files)
        ]
        images = (ImageInput(x.path, n, options.images) for n, x in enumerate(files) if x.is_image)
        paths = [path, *(file.path for file in files)]
        return Workload(paths, spec, arrays + state, "files", image=next(images, None))
    if loaded.inputs is not None:
        return Workload([path], spec, loaded.inputs, "capture", loaded.outputs or ())
    return Workload([path], spec, [random_values(x._type) for x in wanted] + state, "random")
