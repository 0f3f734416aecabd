"""A weak mapping that runs no Python when a value is freed."""

from collections.abc import Hashable
from typing import Generic, TypeVar
from weakref import ref

_Value = TypeVar("_Value")


class WeakValues(Generic[_Value]):
    """Like WeakValueDictionary, in whose callback Python would ignore a KeyboardInterrupt."""

    def __init__(self) -> None:
        self._references: dict[Hashable, ref[_Value]] = {}
        self._prune_at = 0

    def get(self, key: Hashable) -> _Value | None:
        """Return the value for a key, or None if there is none or it has been freed."""
        reference = self._references.get(key)
        return None if reference is None else reference()

    def __setitem__(self, key: Hashable, value: _Value) -> None:
        if len(self._references) >= self._prune_at:
            entries = self._references.copy().items()
            self._references = {old: kept for old, kept in entries if kept() is not None}
            self._prune_at = 2 * len(self._references)
        self._references[key] = ref(value)
