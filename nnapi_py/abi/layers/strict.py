"""NNAPI_STRICT: a layer over the C functions that fails what Android leaves undefined.

It follows the calls, to learn which objects and which of the host's bytes each object relies on.
"""

from __future__ import annotations

import atexit
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nnapi_py.abi import handles
from nnapi_py.abi.exports import RUN_FUNCTIONS, Body, add_layer, ffi
from nnapi_py.core.errors import BadDataError, Error, OpFailedError
from nnapi_py.host.log import logger
from nnapi_py.runtime.memory import Memory
from nnapi_py.runtime.model import COPIED_AT_ONCE

_CHUNK_BYTES = 1 << 20
_MAX_HANDLES_LISTED = 20

# For each function, the position of an object, and that of another which must outlive it.
# -1 is the object that the function creates.
_LIFETIMES = {
    "Model_setOperandValueFromMemory": (0, 2),
    "Model_setOperandValueFromModel": (0, 2),
    "Compilation_create": (-1, 0),
    "Compilation_createForDevices": (-1, 0),
    "Execution_create": (-1, 0),
    "Execution_setInputFromMemory": (0, 3),
    "Execution_setOutputFromMemory": (0, 3),
    "Burst_create": (-1, 0),
    "MemoryDesc_addInputRole": (0, 1),
    "MemoryDesc_addOutputRole": (0, 1),
}
_READ_CONSTANTS = {"Model_finish", "Compilation_finish", *RUN_FUNCTIONS}


class _Region(NamedTuple):
    """A range of the host's address space."""

    address: int
    length: int

    def checksum(self) -> int | None:
        """Return its CRC, or None if it is unmapped, where a direct read would crash."""
        crc = 0
        with Path("/proc/self/mem").open("rb", buffering=0) as memory, suppress(OSError):
            memory.seek(self.address)
            for offset in range(0, self.length, _CHUNK_BYTES):
                crc = zlib.crc32(memory.read(min(_CHUNK_BYTES, self.length - offset)), crc)
            return crc
        return None


@dataclass(eq=False)
class _Tracked:
    """What the layer knows of one of the host's objects."""

    needs: set[_Tracked] = field(default_factory=set)
    needed_by: set[_Tracked] = field(default_factory=set)
    # What it has lost, directly or not, to a call of `free`.
    lost: str = ""
    # A model's constants with their checksums, and an execution's inputs, by index.
    constants: dict[int, tuple[_Region, int | None]] = field(default_factory=dict)
    inputs: dict[int, _Region] = field(default_factory=dict)
    # For an event: what to check when its run has ended.
    check_run: Callable[[], None] | None = None

    def reachable(self, edges: Callable[[_Tracked], set[_Tracked]]) -> list[_Tracked]:
        """Return itself and every object that `edges` lead to."""
        found, seen = [self], {self}
        for each in found:
            new = edges(each) - seen
            seen |= new
            found += new
        return found

    def check_lifetime(self) -> None:
        """Raise if something that it needs was freed."""
        if self.lost:
            raise BadDataError(f"NNAPI_STRICT: {self.lost} was freed, and this object needs it")

    def check_constants(self) -> None:
        """Raise if a constant of its models has changed."""
        for each in self.reachable(lambda each: each.needs):
            for index, (region, checksum) in each.constants.items():
                if region.checksum() != checksum:
                    found = f"the buffer of constant operand {index} was changed or freed"
                    raise OpFailedError(f"NNAPI_STRICT: {found} while its model is in use")


_tracked: dict[Any, _Tracked] = {}


def enable() -> None:
    """Add the layer, and list the handles that are left at exit."""
    add_layer(_wrap)
    atexit.register(_list_unfreed)


def _track(handle: Any) -> _Tracked:
    return _tracked.setdefault(handle, _Tracked())


