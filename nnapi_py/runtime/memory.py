"""Memories: a mapping of the caller's file, or a buffer allocated from a memory descriptor."""

from __future__ import annotations

import mmap
from abc import ABC, abstractmethod
from enum import StrEnum
from typing import ClassVar, NamedTuple

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, Error, OpFailedError
from nnapi_py.core.types import OperandType
from nnapi_py.runtime.descriptors import Descriptor


class Side(StrEnum):
    """Whether an operand is a model input or a model output."""

    INPUT = "input"
    OUTPUT = "output"

    __hash__ = str.__hash__  # Enum's is written in Python, and every binding looks a side up


class Role(NamedTuple):
    """One input or output of one compilation."""

    compilation: object
    side: Side
    position: int


class Memory(ABC):
    """Bytes that models and executions share with their caller, or with each other."""

    noun: ClassVar[str] = "memory"
    size: int
    is_initialized = True

    @abstractmethod
    def view(self, *, writable: bool = False) -> memoryview:
        """Return all the bytes."""

    @abstractmethod
    def check_use(self, role: Role | None, type: OperandType, offset: int, length: int) -> int:
        """Validate a use as an operand, or with no role as a constant, and return its length."""

    def note_write(self, *, succeeded: bool) -> None:  # noqa: B027 - most memories do not care
        """Record whether a copy or a run that writes to this memory has succeeded."""

    def copy_from(self, source: Memory) -> None:
        """Copy the bytes of another memory of the same size."""
        if source is self:
            return
        self.note_write(succeeded=False)
        self._check_source(source)
        self.view(writable=True)[:] = source.view()
        self.note_write(succeeded=True)

    def _check_source(self, source: Memory) -> None:
        if not source.is_initialized:
            raise BadDataError(f"the source is {UNINITIALIZED}")
        if source.size != self.size:
            sizes = f"the source has {source.size} bytes and the destination {self.size}"
            raise BadDataError(f"{sizes}; expected the same size")


UNINITIALIZED = "a memory made from a descriptor, which no copy or run has filled"


class FileMemory(Memory):
    """Part of a file or of shared memory. As on Android, it is mapped when first used."""

    def __init__(self, size: int, protection: int, fd: int, offset: int) -> None:
        self.size = size
        self.protection = protection
        self._offset = offset
        try:
            # The mapping has a descriptor of its own, and so takes the place of this one.
            self._backing: Descriptor | memoryview = Descriptor(fd)
        except (OSError, ValueError) as error:
            raise OpFailedError(f"descriptor {fd} cannot be duplicated: {error}") from None

    def view(self, *, writable: bool = False) -> memoryview:
        backing = self._backing
        if isinstance(backing, Descriptor):
            backing = self._backing = self._map(backing.fd)
        if writable and backing.readonly:
            complaint = "the memory was made without PROT_WRITE, and so cannot be written"
            raise Error(complaint, ResultCode.UNMAPPABLE)
        return backing

    def check_use(self, role: Role | None, type: OperandType, offset: int, length: int) -> int:
        if offset + length > self.size:
            wanted = f"offset {offset} and length {length} end at byte {offset + length}"
            raise BadDataError(f"{wanted}; the memory has {self.size}")
        if offset == length == 0:
            raise BadDataError("offset and length are 0, which suits only a descriptor's memory")
        return length

    def _map(self, fd: int) -> memoryview:
        protection = mmap.PROT_READ | self.protection & mmap.PROT_WRITE
        try:
            if not self.size:
                raise ValueError("it is empty")  # mmap would take the whole file
            if self._offset % mmap.PAGESIZE:
                raise ValueError(f"expected an offset that is a multiple of {mmap.PAGESIZE}")
            return memoryview(mmap.mmap(fd, self.size, prot=protection, offset=self._offset))
        except (OSError, ValueError, OverflowError) as error:
            memory = f"the memory of {self.size} bytes at offset {self._offset} of its file"
            raise Error(f"{memory} cannot be mapped: {error}", ResultCode.UNMAPPABLE) from None


class OpaqueMemory(Memory):
    """One operand's bytes, for the roles of a descriptor and no other use."""

    def __init__(self, type: OperandType, roles: frozenset[Role]) -> None:
        self.type = type
        self.size = type.nbytes
        self.is_initialized = False
        self._roles = roles
        self._bytes = np.zeros(self.size, np.uint8).data

    def view(self, *, writable: bool = False) -> memoryview:
        return self._bytes

    def check_use(self, role: Role | None, type: OperandType, offset: int, length: int) -> int:
        if role not in self._roles:
            use = "a role that it was not given" if role else "a constant, which it cannot be"
            raise BadDataError(f"the memory was made from a descriptor, and this is {use}")
        if offset or length:
            given = f"the offset is {offset} and the length {length}"
            raise BadDataError(f"{given}; expected 0 and 0 for a memory made from a descriptor")
        if not shapes.agree(type.shape, self.type.shape):
            raise BadDataError(f"it is {type}; the memory holds {self.type}")
        return self.size

    def note_write(self, *, succeeded: bool) -> None:
        self.is_initialized = succeeded

    def _check_source(self, source: Memory) -> None:
        if isinstance(source, OpaqueMemory) and source.type != self.type:
            types = f"the source holds {source.type} and the destination {self.type}"
            raise BadDataError(f"{types}; expected the same type")
        super()._check_source(source)
