"""Gives a C function its body, and checks its arguments as the body's annotations say.

    @function("Burst_create")
    def create(compilation: Compilation) -> Burst: ...

A runtime class stands for a handle, and `Pointer` for any other pointer that must not be NULL. A
result other than a ResultCode goes to the C function's last parameter: a runtime object as a new
handle, or NULL on failure. As on Android, NULLs are refused before anything else is looked at.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar, get_type_hints

from nnapi_py.abi import handles
from nnapi_py.abi.exports import export, ffi
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, Error

Pointer: TypeAlias = Annotated[Any, "never NULL"]
PointerOrNull: TypeAlias = Any

_Body = TypeVar("_Body", bound=Callable[..., Any])


def function(name: str) -> Callable[[_Body], _Body]:
    """Make the decorated function the body of a C function, named as for `export`."""

    def decorate(body: _Body) -> _Body:
        export(name)(_checked(body, get_type_hints(body, include_extras=True)))
        return body

    return decorate


def method(name: str, kind: type[Any], body: Callable[..., Any]) -> None:
    """Define a C function that is a method of `kind`, with the same parameters."""
    export(name)(_checked(body, {kind.noun: kind, **get_type_hints(body)}))


def constructor(name: str, kind: type[Any]) -> None:
    """Define a C function that creates a `kind`, with the same parameters."""
    export(name)(_checked(kind, get_type_hints(kind.__init__) | {"return": kind}))


def _checked(body: Callable[..., Any], hints: dict[str, Any]) -> Callable[..., int | None]:
    result = hints.pop("return")
    has_result, gives_handle = result not in (type(None), ResultCode), _is_handle(result)
    parameters = list(enumerate(hints.items()))
    kinds = [(place, hint) for place, (_, hint) in parameters if _is_handle(hint)]
    required = [
        (place, name) for place, (name, hint) in parameters if hint == Pointer or _is_handle(hint)
    ]
    required += [(-1, "the pointer for the result")] * has_result
    find = handles.find

    def call(*given: Any) -> Any:
        if gives_handle and given[-1]:
            given[-1][0] = ffi.NULL
        for place, name in required:
            if not given[place]:
                raise unexpected_null(name)
        arguments = list(given)
        for place, kind in kinds:
            arguments[place] = find(given[place], kind)
        if not has_result:
            return body(*arguments)
        value = body(*arguments[:-1])
        given[-1][0] = handles.issue(value) if gives_handle else value
        return None

    if not kinds or [place for place, _ in required if place >= 0] != [0]:
        return call
    # Most functions need nothing but one handle. Whatever is amiss goes the long way.
    (_, kind), lookup = kinds[0], handles.lookup

    def call_on_handle(handle: Any, *rest: Any) -> Any:
        target = lookup(handle)
        return body(target, *rest) if type(target) is kind else call(handle, *rest)

    def create_from_handle(handle: Any, out: Any) -> Any:
        if type(target := lookup(handle)) is not kind or not out:
            return call(handle, out)
        out[0] = ffi.NULL
        out[0] = handles.issue(body(target))
        return None

    if gives_handle and len(parameters) == 1:
        return create_from_handle
    return call if has_result else call_on_handle


def _is_handle(hint: Any) -> bool:
    return hasattr(hint, "noun")


def free_function(name: str, kind: type[Any], before: Callable[[Any], None] | None = None) -> None:
    """Define a `free`, which accepts NULL. If `before` raises, the object is not freed."""

    @export(name)
    def free(handle: Any) -> None:
        if handle:
            target = handles.find(handle, kind)
            if before:
                before(target)
            handles.release(handle)


def unexpected_null(name: str) -> Error:
    """The error for a pointer that has to point somewhere."""
    return Error(f"{name} is NULL", ResultCode.UNEXPECTED_NULL)


def as_bytes(pointer: Any, length: int) -> memoryview | None:
    """The caller's bytes, not yet read. None stands for NULL with length 0."""
    if pointer:
        return memoryview(ffi.buffer(pointer, min(length, sys.maxsize)))
    if length:
        raise unexpected_null(f"the buffer of {length} bytes")
    return None


def as_items(pointer: Any, count: int, name: str) -> Sequence[Any]:
    """The caller's array, not yet read. It may be NULL if it is empty."""
    if count and not pointer:
        raise unexpected_null(f"{name}, with a count of {count},")
    return pointer[0:count] if count else ()


def as_member_items(pointer: Any, count: int, name: str) -> Sequence[Any]:
    """An array within a struct, which Android wants NULL exactly if it is empty."""
    if bool(pointer) != bool(count):
        found = f"{name} is {'not NULL' if pointer else 'NULL'} and its count is {count}"
        raise BadDataError(f"{found}; expected NULL if, and only if, the count is 0")
    return as_items(pointer, count, name)


def as_text(pointer: Any) -> str:
    """A C string. Bytes that are not UTF-8 survive, as they do in file names."""
    return str(ffi.string(pointer), errors="surrogateescape")
