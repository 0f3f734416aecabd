"""Finds the tensors that can be written inside another, so that nothing has to copy them."""

import math
from collections.abc import Container, Iterable
from itertools import accumulate
from typing import NamedTuple

from nnapi_py.core.shapes import normalize_axis
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops.joining import Joining
from nnapi_py.ops.reshaping import Reshaping


class Parent(NamedTuple):
    """The tensor that holds a sub-tensor, `offset` bytes from its start."""

    value: Value
    offset: int


def parts(node: Node) -> list[tuple[Value, Parent]]:
    """Return each input's offset in the output, if the node only concatenates their bytes."""
    if not isinstance(node.op, Joining | Reshaping):
        return []
    whole = node.outputs[0]
    if isinstance(node.op, Joining):
        outer = whole.type.dims[: normalize_axis(node.op.axis, whole.type.rank)]
        if math.prod(outer) != 1:
            return []
    if any(value.type.quantization != whole.type.quantization for value in node.reads):
        return []
    offsets = accumulate((value.type.nbytes for value in node.reads), initial=0)
    return [(value, Parent(whole, at)) for value, at in zip(node.reads, offsets, strict=False)]


def find_parents(nodes: Iterable[Node], movable: Container[Value]) -> dict[Value, Parent]:
    """Place each of `movable` inside the result of the first of `nodes` that can hold it."""
    parents: dict[Value, Parent] = {}
    for node in nodes:
        for value, parent in parts(node):
            if value in movable:
                parents.setdefault(value, parent)
    return parents


def outermost(parents: dict[Value, Parent]) -> dict[Value, Parent]:
    """Resolve nested parents: return each sub-tensor's offset in its outermost tensor."""
    roots: dict[Value, Parent] = {}
    for value, parent in reversed(parents.items()):
        root = roots.get(parent.value, Parent(parent.value, 0))
        roots[value] = Parent(root.value, root.offset + parent.offset)
    return roots
