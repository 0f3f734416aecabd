"""Gives a tensor that a loop extends by CONCATENATION its final size from the start."""

from collections import Counter
from typing import cast

from nnapi_py.declare.vectors import with_axis
from nnapi_py.ir.control_flow import Loop
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.indexing import DynamicUpdateSlice
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.padding import Pad
from nnapi_py.passes.loops.nodes import NodeList, indexes


def find_accumulators(loop: Loop) -> dict[int, Node]:
    """Return, by position, the CONCATENATION that extends a carried value and alone reads it.

    This has to precede propagation, which hides the readers of a shape by folding them.
    """
    condition, body = loop.condition, loop.body
    uses = Counter(value for graph in (condition, body) for value in graph.outputs)
    uses.update(value for node in (*condition.nodes, *body.nodes) for value in node.reads)
    producers = body.producers()
    return {
        position: node
        for position, (before, after) in enumerate(zip(body.inputs, body.outputs, strict=False))
        if (node := producers.get(after)) and node.kind is Concatenation and before in node.reads
        if (uses[condition.inputs[position]], uses[before], uses[after]) == (0, 1, 1)
    }


def preallocate(
    loop: Loop, initial: list[Value], position: int, join: Node, turns: int, prologue: NodeList
) -> None:
    """Make the value at `position` a buffer, in which each of exactly `turns` turns fills a part.

    A new carried value says where. Nothing changes unless `join` appends or prepends to the value.
    """
    body = loop.body
    before, after = body.inputs[position], body.outputs[position]
    if not join.is_resolved or before not in (join.reads[0], join.reads[-1]):
        return
    if any(value.type.quantization != after.type.quantization for value in join.reads):
        return
    rank, appends = after.type.rank, before is join.reads[0]
    axis = cast("Concatenation", join.op).axis % rank
    first_length = before.type.dims[axis]
    if not (step := after.type.dims[axis] - first_length):
        return

    def along_axis(number: int) -> Value:
        return indexes(with_axis((0,) * rank, axis, number))

    margins = [(0, 0)] * rank
    margins[axis] = (0, turns * step) if appends else (turns * step, 0)
    initial[position] = prologue.add(Pad(paddings=tuple(margins)), initial[position])
    before.type = after.type = loop.condition.inputs[position].type = initial[position].type

    first_start = along_axis(first_length if appends else (turns - 1) * step)
    start, carried = Value(first_start.type), len(body.outputs)
    initial.insert(carried, first_start)
    loop.condition.inputs.insert(carried, Value(start.type))
    body.inputs.insert(carried, start)

    nodes = NodeList(join)
    parts = [value for value in join.reads if value is not before]
    part = parts[0] if len(parts) == 1 else nodes.add(join.op, *parts)
    nodes.add(DynamicUpdateSlice(), before, part, start, output=after)
    body.outputs.append(nodes.add(Add(), start, along_axis(step if appends else -step)))
    place = body.nodes.index(join)
    body.nodes[place : place + 1] = nodes
