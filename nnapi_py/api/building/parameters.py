"""From the keyword arguments of a method to the fields of its operation."""

from collections.abc import Callable, Mapping
from enum import Enum, EnumType
from typing import Any, cast

import numpy as np

from nnapi_py.api.arrays import convert, numbers
from nnapi_py.api.tensor import Tensor
from nnapi_py.core.codes import PaddingCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.text import one_of
from nnapi_py.declare.slots import nested_tuple
from nnapi_py.ops import Op
from nnapi_py.ops.resize import Scale
from nnapi_py.ops.window import Edges, Size


def make_op(kind: type[Op], given: Mapping[str, object]) -> Op:
    """The operation with these parameters. A tensor in place of a list gets an empty stand-in."""
    fields: dict[str, object] = {}
    for field, value in given.items():
        hint = cast("Any", kind).__dataclass_fields__[field].type
        try:
            if isinstance(hint, EnumType):
                fields[field] = _member(hint, value)
            else:
                fields[field] = _READERS.get(hint, _integers)(value)
        except Error as error:
            raise error.within(field) from None
    return kind(**fields)


def _spread(value: object, dtype: str, shape: tuple[int, ...], expected: str) -> Any:
    array = numbers(value)
    if array.shape not in ((), shape):
        raise BadDataError(f"expected {expected}, given {value!r}")
    return np.broadcast_to(convert(array, np.dtype(dtype)), shape).tolist()


def _is_real(value: object) -> bool:
    return numbers(value).dtype.kind == "f"


def _member(choices: Any, name: object) -> Enum:
    by_name: dict[str, Enum] = {choice.name.lower(): choice for choice in choices}
    if (found := by_name.get(str(name).lower())) is None:
        raise BadDataError(f"expected {one_of(map(repr, by_name))}, given {name!r}")
    return found


def _padding(value: object) -> Enum | Edges:
    if isinstance(value, str):
        return _member(PaddingCode, value)
    if numbers(value).shape == (2,):
        value = np.repeat(numbers(value), 2).reshape(2, 2)
    rows, columns = _spread(value, "int32", (2, 2), "((top, bottom), (left, right))")
    return Edges(*columns, *rows)


def _size(value: object) -> Size:
    return Size(*reversed(_spread(value, "int32", (2,), "an integer or (height, width)")))


def _size_or_scale(value: object) -> Size | Scale:
    if _is_real(value):
        return Scale(*reversed(_spread(value, "float32", (2,), "a factor or (height, width)")))
    return _size(value)


def _integers(value: object) -> object:
    if value is None:
        return None
    if isinstance(value, Tensor):
        return ()
    return nested_tuple(convert(np.atleast_1d(numbers(value)), np.dtype(np.int32)).tolist())


_READERS: dict[object, Callable[[object], object]] = {
    bool: lambda value: _spread(value, "bool", (), "True or False"),
    int: lambda value: _spread(value, "int32", (), "an integer"),
    float: lambda value: _spread(value, "float32" if _is_real(value) else "int64", (), "a number"),
    PaddingCode | Edges: _padding,
    Size: _size,
    Size | Scale: _size_or_scale,
}
