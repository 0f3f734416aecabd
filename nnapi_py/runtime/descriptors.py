"""File descriptors that the library keeps."""

import fcntl
import os
import weakref

_FIRST_FREE = 3  # a host may have closed its standard streams, and still write to them


def duplicate(fd: int) -> int:
    """A new descriptor of the same file, which `exec` closes."""
    return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, _FIRST_FREE)


class Descriptor:
    """A duplicate of a caller's descriptor, closed when nothing refers to it any more."""

    def __init__(self, fd: int) -> None:
        self.fd = duplicate(fd)
        # Calls may still arrive while the process exits.
        weakref.finalize(self, os.close, self.fd).atexit = False
