"""Keeps a KeyboardInterrupt from being lost in code that is not ours."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def preserving_interrupts() -> Iterator[None]:
    """Raise KeyboardInterrupt at the end of the block if one was ignored or wrapped inside it.

    Python ignores one that arrives in a finaliser, of which llvmlite and importlib have many.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_hook, lost = sys.unraisablehook, list[BaseException]()

    def hook(event: "sys.UnraisableHookArgs") -> None:
        if isinstance(event.exc_value, KeyboardInterrupt):
            lost.append(event.exc_value)
        else:
            previous_hook(event)

    try:
        sys.unraisablehook = hook
        yield
    except Exception as error:
        if not _stems_from_interrupt(error):
            raise
        lost.append(error)
    finally:
        sys.unraisablehook = previous_hook
        if lost:
            raise KeyboardInterrupt from None


def _stems_from_interrupt(error: BaseException) -> bool:
    # ctypes keeps only the name of an exception that it meets while converting an argument.
    if type(error).__name__ == "ArgumentError":
        return "KeyboardInterrupt" in str(error)
    cause = error.__cause__
    return isinstance(error, KeyboardInterrupt) or bool(cause and _stems_from_interrupt(cause))
