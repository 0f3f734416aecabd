"""The codes by which the C API knows extensions: `prefix << 16 | code`, with a prefix per name."""

import itertools
from functools import lru_cache

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import ExtensionType
from nnapi_py.declare.op import Op
from nnapi_py.kernels import custom
from nnapi_py.ops.custom import Opaque

_CODE_BITS = 16
_MAX_PREFIX = 0x7FFF  # so that every code is a positive int32_t

_prefixes: dict[str, int] = {}
_names: dict[int, str] = {}
_unused_prefixes = itertools.count(1)


class Undefined(Opaque):
    """An operation that its extension lacks, or whose extension is unknown."""

    extension = ""


def issue(name: str, code: int) -> int:
    """The code in this process of an extension's operation, operand type or attribute."""
    if name not in _prefixes:
        if (prefix := next(_unused_prefixes)) > _MAX_PREFIX:
            raise BadDataError(f"{_MAX_PREFIX} extension names are in use, which is the limit")
        _names[prefix] = name
        _prefixes.setdefault(name, prefix)  # another thread may have been quicker
    return _prefixes[name] << _CODE_BITS | code


def is_issued(code: int) -> bool:
    """Whether a code has the prefix of some name."""
    return code >> _CODE_BITS in _names


def operation(code: int) -> type[Op]:
    """The operation behind an issued code. Android accepts even one that nothing defines."""
    return custom.find_operation(*_split(code)) or _undefined(*_split(code))


def operand_type(code: int) -> ExtensionType:
    """The operand type behind a code that is none of NNAPI's own."""
    if not is_issued(code):
        raise BadDataError(f"the type code is {code}; expected an OperandCode or an extension's")
    name, within = _split(code)
    if found := custom.find_operand_type(name, within):
        return found
    raise BadDataError(f"no device offers operand type {within} of the extension {name!r}")


def add_attribute(attributes: set[int], name: str, code: int) -> None:
    """Record an attribute, which may be given only once."""
    token = issue(name, code)
    if token in attributes:
        raise BadDataError(f"attribute {code} of the extension {name!r} was given already")
    attributes.add(token)


def _split(code: int) -> tuple[str, int]:
    prefix, within = divmod(code, 1 << _CODE_BITS)
    return _names[prefix], within


@lru_cache(256)
def _undefined(name: str, code: int) -> type[Op]:
    members = {"name": custom.operation_name(name, code), "extension": name}
    return type(Undefined.__name__, (Undefined,), members)
