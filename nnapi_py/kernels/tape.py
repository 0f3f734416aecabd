"""Lets a kernel's numpy calls be made again without the kernel.

On small tensors, working out what to call takes longer than the calls. So a kernel may do its work
through `out.tape`, and a plan that gives it the same arrays in every run then only plays the tape.
Such a kernel may make views as it likes, but it reads and writes their elements by the tape alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextvars import Context
from functools import partial
from operator import setitem
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core.alignment import allocate
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import Array

_Function: TypeAlias = Callable[..., object]
_Call: TypeAlias = tuple[_Function, tuple[Any, ...]]

# The others take it after their arguments, which is quicker.
_TAKE_OUT_BY_NAME = {np.einsum, np.maximum, np.minimum}
# Up to this many bytes, a run is copied faster as one element than as a row of them.
_SHORT_RUN = 1024
_MANY_ELEMENTS = 4096
# To broadcast, numpy copies rows that are short beside its buffer, which takes twice as long.
_BUFFER_ELEMENTS = 1024
# Larger scratch is given back after each run. Beside such work a tape would save nothing.
_MAX_KEPT_BYTES = 1 << 22


class Tape:
    """Makes each call at once, and keeps nothing."""

    def call(self, function: _Function, *arguments: Any) -> None:
        """What all the other methods come down to."""
        function(*arguments)

    def scratch(self, role: str, shape: Dims, dtype: DTypeLike) -> Array:
        """An array that is valid until the next one for the same role."""
        return np.empty(shape, dtype)

    def spoil(self) -> None:
        """Say that some work was done off the tape."""

    def do(self, function: _Function, *arguments: Any, out: Array, **named: Any) -> Array:
        """Call a function that fills `out`, as a ufunc does."""
        if named or function in _TAKE_OUT_BY_NAME:
            self.call(partial(function, out=out, **named), *arguments)
        else:
            self.call(function, *arguments, out)
        return out

    def copy(self, source: Array | float, out: Array) -> Array:
        """`out[...] = source`."""
        self.call(setitem, out, ..., source)
        return out

    def compute(self, function: Callable[..., Array], *arguments: Any, out: Array) -> Array:
        """`out[...] = function(*arguments)`."""
        self.call(_assign_result, out, function, *arguments)
        return out

    def clip(self, values: Array, low: float, high: float) -> Array:
        """Hold `values` between the bounds, in place."""
        return self.do(np.ndarray.clip, values, low, high, out=values)

    def packed(self, role: str, array: Array) -> Array:
        """The same elements side by side, where any `reshape` is a view."""
        if array.flags.c_contiguous:
            return array
        packed = self.scratch(role, array.shape, array.dtype)
        self.copy(*_in_runs(array, packed))
        return packed


NO_RECORDING = Tape()


class Workspace(Tape):
    """For kernels that never run at once. They share its scratch, which so stays in the cache."""

    def __init__(self) -> None:
        self._blocks: dict[str, Array] = {}
        # Entering a context costs a tenth of what np.errstate does.
        self.run = Context().run
        self.run(np.seterr, all="ignore")
        self.run(np.setbufsize, _BUFFER_ELEMENTS)

    def call(self, function: _Function, *arguments: Any) -> None:
        self.run(function, *arguments)

    def scratch(self, role: str, shape: Dims, dtype: DTypeLike) -> Array:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size > _MAX_KEPT_BYTES:
            return super().scratch(role, shape, dtype)
        if role not in self._blocks or len(self._blocks[role]) < size:
            # Recordings keep the outgrown blocks. If each doubles, those add up to less than it.
            self._blocks[role] = allocate(1 << (size - 1).bit_length())
        return np.ndarray(shape, dtype, self._blocks[role])


class Recording(Tape):
    """Makes each call in a workspace, and keeps it."""

    def __init__(self, workspace: Workspace) -> None:
        self.calls: list[_Call] = []
        self._is_spoilt = False
        self._workspace = workspace

    @property
    def is_whole(self) -> bool:
        """Whether playing it does all that the kernel did."""
        return bool(self.calls) and not self._is_spoilt

    def call(self, function: _Function, *arguments: Any) -> None:
        if isinstance(function, np.ufunc) or function in (np.ndarray.clip, setitem):
            arguments = _with_numbers_as_arrays(arguments)
        self.calls.append((function, arguments))
        self._workspace.run(function, *arguments)

    def scratch(self, role: str, shape: Dims, dtype: DTypeLike) -> Array:
        array = self._workspace.scratch(role, shape, dtype)
        if array.nbytes > _MAX_KEPT_BYTES:
            self.spoil()
        return array

    def spoil(self) -> None:
        self._is_spoilt = True

    def play(self) -> None:
        """Make the calls again, on what their arrays hold now."""
        self._workspace.run(_make, self.calls)


def _make(calls: list[_Call]) -> None:
    for function, arguments in calls:
        function(*arguments)


def _with_numbers_as_arrays(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Numpy would convert them in each call, which doubles the time of a small one."""
    first = next(each for each in arguments if isinstance(each, np.ndarray))
    return tuple(
        np.array(each, np.result_type(first, each)) if type(each) in (int, float) else each
        for each in arguments
    )


def _assign_result(out: Array, function: Callable[..., Array], *arguments: Any) -> None:
    out[...] = function(*arguments)


def _in_runs(source: Array, packed: Array) -> tuple[Array, Array]:
    """Both arrays, with each of the source's runs of neighbouring elements as one element."""
    if source.size < _MANY_ELEMENTS:
        return source, packed
    outer, run = source.ndim, source.itemsize
    while source.shape[outer - 1] == 1 or source.strides[outer - 1] == run:
        outer -= 1
        run *= source.shape[outer]
    if not source.itemsize < run <= _SHORT_RUN:
        return source, packed
    shape, element = (*source.shape[:outer], -1), np.dtype((np.void, run))
    return source.reshape(shape).view(element), packed.reshape(shape).view(element)
