"""A partition's machine code with all that it needs, in a form that any process can load."""

from __future__ import annotations

import marshal
import mmap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from nnapi_py.core.alignment import ALIGNMENT, allocate
from nnapi_py.core.types import Array
from nnapi_py.ir.graph import Graph

# A run has a table of base addresses: these two, then the caller's inputs and outputs.
CONSTANTS, ARENA, FIRST_CALLER = 0, 1, 2
_HUGE_PAGE = 2 << 20


class Program(NamedTuple):
    """`calls` are the records that runtime.ll walks, with kernels' numbers for their addresses."""

    code: bytes
    kernel_count: int
    calls: Array
    # The words of `calls` at which a kernel's number stands.
    kernel_words: Array
    # For each step: the word at which each share's calls start, and the operations that it does.
    steps: list[tuple[list[int], tuple[int, ...]]]
    constants: Array
    arena_bytes: int
    # A word of the arena that is 0 after a run, unless the run has failed with this message.
    checks: list[tuple[int, str]]

    def to_bytes(self) -> bytes:
        """For the cache, which only ever gives them back to this very version."""
        return marshal.dumps(tuple[Any, ...](self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Program:
        """The reverse of `to_bytes`, for which arrays were just bytes."""
        code, count, calls, words, steps, data, *others = marshal.loads(data)
        constants = allocate_pages(len(data))
        constants[:] = np.frombuffer(data, np.uint8)
        tables = (np.frombuffer(table, np.int64) for table in (calls, words))
        return cls(code, count, next(tables), next(tables), steps, constants, *others)


def identity(graph: Graph) -> Iterator[bytes | Array]:
    """All of a graph that its program depends on."""
    numbers = {value: number for number, value in enumerate(graph.values())}
    for node in graph.nodes:
        ends = ([value and numbers[value] for value in v] for v in (node.inputs, node.outputs))
        yield repr((node.label, node.index, node.op, *ends)).encode()
    yield repr([[numbers[value] for value in v] for v in (graph.inputs, graph.outputs)]).encode()
    for value in numbers:
        yield repr((value.type, value.data is None)).encode()
        if value.data is not None:
            yield np.ascontiguousarray(value.data)


def allocate_pages(size: int) -> Array:
    """Bytes that a kernel may read a little past. Many get huge pages, and so fewer misses."""
    if size < _HUGE_PAGE:
        return allocate(size + ALIGNMENT)[:size]
    try:
        pages = mmap.mmap(-1, size + ALIGNMENT + _HUGE_PAGE, mmap.MAP_PRIVATE)
    except OSError:
        raise MemoryError(f"{size} bytes cannot be mapped") from None
    spacious = np.frombuffer(pages, np.uint8)
    start = -spacious.ctypes.data % _HUGE_PAGE
    with suppress(OSError):  # the system may have none
        pages.madvise(mmap.MADV_HUGEPAGE, start, size - size % _HUGE_PAGE)
    return spacious[start : start + size]
