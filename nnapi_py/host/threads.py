"""Shares one job among short-lived threads."""

from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from nnapi_py.host.gate import hosts_signals_blocked


def run_on_threads(work: Callable[[Event], None], count: int) -> None:
    """Call `work(stop)` here and on up to `count - 1` new threads, and raise the first exception.

    Unlike an executor, it also works while the process exits, or is granted no more threads.
    """
    stop, errors, started = Event(), list[BaseException](), list[Thread]()

    def guarded() -> None:
        try:
            work(stop)
        except BaseException as error:
            errors.append(error)
            stop.set()

    try:
        with suppress(RuntimeError), hosts_signals_blocked():
            for thread in (Thread(target=guarded) for _ in range(count - 1)):
                thread.start()
                started.append(thread)
        guarded()
    finally:
        for thread in started:
            thread.join()
    if errors:
        raise errors[0]
