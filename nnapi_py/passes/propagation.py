"""Carries what is known before the run through the graph: parameters, shapes and constants.

These are one pass because each feeds the next: a folded shape is the parameter of a RESHAPE.
A node that fails here stays deferred, and so fails again at the run, which is when Android says so.
"""

from collections.abc import Callable

import numpy as np

from nnapi_py.core.errors import Error
from nnapi_py.core.types import Array
from nnapi_py.declare.resolution import Deferred
from nnapi_py.ir.constant_pool import ConstantPool
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.kernels import TypedArray, compute, has_kernel
from nnapi_py.ops.control_flow import ControlFlow

# Folding may unpack weights, but should not turn a FILL into a huge constant.
_MAX_GROWTH = 4
_ALWAYS_FOLDED_BYTES = 1 << 20


def propagate(
    graph: Graph,
    always_folded_bytes: int = _ALWAYS_FOLDED_BYTES,
    inline: Callable[[Node], list[Node] | None] = lambda node: None,
) -> None:
    """Resolve each node that can be, and replace those on constants with their results.

    `inline` may give resolved nodes to replace an IF or a WHILE.
    """
    remaining = []
    for original in graph.nodes:
        _resolve(original)
        inlined = None if original.is_resolved or not original.models else inline(original)
        remaining += [
            node
            for node in inlined or [original]
            if not (node.is_resolved and _fold(node, graph.constant_pool, always_folded_bytes))
        ]
    graph.nodes = remaining


def _resolve(node: Node) -> None:
    deferred = node.op
    if not isinstance(deferred, Deferred) or issubclass(deferred.kind, ControlFlow):
        return
    types = [value and value.type for value in node.inputs]
    values = [value and value.data for value in node.inputs]
    if not deferred.is_ready(types, values):
        return
    try:
        op, outputs = deferred.resolve(types, values, [value.type for value in node.outputs])
    except Error:
        return
    for value, output in zip(node.outputs, outputs, strict=True):
        value.type = output
    if all(output.is_static for output in outputs) and not op.sizes_depend_on_values:
        node.op, node.inputs = op, deferred.tensors(node.inputs)


def _fold(node: Node, pool: ConstantPool | None, always_folded_bytes: int) -> bool:
    if node.op.reads_values and any(value.data is None for value in node.reads):
        return False
    read = sum(value.type.nbytes for value in node.reads)
    written = sum(value.type.nbytes for value in node.outputs)
    if written > max(always_folded_bytes, _MAX_GROWTH * read):
        return False
    if not (node.op.is_pure and has_kernel(node.kind)):
        return False
    try:
        if pool:
            types = [value and value.type for value in (*node.inputs, *node.outputs)]
            arrays = [value.data for value in node.reads]
            results = pool.fold((node.op, *types), arrays, lambda: evaluate(node))
        else:
            results = evaluate(node)
    except Error:
        return False
    for value, result in zip(node.outputs, results, strict=True):
        value.data = result
    return True


@np.errstate(all="ignore")
def evaluate(node: Node) -> list[Array]:
    """Compute a resolved node whose inputs are constants, or matter only for their shapes."""
    results = [TypedArray.empty(value.type) for value in node.outputs]
    compute(node.op, [value and _tensor(value) for value in node.inputs], results)
    return [result.data for result in results]


def _tensor(value: Value) -> TypedArray:
    shape_only = np.broadcast_to(np.zeros((), value.type.dtype), value.type.dims)
    return TypedArray(shape_only if value.data is None else value.data, value.type)
