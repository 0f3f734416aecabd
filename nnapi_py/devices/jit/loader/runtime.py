"""The native runtime of this process: `codegen/runtime.ll`, and its pool of threads."""

import ctypes
import os
import platform
import threading
from pathlib import Path
from typing import Any

from _cffi_backend import FFI

from nnapi_py.core.limits import MAX_THREADS
from nnapi_py.devices.jit.codegen.target import BASELINES
from nnapi_py.devices.jit.loader.cache import CodeCache
from nnapi_py.devices.jit.loader.linker import LinkedCode
from nnapi_py.host.gate import hosts_signals_blocked

# cffi's compiled half, which calls a function and finds an array's address quicker than ctypes.
ffi: Any = FFI()

_MAILBOX_BYTES, _SEMAPHORE_OFFSET = 128, 64
_libc = ctypes.CDLL(None)


class Mailboxes:
    """One for each share but the first. With no worker behind it, the caller does that share."""

    def __init__(self, count: int) -> None:
        self._memory = ffi.new("char[]", (count + 1) * _MAILBOX_BYTES)
        start = int(ffi.cast("intptr_t", self._memory))
        self.address = start + -start % _MAILBOX_BYTES


class ThreadPool:
    """The workers of this process. One run has them at a time; the others go without."""

    def __init__(self, serve: int) -> None:
        self._serve = ctypes.c_void_p(serve)
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self.lock = threading.Lock()
        self.mailboxes = Mailboxes(MAX_THREADS)
        self._workers = 0

    def grow_to(self, count: int) -> None:
        """With the lock held: have this many workers, or as many as the system grants."""
        while self._workers < count and self._start_worker():
            pass

    @hosts_signals_blocked()
    def _start_worker(self) -> bool:
        mailbox = self.mailboxes.address + self._workers * _MAILBOX_BYTES
        _libc.sem_init(ctypes.c_void_p(mailbox + _SEMAPHORE_OFFSET), 0, 0)
        thread = ctypes.byref(ctypes.c_ulong())
        has_started = not _libc.pthread_create(thread, None, self._serve, ctypes.c_void_p(mailbox))
        self._workers += has_started
        return has_started


class NativeRuntime:
    """The linked runtime. Calls to its functions let go of the GIL, except for `run_with_gil`."""

    def __init__(self, cache: CodeCache) -> None:
        target = BASELINES[platform.machine()]
        if (code := cache.get(key := f"runtime {target.machine}")) is None:
            from nnapi_py.devices.jit.codegen import llvm

            (code,) = llvm.compile_objects([llvm.runtime_module(target)], target).values()
            cache.update({key: code})
        self._code = LinkedCode([code])
        self.run = self.function("run", "long(*)(long, long, long, void **, long)")
        self.run_with_gil = ctypes.PYFUNCTYPE(ctypes.c_long)(self._code.symbols[0]["run"])
        self.run_with_gil.argtypes = None  # type: ignore[assignment]
        self.pool = ThreadPool(self._code.symbols[0]["serve"])
        # Workers may still be spinning while Python shuts down, so this is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def function(self, name: str, c_type: str) -> Any:
        """One of its functions."""
        return ffi.cast(c_type, self._code.symbols[0][name])


_runtimes: list[NativeRuntime] = []


def native_runtime(cache_dir: Path | None) -> NativeRuntime:
    """The one runtime. The first caller's cache spares compiling it."""
    if not _runtimes:
        _runtimes.append(NativeRuntime(CodeCache(cache_dir)))
    return _runtimes[0]
