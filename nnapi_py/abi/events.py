"""ANeuralNetworksEvent."""

from contextlib import suppress

from nnapi_py.abi import calls, handles
from nnapi_py.abi.calls import Pointer, PointerOrNull, function, unexpected_null
from nnapi_py.core.errors import Error
from nnapi_py.runtime.events import Event, FenceEvent


def _wait_quietly(event: Event) -> None:
    with suppress(Error):
        event.wait()


calls.constructor("Event_createFromSyncFenceFd", FenceEvent)
calls.free_function("Event_free", Event, before=_wait_quietly)


@function("Event_wait")
def wait(event: Event) -> None:
    event.wait()


@function("Event_getSyncFenceFd")
def get_fence(event: PointerOrNull, fd: Pointer) -> None:
    fd[0] = -1  # even if the event is NULL
    fd[0] = find_event(event, "event").fence()


def find_event(handle: PointerOrNull, name: str) -> Event:
    """The event behind a handle that has not been checked yet."""
    if not handle:
        raise unexpected_null(name)
    return handles.find(handle, Event)  # type: ignore[type-abstract]
