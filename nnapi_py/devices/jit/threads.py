"""The native threads that take a share of each step. codegen/runtime.ll is what they do."""

import ctypes
import os
import threading
from pathlib import Path

import numpy as np

from nnapi_py.core.limits import MAX_THREADS
from nnapi_py.devices.jit import cache
from nnapi_py.devices.jit.codegen import native
from nnapi_py.devices.jit.codegen.target import host_targets
from nnapi_py.host.gate import hosts_signals_blocked

_MAILBOX_BYTES, _SEMAPHORE_OFFSET = 128, 64
_libc = ctypes.CDLL(None)


class Mailboxes:
    """One for each share but the first. With no worker behind it, the caller does that share."""

    def __init__(self, count: int) -> None:
        self._memory = np.zeros((count + 1) * _MAILBOX_BYTES, np.uint8)
        self.address = self._memory.ctypes.data + -self._memory.ctypes.data % _MAILBOX_BYTES


class Pool:
    """The workers of this process. One run has them at a time; the others go without."""

    def __init__(self, cache_dir: Path | None) -> None:
        target = host_targets()[-1]
        code = cache.fetch(
            cache_dir,
            [f"runtime {target.machine} {native.LLVM_VERSION}".encode()],
            lambda: native.compile_object(native.runtime_module(target), target),
        )
        self._library = native.Library(code, target)
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)
        # run(steps, bases, mailboxes), during which ctypes lets go of the GIL.
        self.run = signature(self._library.address("run"))
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)
        # Workers may still be spinning while Python shuts down, so this is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def _start_afresh(self) -> None:
        self.lock = threading.Lock()
        self.mailboxes = Mailboxes(MAX_THREADS)
        self._workers = 0

    def hire(self, count: int) -> None:
        """With the lock held: have this many workers, or as many as the system grants."""
        while self._workers < count and self._start_worker():
            self._workers += 1

    @hosts_signals_blocked()
    def _start_worker(self) -> bool:
        mailbox = self.mailboxes.address + self._workers * _MAILBOX_BYTES
        _libc.sem_init(ctypes.c_void_p(mailbox + _SEMAPHORE_OFFSET), 0, 0)
        serve, thread = ctypes.c_void_p(self._library.address("serve")), ctypes.c_ulong()
        return not _libc.pthread_create(ctypes.byref(thread), None, serve, ctypes.c_void_p(mailbox))


_pools: list[Pool] = []


def shared_pool(cache_dir: Path | None) -> Pool:
    """The one pool. The first caller's cache spares compiling it."""
    if not _pools:
        _pools.append(Pool(cache_dir))
    return _pools[0]
