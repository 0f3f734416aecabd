"""The handles that C holds. One is a serial number, never an address, and is never used twice.

So a handle that is freed, foreign or of the wrong kind is recognised rather than followed.
Under LeakSanitizer it is the address of a small block instead, which leaks if the host loses it.
"""

import atexit
import itertools
from collections import Counter
from typing import Any, ClassVar, Protocol, TypeVar

from nnapi_py.abi.exports import core, ffi
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted
from nnapi_py.host.log import logger


class Handled(Protocol):
    """An object that C knows by a handle."""

    noun: ClassVar[str]


_Kind = TypeVar("_Kind", bound=Handled)

_FIRST = 0x4E4E_0000_0010  # unlike any small number, or any address of the heap or a stack
_STEP = 16
_VOID_POINTER = ffi.typeof("void *")

_HAS_LEAK_SANITIZER = core.nnapi_has_leak_sanitizer()

_serials = itertools.count(_FIRST, _STEP)
# cffi's pointers hash and compare by address, whatever their type.
_live: dict[Any, Any] = {}
_blocks: set[Any] = set()

# Returns the object behind a handle, or None.
lookup = _live.get


def issue(target: Handled) -> Any:
    """A new handle, which keeps `target` alive until it is released."""
    if _HAS_LEAK_SANITIZER and _needs_free(target) and (handle := core.nnapi_take_handle()):
        _blocks.add(handle)
    else:
        handle = ffi.cast(_VOID_POINTER, next(_serials))
    _live[handle] = target
    return handle


def find(handle: Any, kind: type[_Kind]) -> _Kind:
    """The object behind a handle."""
    target = _live.get(handle)
    if isinstance(target, kind):
        return target
    address = int(ffi.cast("uintptr_t", handle))
    if target is not None:
        found = f"is that of another kind of object ({target.noun})"
    elif address in range(_FIRST, next(_serials), _STEP):
        found = "was freed"
    else:
        found = "was freed, or " * _HAS_LEAK_SANITIZER + "is not from this library"
    raise BadDataError(f"the {kind.noun} handle {address:#x} {found}")


def release(handle: Any) -> None:
    """Forget a handle. Its object lives on for as long as others need it."""
    if _live.pop(handle, None) is not None and handle in _blocks:
        _blocks.remove(handle)
        core.nnapi_free_handle(handle)


def unfreed() -> dict[Any, str]:
    """Return the handles that the host has yet to free, each with the kind of its object."""
    return {handle: target.noun for handle, target in _live.copy().items() if _needs_free(target)}


def _needs_free(target: Handled) -> bool:
    return target.noun != "device"


@atexit.register
def _report_leaks() -> None:
    counts = Counter(unfreed().values())
    if counts:
        kinds = ", ".join(f"{noun}: {count}" for noun, count in counts.items())
        logger.info("%s never freed (%s)", counted(counts.total(), "object"), kinds)
