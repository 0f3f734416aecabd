"""A method for each operation. `operations.pyi`, which is generated, shows them to editors."""

from typing import Any

from nnapi_py.api.building.control_flow import ControlFlowMethods
from nnapi_py.ops import BY_NAME, Op


class OperationMethods(ControlFlowMethods):
    """Each method appends the operation of its name, and infers the shapes of its results."""


class _LazyMethod:
    """Makes an operation's method when it is first looked up, as few programs use many."""

    def __init__(self, kind: type[Op]) -> None:
        self._kind = kind

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        from nnapi_py.api.building.calls import make_method

        assert self._kind.method is not None
        method = make_method(self._kind, self._kind.method)
        setattr(OperationMethods, method.__name__, method)
        return method.__get__(instance, owner)


for _kind in BY_NAME.values():
    if _kind.method is not None:
        setattr(OperationMethods, _kind.name.lower(), _LazyMethod(_kind))
