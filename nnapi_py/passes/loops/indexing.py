"""Gives fixed shapes to the slices that a loop takes at its counter.

A slice that moves becomes a GATHER. The converters' update of a tensor list, which concatenates
`list[:i]`, a new element and `list[i + 1:]`, becomes a DYNAMIC_UPDATE_SLICE. Each is rewritten only
if its indexes are in range on every turn, so a loop that fails keeps its error.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from nnapi_py.core.errors import Error
from nnapi_py.core.types import OperandType
from nnapi_py.declare.resolution import Deferred
from nnapi_py.declare.vectors import with_axis
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ops.arithmetic import Add, Sub
from nnapi_py.ops.indexing import DynamicUpdateSlice, Gather
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.slicing import Slice, Slicing, StridedSlice
from nnapi_py.passes.loops.induction import Progressions
from nnapi_py.passes.loops.nodes import NodeList, indexes


class _MovingSlice(NamedTuple):
    """A slice whose range along `axis` is affine in the turn, and the same along the others."""

    source: Value
    begin: Value
    axis: int
    # On the first turn and on the last.
    ranges: tuple[range, range]
    # On the first turn.
    op: Slicing
    result: OperandType


def rewrite_indexing(body: Graph, known: Progressions, turns: int) -> bool:
    """Rewrite what can be in a body that runs at most `turns` times, and say whether any was."""
    slices = {
        node.outputs[0]: found
        for node in body.nodes
        if (found := _moving_slice(node, known, max(turns - 1, 0)))
    }
    uses = Counter([*body.outputs, *(value for node in body.nodes for value in node.reads)])
    replacements: dict[Value, list[Node]] = {}
    for node in body.nodes:
        if (moving := slices.get(node.outputs[0])) and (nodes := _as_gather(node, moving)):
            replacements[node.outputs[0]] = nodes
        elif node.kind is Concatenation and not node.is_resolved and len(node.reads) == 4:
            ends = node.reads[0], node.reads[2]
            if all(end in slices and uses[end] == 1 for end in ends) and (
                nodes := _as_update(node, slices[ends[0]], slices[ends[1]])
            ):
                replacements |= {node.outputs[0]: nodes, ends[0]: [], ends[1]: []}
    body.nodes = [new for node in body.nodes for new in replacements.get(node.outputs[0], [node])]
    return bool(replacements)


def _moving_slice(node: Node, known: Progressions, last_turn: int) -> _MovingSlice | None:
    if node.is_resolved or node.kind not in (Slice, StridedSlice) or None in node.inputs:
        return None
    source, *parameters = node.reads
    if not source.type.is_static or not all(x in known or x.is_constant for x in parameters):
        return None
    moving = [known[x] for x in parameters if not x.is_constant]
    axes = {int(axis) for x in moving for axis in np.flatnonzero(x.step)}
    if len(axes) != 1 or not all(x.is_constant for x in parameters[2:]):
        return None
    (axis,), found = axes, []
    for turn in (0, last_turn):
        values = [x.data if x.is_constant else known[x].at(turn) for x in parameters]
        if any(value is None for value in values):
            return None
        try:
            op, (result,) = cast("Deferred", node.op).resolve(
                [x.type for x in node.reads], [None, *values], [node.outputs[0].type]
            )
        except Error:
            return None
        op = cast("Slicing", op)
        entries = op.subscript(source.type.dims)
        if None in entries or ... in entries or axis >= len(entries):
            return None
        size, entry = source.type.dims[axis], entries[axis]
        # An index that counts from the end, or is clamped, would not be affine.
        bounds = [cast("np.ndarray", x.at(turn))[axis] for x in moving if x.step[axis]]
        taken = range(size)[entry] if isinstance(entry, slice) else range(op.begin[axis], size)[:1]
        is_plain = taken.step == 1 and taken.start == op.begin[axis] >= 0
        if not (is_plain and all(0 <= bound <= size for bound in bounds)):
            return None
        if isinstance(entry, int) and entry != taken.start:
            return None
        found.append((taken, op, result))
    (first, op, result), (last, *_) = found
    return _MovingSlice(source, parameters[0], axis, (first, last), op, result)


def _as_gather(node: Node, moving: _MovingSlice) -> list[Node] | None:
    source, begin, axis, (first, last), op, result = moving
    length = len(first)
    if not 0 < length == len(last):
        return None
    nodes = NodeList(node)
    places = nodes.add(Gather(), begin, indexes([axis]))
    if length > 1:
        places = nodes.add(Add(), places, indexes(range(length), places))
    gathered = nodes.add(Gather(axis=axis), source, places)
    # The same slice, moved to the start, takes what is wanted of the other axes.
    op = replace(op, begin=with_axis(op.begin, axis, 0))
    if isinstance(op, StridedSlice):
        op = replace(op, end=with_axis(op.end, axis, length))
    node.outputs[0].type = result
    nodes.add(op, gathered, output=node.outputs[0])
    return nodes


def _as_update(node: Node, head: _MovingSlice, tail: _MovingSlice) -> list[Node] | None:
    _, element, _, axis_operand = node.reads
    whole, axis = head.source, head.axis
    if (tail.source, tail.axis) != (whole, axis) or axis_operand.data is None:
        return None
    if not (element.type.is_static and _is_whole_elsewhere(head) and _is_whole_elsewhere(tail)):
        return None
    types = [head.result, element.type, tail.result]
    try:
        op, (result,) = cast("Deferred", node.op).resolve(
            [*types, axis_operand.type], [None] * 3 + [axis_operand.data], [node.outputs[0].type]
        )
    except Error:
        return None
    if cast("Concatenation", op).axis % result.rank != axis or result != whole.type:
        return None
    length, size = element.type.dims[axis], result.dims[axis]
    leaves_a_gap = all(
        (before.start, before.stop + length, after.stop) == (0, after.start, size)
        for before, after in zip(head.ranges, tail.ranges, strict=True)
    )
    if not leaves_a_gap or any(x.quantization != result.quantization for x in types):
        return None
    if tail.begin.type.dims != (result.rank,):
        return None
    nodes = NodeList(node)
    offset = indexes(with_axis((0,) * result.rank, axis, length), tail.begin)
    node.outputs[0].type = result
    start = nodes.add(Sub(), tail.begin, offset)
    nodes.add(DynamicUpdateSlice(), whole, element, start, output=node.outputs[0])
    return nodes


def _is_whole_elsewhere(moving: _MovingSlice) -> bool:
    dims = moving.source.type.dims
    return all(
        isinstance(entry, slice) and (axis == moving.axis or range(size)[entry] == range(size))
        for axis, (size, entry) in enumerate(zip(dims, moving.op.subscript(dims), strict=False))
    )
