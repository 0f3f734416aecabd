"""Handlers for C's `exit`, which run among the static destructors of C++ libraries."""

from collections.abc import Callable

# The library sets this when it has started Python. A host's own Python ends before C's handlers.
outlives_handlers = False

_callbacks: list[object] = []


def register(handler: Callable[[], None]) -> None:
    """Call `handler` before the static destructors of all that has been loaded so far."""
    import ctypes

    if outlives_handlers:
        _callbacks.append(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: handler()))
        ctypes.CDLL(None)["__cxa_atexit"](_callbacks[-1], None, None)
