"""Converts users' arguments to the arrays that a plan reads."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from nnapi_py.api.tensor import Tensor, describe
from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.text import counted, one_of
from nnapi_py.core.types import Array

_Value = TypeVar("_Value")

# These have no dtype of their own, so they take the one that is wanted.
UNTYPED = (list, tuple, range, int, float, complex)


def numbers(value: object) -> Array:
    """`value` as an array of numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise BadDataError("its rows differ in length; expected a regular array") from None
    if array.dtype.kind not in "biufc":
        held = f" of {array.dtype}" if array.ndim else ""
        raise BadDataError(f"expected numbers, given {type(value).__name__}{held}")
    return array


def convert(array: Array, dtype: np.dtype[Any]) -> Array:
    """`array` as `dtype`. A real number may round to the nearest float; no other may change."""
    with np.errstate(all="ignore"):
        converted = (array if dtype.kind == "c" else array.real).astype(dtype, order="C")
    if dtype.kind in "fc":
        lost = np.isfinite(array) & ~np.isfinite(converted)
        lost |= (array.imag != 0) & (dtype.kind == "f")
    else:
        lost = converted != array
    if lost.any():
        raise BadDataError(f"expected {dtype}, which cannot hold the given {array[lost][0]}")
    return converted


def as_input(value: object, wanted: Tensor, position: int) -> Array:
    """`value` as a contiguous array for this input of a model."""
    try:
        array = numbers(value)
        if isinstance(value, UNTYPED):
            array = convert(array, wanted.dtype)
        fits = np.can_cast(array.dtype, wanted.dtype, "equiv")
        if not (fits and shapes.agree(wanted.shape, array.shape)):
            raise BadDataError(
                f"expected {wanted.dtype}{shapes.describe(wanted.shape)},"
                f" given {array.dtype}{shapes.describe(array.shape)}"
            )
    except Error as error:
        raise error.within(input_label(wanted, position)) from None
    return np.require(array, wanted.dtype, ["C", "A", "E"])


def input_label(tensor: Tensor, position: int) -> str:
    """How messages name an input of a model."""
    return f"input {position} ({tensor.name!r})" if tensor.name else f"input {position}"


def in_order(
    inputs: Sequence[Tensor], positional: Sequence[_Value], named: Mapping[str, _Value]
) -> list[_Value]:
    """One value for each input, from those given by position and by name."""
    if len(positional) > len(inputs):
        raise BadDataError(_wrong_count(inputs, len(positional)))
    values = dict(enumerate(positional))
    for name, value in named.items():
        places = [place for place, tensor in enumerate(inputs) if tensor.name == name]
        if len(places) != 1:
            names = [repr(tensor.name) for tensor in inputs if tensor.name and not places]
            advice = f"expected {one_of(names)}" if names else "give the inputs by position"
            raise BadDataError(f"{len(places) or 'no'} inputs are named {name!r}; {advice}")
        if places[0] in values:
            raise BadDataError(f"{input_label(inputs[places[0]], places[0])} is given twice")
        values[places[0]] = value
    for place, tensor in enumerate(inputs):
        if place not in values:
            missing = f"{input_label(tensor, place)} is missing"
            raise BadDataError(f"{missing}; {_wrong_count(inputs, len(values))}")
    return [values[place] for place in range(len(inputs))]


def _wrong_count(inputs: Sequence[Tensor], count: int) -> str:
    listed = ", ".join(describe(tensor._type, tensor.name) for tensor in inputs)
    takes = f"; the model takes {listed:.2000}" * bool(inputs)
    return f"expected {counted(len(inputs), 'input')}, given {count}{takes}"
