"""Keeps clear of LLVM once `exit` has begun to destroy it.

Other threads, and the host's later exit handlers, may still compile and free. Code that is
loaded goes on working.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from nnapi_py.core.errors import OpFailedError
from nnapi_py.host import c_exit

# LLVM makes more static objects during its first uses, and those would be destroyed first.
_FIRST_USES = 4


class Teardown:
    """`exit` waits for the use of LLVM that is under way, and there is none after it."""

    def __init__(self) -> None:
        self._has_begun = False
        self._uses = 0
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)
        c_exit.register(self._begin)

    @contextmanager
    def held_off(self) -> Iterator[None]:
        """Surrounds each use of LLVM, and raises if it is too late."""
        self._require_intact()  # before the lock too, so that `exit` gets its turn
        with self._lock:
            self._require_intact()
            yield
            self._uses += 1
            if self._uses <= _FIRST_USES:
                c_exit.register(self._begin)

    def _require_intact(self) -> None:
        if self._has_begun:
            raise OpFailedError("the process is exiting, and LLVM has been destroyed")

    def _begin(self) -> None:
        self._has_begun = True
        with self._lock:
            pass

    def _renew_lock(self) -> None:
        self._lock = RLock()
