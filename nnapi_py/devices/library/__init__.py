"""`library:NAME`: a device of another libneuralnetworks.so, which runs in a child process."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from nnapi_py.core.codes import DeviceTypeCode, OperationCode, ResultCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.levels import RELEASES
from nnapi_py.core.run_limits import NO_LIMITS, RunLimits
from nnapi_py.core.settings import Settings
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array
from nnapi_py.devices.base import Device, Executable
from nnapi_py.devices.library.description import as_spec, describe, type_fields
from nnapi_py.devices.library.process import Library, Process
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.memory.guarded import GuardedBlock
from nnapi_py.ops.control_flow import ControlFlow

PREFIX = "library:"


@cache
def library_devices(path: Path, timeout: float) -> tuple[LibraryDevice, ...]:
    """Return the devices of the library at `path`. A call may take `timeout` seconds."""
    try:
        library = Library(path, timeout)
    except Error as error:
        raise BadDataError(f"NNAPI_LIBRARY: {error}") from None
    return tuple(LibraryDevice(library, index) for index in range(len(library.process.devices)))


class LibraryDevice(Device):
    """It is driven through the plain C API, and a crash or a hang there is an error here."""

    extends_nnapi = False

    def __init__(self, library: Library, index: int) -> None:
        self._library, self._index = library, index
        name, version, type_code, level = library.process.devices[index]
        self.name = PREFIX + (name or b"").decode(errors="replace")
        self.version = (version or b"").decode(errors="replace")
        self.type = next((x for x in DeviceTypeCode if x == type_code), DeviceTypeCode.UNKNOWN)
        self.feature_level = max((n for n, x in RELEASES.items() if x.code <= level), default=1)

    def decline(self, node: Node) -> str | None:
        if issubclass(node.kind, ControlFlow):
            return None  # it is asked about the operations inside
        if node.kind.code is None or node.kind.code > OperationCode.OEM_OPERATION:
            return "NNAPI has no such operation"
        inputs = [value for value in dict.fromkeys(node.reads) if not value.is_constant]
        alone = as_spec(Graph([node], inputs, node.outputs))
        try:
            is_supported = all(self.supported(alone))
        except Error as error:
            if error.code is not ResultCode.BAD_DATA:
                raise
            return str(error)
        return None if is_supported else "the library does not support it"

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        return self.prepare(as_spec(graph))

    def supported(self, spec: ModelSpec) -> list[bool]:
        """Return the library's verdict on each operation of a model."""
        return list(self._library.process.request("supported", describe(spec), self._index))

    def prepare(self, spec: ModelSpec) -> LibraryCompilation:
        """Have the library compile a model just as it is."""
        return LibraryCompilation(self._library, self._index, spec)


class LibraryCompilation:
    """A model that the library has compiled. A new child compiles it again."""

    def __init__(self, library: Library, device: int, spec: ModelSpec) -> None:
        self._library, self._device, self._spec = library, device, spec
        self._made = self._compile(library.process)

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array], /) -> None:
        self.run(inputs, outputs, NO_LIMITS)

    def run(self, inputs: Sequence[Array], outputs: Sequence[Array], limits: RunLimits) -> None:
        """Fill the outputs."""
        block = GuardedBlock([*inputs, *outputs])
        self.execute(block, limits)
        for output, result in zip(outputs, block.arrays[len(inputs) :], strict=True):
            output[...] = result

    def execute(self, block: GuardedBlock, limits: RunLimits = NO_LIMITS) -> list[Dims]:
        """Run on the inputs and outputs in `block`, and return the outputs' shapes.

        Whatever the library writes in the block comes back, in the right place or not.
        """
        if (running := self._library.process) is not self._made[0]:
            self._made = self._compile(running)
        process, handle = self._made
        count, ports = len(self._spec.inputs), []
        declared = self._spec.types(self._spec.inputs + self._spec.outputs)
        for position, (array, span) in enumerate(zip(block.arrays, block.spans, strict=True)):
            refined = None
            if array is not None and position < count and not declared[position].is_static:
                refined = type_fields(declared[position].with_shape(array.shape))
            ports.append(None if array is None else (refined, span.start, span.stop - span.start))
        arguments = handle, block.memory.tobytes(), ports[:count], ports[count:]
        data, shapes = process.request("execute", *arguments, limits=limits)
        block.memory[...] = np.frombuffer(data, np.uint8)
        return list(shapes)

    def _compile(self, process: Process) -> tuple[Process, int]:
        handle = process.request("compile", describe(self._spec), self._device)
        weakref.finalize(self, _free, process, handle).atexit = False
        return process, handle


def _free(process: Process, handle: int) -> None:
    if process.is_usable:
        with suppress(Error):
            process.request("free", handle)
