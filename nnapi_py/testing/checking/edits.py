"""Proposes simpler versions of a case: smaller tensors, plainer parameters and plainer values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.errors import Error, require
from nnapi_py.core.types import Array, ChannelScales, OperandType
from nnapi_py.declare.sizes import ShapeError
from nnapi_py.declare.slots import Slot
from nnapi_py.formats.capture import Arrays
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operation
from nnapi_py.testing.case import Case
from nnapi_py.testing.generation.values import free_operands
from nnapi_py.testing.interpreter import compute, interpret, slots_read, sources

# New values for inputs and constants, by number. None omits one.
Edit: TypeAlias = Mapping[int, Array | None]

_MAX_CORRECTIONS = 24


def edits(case: Case) -> Iterator[Edit]:
    """Yield changes that make a case simpler, the boldest first. Most will prove invalid."""
    slots = slots_read(case.spec)
    packed = {n for n in slots if case.spec.operands[n].type.is_packed}
    given = {n: x for n, x in sources(*case).items() if n in slots and n not in packed}
    tensors = {n: x for n, x in given.items() if not slots[n].parameter}
    integers = {n: x for n, x in given.items() if n not in tensors and x.dtype.kind in "ib"}
    yield from _omissions({number: slots[number] for number in given})
    yield from _smaller_sizes(tensors, integers)
    yield from _lower_ranks(tensors, integers)
    yield from _plainer_parameters(integers, slots)
    for number in free_operands(case.spec) & tensors.keys():
        array, zero = tensors[number], case.spec.operands[number].type.zero_point
        if (array != zero).any():
            yield {number: np.full_like(array, zero)}
        if array.dtype.kind == "f" and (array != np.round(array)).any():
            yield {number: np.asarray(np.round(array))}


def _omissions(slots: Mapping[int, Slot]) -> Iterator[Edit]:
    optional = [number for number, slot in slots.items() if slot.optional]
    if optional:
        yield dict.fromkeys(optional)
    yield from ({number: None} for number in optional)


def _smaller_sizes(tensors: Mapping[int, Array], integers: Mapping[int, Array]) -> Iterator[Edit]:
    """Sizes that are equal often have to stay so: in all tensors, or on the same axis of each."""
    groups: defaultdict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
    for number, array in tensors.items():
        for axis, size in enumerate(array.shape):
            for key in ((size,), (size, axis - array.ndim), (size, axis, number)):
                groups[key].append((number, axis))
    distinct = {tuple(places): key[0] for key, places in groups.items()}
    for places, size in sorted(distinct.items(), key=lambda pair: -pair[1]):
        named = {n: x for n, x in integers.items() if (x == size).any()}
        for smaller in sorted({1, 2, size // 2, size * 3 // 4, size - 1} & {*range(1, size)}):
            for kept in (range(smaller), range(size - smaller, size)):
                edit: dict[int, Array] = {}
                for number, axis in places:
                    edit[number] = edit.get(number, tensors[number]).take(kept, axis)
                yield edit
                if named:
                    yield edit | {n: np.where(x == size, smaller, x) for n, x in named.items()}


def _lower_ranks(tensors: Mapping[int, Array], integers: Mapping[int, Array]) -> Iterator[Edit]:
    rank = max((array.ndim for array in tensors.values()), default=0)
    for axis in range(rank * (rank > 1)):
        edit = {n: x.take(0, axis) for n, x in tensors.items() if x.ndim == rank}
        yield edit
        by_axis = {n: np.delete(x, axis, 0) for n, x in integers.items() if x.shape[:1] == (rank,)}
        if by_axis:
            yield edit | by_axis


def _plainer_parameters(integers: Mapping[int, Array], slots: Mapping[int, Slot]) -> Iterator[Edit]:
    for number, array in integers.items():
        if slots[number].role == "shape" and array.tolist() != [-1]:
            yield {number: np.array([-1], array.dtype)}  # it suits an input of any size
        for place, value in np.ndenumerate(array.astype(np.int64)):
            for plainer in sorted(x for x in {0, 1, int(value / 2)} if abs(x) < abs(value)):
                changed = array.copy()
                changed[place] = plainer
                yield {number: changed}


def edited(case: Case, edit: Edit) -> Case:
    """Return the case with these values, and the shapes that follow. It raises if it is invalid.

    A tensor that the declaration then finds too large is cut to fit.
    """
    for _ in range(_MAX_CORRECTIONS):
        changed, refusals = _with_values(case, edit), list[ShapeError]()

        def noting(spec: ModelSpec, operation: Operation, arrays: Arrays) -> list[Array]:
            try:
                return compute(spec, operation, arrays)
            except ShapeError as error:
                refusals.append(error)  # noqa: B023
                raise

        try:
            values = interpret(*changed, noting)
        except Error:
            if not refusals:
                raise
            edit = {**edit, **_cut_to_fit(changed, refusals[0])}
            continue
        for number in _written(case.spec):
            if case.spec.operands[number].type.is_static:
                operand = changed.spec.operands[number]
                operand.type = operand.type.with_shape(values[number].shape)
        return changed
    raise Error("the shapes do not settle")


def _cut_to_fit(case: Case, error: ShapeError) -> Edit:
    for number, array in sources(*case).items():
        declared = case.spec.operands[number].type
        has_rank = array.ndim == len(error.expected or ())
        if declared is error.operand and has_rank and not declared.is_packed:
            cut = array[tuple(map(slice, error.expected or ()))]
            require(shapes.agree(cut.shape, error.expected), "it would have to grow")
            return {number: cut}
    raise error


def _written(spec: ModelSpec) -> list[int]:
    return [number for operation in spec.operations for number in operation.outputs]


def _with_values(case: Case, edit: Edit) -> Case:
    spec = replace(case.spec, operands=[replace(operand) for operand in case.spec.operands])
    inputs = dict(zip(spec.inputs, case.inputs, strict=True))
    for number in _written(spec):
        if (operand := spec.operands[number]).type.is_tensor and operand.type.is_static:
            operand.type = operand.type.with_shape(None)
    for number, array in edit.items():
        operand = spec.operands[number]
        if array is None:
            operand.value = OMITTED
            inputs.pop(number, None)
            continue
        operand.type = _resized(operand.type, array.shape)
        if number in inputs:
            inputs[number] = np.array(array, order="C")
        else:
            operand.value = np.array(array, order="C")
    spec.inputs = tuple(inputs)
    return Case(spec, [*inputs.values()])


def _resized(declared: OperandType, dims: shapes.Dims) -> OperandType:
    if (channels := declared.channels) is not None:
        require(len(dims) == declared.rank, "the scales would lose their axis")
        axis, scales, zero_points = channels
        channels = ChannelScales(axis, scales[: dims[axis]], zero_points[: dims[axis]])
    return replace(declared, shape=dims, channels=channels)
