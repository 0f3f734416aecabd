"""Puts the tensor arguments of a method into the order of its operation's operand list."""

from collections.abc import Iterable, Mapping
from typing import Any

from nnapi_py.core.errors import BadDataError
from nnapi_py.declare.slots import Form, Slot, spread
from nnapi_py.ops import Op
from nnapi_py.ops.recurrent import Recurrent

_ROLE_PREFIXES = {"layer": "", "forward": "forward ", "backward": "backward "}


def arrange(kind: type[Op], arguments: Mapping[str, Any]) -> list[tuple[Slot, Any]]:
    """Each tensor slot, with what was given for it or None."""
    if issubclass(kind, Recurrent):
        return _by_role(kind, arguments)
    slots, values = tensor_slots(kind.forms[0]), list(arguments.values())
    if slots and slots[-1].many:
        several = values.pop()
        if not (isinstance(several, list | tuple) and several):
            raise BadDataError(f"expected a list of one or more tensors, given {several!r}")
        values += several
    return list(zip(spread(slots, len(values)) or (), values, strict=True))


def tensor_slots(form: Form) -> tuple[Slot, ...]:
    """Return the input slots that are not parameters."""
    return tuple(slot for slot in form.inputs if slot.parameter is None)


def _by_role(kind: type[Op], arguments: Mapping[str, Any]) -> list[tuple[Slot, Any]]:
    given = {"input": arguments["x"], "auxiliary input": arguments.get("auxiliary_input")}
    for name, prefix in _ROLE_PREFIXES.items():
        if not isinstance(layer := arguments.get(name, {}), Mapping):
            raise BadDataError(f"{name}: expected a dictionary, given {type(layer).__name__}")
        given |= {prefix + str(key).replace("_", " "): value for key, value in layer.items()}
    strays: Iterable[str] = ()
    for slots in map(tensor_slots, kind.forms):
        roles = {slot.role for slot in slots}
        strays = [role for role, value in given.items() if value is not None and role not in roles]
        if not strays:
            return [(slot, given.get(slot.role)) for slot in slots]
    raise BadDataError(f"it has no tensor for {', '.join(map(repr, strays))}")
