"""Compilations: a model, the devices that it may use, and the program compiled for them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nnapi_py.compiler.program import Program, supported_operations
from nnapi_py.core.codes import PreferenceCode, PriorityCode, ResultCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType
from nnapi_py.devices.base import Device
from nnapi_py.host.gate import gate
from nnapi_py.runtime import extensions
from nnapi_py.runtime.checks import item, member
from nnapi_py.runtime.memory import Side
from nnapi_py.runtime.model import RuntimeModel
from nnapi_py.runtime.states import BuildState, Finishable

_CACHE_LINE = 64


class BufferLayout(NamedTuple):
    """How the bytes of an input or an output with a static type are read."""

    dims: Dims
    dtype: np.dtype[Any]
    nbytes: int


def _layout(type: OperandType) -> BufferLayout | None:
    has_size = type.is_static and type.dtype.itemsize
    return BufferLayout(type.dims, type.dtype, type.nbytes) if has_size else None


def supported_by(model: RuntimeModel, devices: Sequence[Device]) -> list[bool]:
    """For each operation of a model, whether one of the devices runs it."""
    model.require_finished()
    with gate:
        with suppress(Error):  # compiling is what reports a memory that cannot be mapped
            model.map_constants()
        return supported_operations(model.spec, devices, model.settings)


class Compilation(Finishable):
    """`devices` are the only ones to use; None leaves the choice to the compiler."""

    noun = "compilation"
    program: Program  # once it is finished

    def __init__(self, model: RuntimeModel, devices: Sequence[Device] | None = None) -> None:
        model.require_finished()
        self.model = model
        interface = model.spec.interface
        self.types = {Side.INPUT: interface.inputs, Side.OUTPUT: interface.outputs}
        self.layouts = {side: list(map(_layout, types)) for side, types in self.types.items()}
        self.operand_count = len(interface.inputs) + len(interface.outputs)
        self._devices = devices
        self._settings = model.settings
        self._timeout_ns = 0
        self._attributes: set[int] = set()

    def require_pinned(self) -> None:
        """Raise unless it was created for exactly one device, as some calls require."""
        if self._devices is None or len(self._devices) != 1:
            expected = "expected one from createForDevices with exactly one device"
            raise BadDataError(f"the compilation may use several devices; {expected}")

    def set_preference(self, preference: int) -> None:
        """Validate the hint, which no device reads."""
        self.require_building()
        member(PreferenceCode, preference, "preference")

    def set_priority(self, priority: int) -> None:
        """Validate the hint, which no device reads."""
        self.require_building()
        member(PriorityCode, priority, "priority")

    def set_cache_folder(self, folder: str) -> None:
        """Set the folder in which devices may cache compiled code."""
        self.require_building()
        if folder:
            with suppress(OSError):  # a relative path, and the working directory is gone
                self._settings = replace(self._settings, cache_dir=Path(folder).absolute())

    def set_timeout(self, nanoseconds: int) -> None:
        """Limit how long `finish` may take; 0 lifts the limit."""
        self.require_building()
        self.require_pinned()
        self._timeout_ns = nanoseconds

    def add_attribute(self, extension: str, code: int) -> None:
        """Accept an extension's attribute, which no device reads."""
        self.require_building()
        self.require_pinned()
        extensions.add_attribute(self._attributes, extension, code)

    def finish(self) -> None:
        """Compile. After a failure the compilation can only be freed."""
        self.require_building()
        self.state = BuildState.INVALID
        started = time.monotonic_ns()
        with gate:
            self.model.map_constants()
            self.program = Program(self.model.spec, self._devices, self._settings)
        if 0 < self._timeout_ns < (took := time.monotonic_ns() - started):
            complaint = f"compiling took {took} ns; the timeout is {self._timeout_ns} ns"
            raise Error(complaint, ResultCode.MISSED_DEADLINE_PERSISTENT)
        self.state = BuildState.FINISHED

    def preferred_multiple(self, side: Side, index: int) -> int:
        """The alignment, and the padding, that suit the buffer of an input or an output."""
        self.require_finished()
        item(self.types[side], index, side)
        return _CACHE_LINE
