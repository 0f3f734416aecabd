"""Gives a model other input shapes than it was stored with."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias, TypeVar

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.limits import MAX_RANK, MAX_TENSOR_BYTES
from nnapi_py.core.shapes import Dims
from nnapi_py.core.text import one_of
from nnapi_py.ir.builder import ModelBuilder
from nnapi_py.ir.order import operation_label, run_order
from nnapi_py.ir.spec import ModelSpec

# Shapes by an input's name or position.
InputShapes: TypeAlias = Mapping[str | int, Dims]

_Place = TypeVar("_Place")


def checked_shapes(given: object) -> InputShapes:
    """Return a user's `shapes` argument, with each shape as a tuple of integers."""
    if not isinstance(given, Mapping):
        raise BadDataError(f"shapes is {type(given).__name__}; expected a dict by input name")
    checked = {}
    for name, shape in given.items():
        try:
            sizes = checked[name] = tuple(map(operator.index, shape))
        except TypeError:
            sizes = (-1,)
        if len(sizes) > MAX_RANK or not all(0 <= size <= MAX_TENSOR_BYTES for size in sizes):
            expected = f"up to {MAX_RANK} sizes from 0 to {MAX_TENSOR_BYTES}"
            raise BadDataError(f"the shape of {name!r} is {shape!r:.100}; expected {expected}")
    return checked


def shapes_by_position(
    given: InputShapes, places: Iterable[tuple[str | int, _Place]]
) -> dict[_Place, Dims]:
    """Return the shapes by where they go. `places` pairs each name of an input with its place."""
    places = list(places)
    names = dict.fromkeys(name for name, _ in places)
    for name in given:
        if name not in names:
            listed = [repr(x) for x in names if x and isinstance(x, str)] or ["an input's position"]
            raise BadDataError(f"no input is named {name!r}; expected {one_of(listed):.1000}")
    found: dict[_Place, Dims] = {}
    for name, place in places:
        if name in given and found.setdefault(place, given[name]) != given[name]:
            raise BadDataError(f"the input {name!r} is given two shapes, under different names")
    return found


def input_positions(spec: ModelSpec) -> list[tuple[str | int, int]]:
    """Return each visible input's position, paired with its name and with itself."""
    visible = spec.inputs[: len(spec.inputs) - spec.state_count]
    return [(key, n) for n, index in enumerate(visible) for key in (spec.operands[index].name, n)]


def resize(spec: ModelSpec, given: InputShapes) -> ModelSpec:
    """Return a copy of a model with these input shapes, and all other shapes inferred again."""
    places = input_positions(spec)
    for signature in spec.signatures.values():
        places += signature.inputs.items() if signature.spec is None else ()
    operands = [replace(operand) for operand in spec.operands]
    for position, shape in shapes_by_position(given, places).items():
        operand = operands[spec.inputs[position]]
        operand.type = operand.type.with_shape(shape)
    builder = ModelBuilder(replace(spec, operands=operands, operations=[]))
    for number in run_order(spec):
        kind, reads, writes = spec.operations[number]
        for result in (operands[index] for index in writes):
            result.type = result.type.with_shape(None)
        try:
            builder.append(kind, [operands[i] for i in reads], [operands[i] for i in writes])
        except Error as error:
            label = operation_label(kind.name, number)
            raise BadDataError(f"the model cannot take these shapes: {label}: {error}") from None
    return builder.spec
