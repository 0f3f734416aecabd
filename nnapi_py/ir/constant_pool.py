"""Lets the plans of one model share the constants that they fold."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from nnapi_py.core.types import Array
from nnapi_py.host.weak import WeakValues

# Passes make small constants anew for each plan, so those are compared by content.
_COMPARED_BYTES = 1 << 16


@dataclass(eq=False)
class _Folded:
    # The key has their ids, which are unique only while they live.
    inputs: list[Array | None]
    outputs: list[Array]


@dataclass(eq=False)
class ConstantPool:
    """One plan's folded constants. Each is shared for as long as some plan's pool holds it."""

    _shared: WeakValues[_Folded] = field(default_factory=WeakValues)
    _held: list[_Folded] = field(default_factory=list)
    # The size of those that no other plan had.
    added_bytes: int = 0

    def sibling(self) -> ConstantPool:
        """Return an empty pool, for another plan, that shares with this one."""
        return ConstantPool(self._shared)

    def fold(
        self, operation: Hashable, inputs: list[Array | None], compute: Callable[[], list[Array]]
    ) -> list[Array]:
        """Return `compute()`, or the arrays that the same operation on the same inputs gave."""
        key = operation, *map(_identity, inputs)
        if (folded := self._shared.get(key)) is None:
            folded = self._shared[key] = _Folded(inputs, compute())
            self.added_bytes += sum(array.nbytes for array in folded.outputs)
        self._held.append(folded)
        return folded.outputs


def _identity(array: Array | None) -> Hashable:
    return array.tobytes() if array is not None and array.nbytes <= _COMPARED_BYTES else id(array)
