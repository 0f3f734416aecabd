"""Extensions: operations written in Python, and operand types, under a vendor's name."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from nnapi_py.core.errors import BadDataError, OpFailedError
from nnapi_py.core.text import counted
from nnapi_py.core.types import Array, ExtensionType
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import ANY, Form, tensor
from nnapi_py.host.log import logger
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops.custom import ANY_INPUTS, Opaque

_Function = TypeVar("_Function", bound=Callable[..., Any])

ENTRY_POINT_GROUP = "nnapi_py.operations"
FEATURE_LEVEL = 3
_NAME = re.compile(r"[a-z0-9_]*\.[a-z0-9_.]*")
_CODES = range(1 << 16)
_EXTENSIONS: dict[str, Extension] = {}


class Extension:
    """Operations and operand types of your own. Making one registers it in this process.

    >>> signal = nn.Extension("com.example.signal")
    >>> @signal.operation(0)
    ... def magnitude(real, imaginary):
    ...     return np.hypot(real, imaginary)
    """

    def __init__(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            allowed = "a-z, 0-9, '_' and at least one dot, as in 'com.example.signal'"
            raise BadDataError(f"the extension's name is {name!r}; expected {allowed}")
        self.name = name
        self._operations: dict[int, type[Op]] = {}
        self._operand_types: dict[int, ExtensionType] = {}
        if _EXTENSIONS.setdefault(name, self) is not self:
            raise BadDataError(f"the extension {name!r} is registered already")

    def operation(self, code: int, *, outputs: int = 1) -> Callable[[_Function], _Function]:
        """Make the decorated function, from arrays to `outputs` arrays, the operation `code`."""
        if outputs < 1:
            raise BadDataError(f"an operation has {outputs} outputs; expected at least 1")

        def register(function: _Function) -> _Function:
            self._check_free(code, self._operations)

            class Custom(Opaque, name=operation_name(self.name, code), level=FEATURE_LEVEL):
                forms = (Form(ANY_INPUTS, (tensor("output", ANY),) * outputs),)

                def infer(self, *inputs: object) -> list[Any]:
                    return [None] * outputs

            kernel(Custom)(partial(_compute, function))
            self._operations[code] = Custom
            return function

        return register

    def operand_type(self, code: int, dtype: DTypeLike, *, tensor: bool = True) -> None:
        """Define the operand type `code`, a tensor or a scalar whose elements are `dtype`."""
        self._check_free(code, self._operand_types)
        element = np.dtype(dtype)
        if element.hasobject or element.shape or not element.itemsize:
            raise BadDataError(f"the dtype is {element}; expected plain bytes of a fixed size")
        self._operand_types[code] = ExtensionType(self.name, code, element, tensor)

    def _check_free(self, code: int, taken: dict[int, Any]) -> None:
        if code not in _CODES or code in taken:
            raise BadDataError(f"{self.name} was given code {code}; expected a new one, 0 to 65535")

    def __repr__(self) -> str:
        return f"<Extension {self.name}: {counted(len(self._operations), 'operation')}>"


def operation_name(extension: str, code: int) -> str:
    """How messages and captures name an extension's operation."""
    return f"{extension}:{code}"


def find_extension(name: str) -> Extension | None:
    """The extension that a call or an installed package has registered under this name."""
    if name not in _EXTENSIONS:
        load_installed_extensions()
    return _EXTENSIONS.get(name)


def find_operation(extension: str, code: int) -> type[Op] | None:
    """An extension's operation, if both exist."""
    found = find_extension(extension)
    return found._operations.get(code) if found else None


def find_operand_type(extension: str, code: int) -> ExtensionType | None:
    """An extension's operand type, if both exist."""
    found = find_extension(extension)
    return found._operand_types.get(code) if found else None


@cache
def load_installed_extensions() -> None:
    """Import what the entry points name. One that is broken does not hold up the others."""
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry_point.load()
        except (Exception, SystemExit) as error:
            logger.warning("cannot load the operations of %s: %r", entry_point.value, error)


def _compute(
    function: Callable[..., Any],
    op: Op,
    *inputs: TypedArray | None,
    out: TypedArray | Sequence[TypedArray],
) -> Array | list[Array]:
    try:
        returned = function(*(operand and _argument(operand) for operand in inputs))
        if isinstance(out, TypedArray):
            return _result(returned, out)
        if not isinstance(returned, tuple | list) or len(returned) != len(out):
            raise TypeError(f"expected it to return a tuple of {len(out)} arrays")
        return list(map(_result, returned, out))
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise OpFailedError(f"{type(error).__name__}: {error}") from error


def _argument(operand: TypedArray) -> Array | tuple[Array, bytes]:
    array = (operand.real if operand.type.is_quantized else operand.data).view()
    array.flags.writeable = False
    return (array, operand.type.extension.data) if operand.type.extension else array


def _result(returned: Any, output: TypedArray) -> Array:
    if returned is None:
        raise TypeError("it returned None; expected an array")
    if output.type.is_quantized:
        return output.from_real(np.asarray(returned, np.float32))
    return np.asarray(returned).astype(output.type.dtype, casting="same_kind", copy=False)