def _wrap(name: str, body: Body) -> Body:
    if name.endswith("_free"):
        return partial(_free, name.removesuffix("_free").lower(), body)
    follow = _FOLLOWERS.get(name)

    def call(*arguments: Any) -> int | None:
        subject = _tracked.get(arguments[0]) if arguments else None
        for tracked in filter(None, map(_tracked.get, arguments)):
            tracked.check_lifetime()
        if subject and name in _READ_CONSTANTS:
            subject.check_constants()
        if subject and name in RUN_FUNCTIONS:
            return _run(name, subject, body, arguments)
        result = body(*arguments)
        if name in _LIFETIMES:
            user, needed = _LIFETIMES[name]
            _depend(_track(arguments[-1][0] if user < 0 else arguments[user]), arguments[needed])
        if follow:
            follow(_track(arguments[0]), *arguments[1:])
        return result

    return call


def _depend(user: _Tracked, handle: Any) -> None:
    user.needs.add(_track(handle))
    _track(handle).needed_by.add(user)


def _free(noun: str, body: Body, handle: Any) -> None:
    body(handle)
    if freed := _tracked.pop(handle, None):
        for needed in freed.needs:
            needed.needed_by.discard(freed)
        for user in freed.reachable(lambda each: each.needed_by):
            user.lost = user.lost or f"the {noun} {_address(handle):#x}"
        if freed.check_run:  # freeing an event waits for it
            freed.check_run()


def _run(name: str, execution: _Tracked, body: Body, arguments: tuple[Any, ...]) -> int | None:
    before = {index: region.checksum() for index, region in execution.inputs.items()}

    def check_run() -> None:
        execution.check_lifetime()
        execution.check_constants()
        for index, checksum in before.items():
            if execution.inputs[index].checksum() != checksum:
                raise OpFailedError(f"NNAPI_STRICT: input {index} was changed during the run")

    result = body(*arguments)
    if "start" not in name:
        check_run()
        return result
    if name.endswith("WithDependencies"):
        for handle in arguments[1][0 : arguments[2]] if arguments[2] else ():
            _stop_checking(_track(handle))
            before.clear()  # a dependency may be what fills an input
    _track(arguments[-1][0]).check_run = check_run
    return result


def _stop_checking(event: _Tracked, *_arguments: object) -> None:
    """The host can now learn of the run's end without a wait, and may then change its inputs."""
    event.check_run = None


def _wait(event: _Tracked) -> None:
    check_run, event.check_run = event.check_run, None
    if check_run:
        check_run()


def _set_constant(model: _Tracked, index: int, region: _Region | None) -> None:
    if region:
        model.constants[index] = region, region.checksum()
    else:
        model.constants.pop(index, None)


def _set_input(execution: _Tracked, index: int, region: _Region | None) -> None:
    if region:
        execution.inputs[index] = region


def _address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def _in_buffer(pointer: Any, length: int, longer_than: int = 0) -> _Region | None:
    return _Region(_address(pointer), length) if length > longer_than else None


def _in_memory(handle: Any, offset: int, length: int) -> _Region | None:
    try:
        view = handles.find(handle, Memory).view()  # type: ignore[type-abstract]
    except Error:
        return None  # compiling or running reports a memory that cannot be mapped
    return _Region(np.frombuffer(view, np.uint8).ctypes.data + offset, length or len(view))


# What to note after a call has succeeded, given its object and its other arguments.
_FOLLOWERS: dict[str, Callable[..., None]] = {
    "Model_setOperandValue": lambda model, index, buffer, length: _set_constant(
        model, index, _in_buffer(buffer, length, longer_than=COPIED_AT_ONCE)
    ),
    "Model_setOperandValueFromMemory": lambda model, index, *place: _set_constant(
        model, index, _in_memory(*place)
    ),
    "Execution_setInput": lambda execution, index, _type, *buffer: _set_input(
        execution, index, _in_buffer(*buffer)
    ),
    "Execution_setInputFromMemory": lambda execution, index, _type, *place: _set_input(
        execution, index, _in_memory(*place)
    ),
    "Event_wait": _wait,
    "Event_getSyncFenceFd": _stop_checking,
}


def _list_unfreed() -> None:
    unfreed = list(handles.unfreed().items())
    for handle, noun in unfreed[:_MAX_HANDLES_LISTED]:
        logger.warning("NNAPI_STRICT: the %s %#x was never freed", noun, _address(handle))
    if more := unfreed[_MAX_HANDLES_LISTED:]:
        logger.warning("NNAPI_STRICT: nor were %d more objects", len(more))
