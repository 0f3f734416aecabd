"""Computes an operation that has no kernel of its own from its parts."""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

import numpy as np

from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.types import Array
from nnapi_py.declare.resolution import Deferred
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ir.parts import exact_parts
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.evaluation import Evaluator
from nnapi_py.kernels.indexing import write_slice
from nnapi_py.ops import Op
from nnapi_py.ops.control_flow import If, While
from nnapi_py.ops.indexing import DynamicUpdateSlice


@kernel(Op)
def decomposed(
    op: Op, *inputs: TypedArray | None, out: TypedArray | Sequence[TypedArray]
) -> Array | list[Array]:
    outputs = [out.type] if isinstance(out, TypedArray) else [y.type for y in out]
    for model in exact_parts(op, [x and x.type for x in inputs], outputs):
        results = evaluate(model, [x.data for x in inputs if x])
        return results[0] if op.has_one_output else results
    raise OpFailedError("it has no kernel, and no decomposition for these types")


def evaluate(model: ModelSpec, inputs: Sequence[Array], owned: int = 0) -> list[Array]:
    """Run the model of a decomposition. It may overwrite the first `owned` inputs."""
    graph, evaluators, last_uses = _prepared(model, owned)
    arrays = {value: value.data for value in graph.values() if value.data is not None}
    arrays.update(zip(graph.inputs, inputs, strict=True))
    for node in graph.nodes:
        values = [arrays[x] for x in node.reads if not x.model]
        models = [x.model for x in node.reads if x.model]
        if node.kind is While:
            values[: len(node.outputs)] = map(np.array, values[: len(node.outputs)])
            while evaluate(models[0], values)[0]:
                values[: len(node.outputs)] = evaluate(models[1], values, owned=len(node.outputs))
        elif node.kind is If:
            values = evaluate(models[0] if values[0] else models[1], values[1:])
        elif node.kind is DynamicUpdateSlice and node in last_uses:
            # In place, or a loop that fills a sequence would take quadratic time.
            write_slice(*values)
        else:
            values = evaluators[node]([x and TypedArray(arrays[x], x.type) for x in node.inputs])
        arrays.update(zip(node.outputs, values, strict=False))
    return [arrays[value] for value in graph.outputs]


@lru_cache(256)
def _prepared(model: ModelSpec, owned: int) -> tuple[Graph, dict[Node, Evaluator], set[Node]]:
    """Return the graph, its evaluators, and the nodes that alone read an owned first input."""
    graph = Graph.from_spec(model)
    readers, spare = graph.readers(), set(graph.inputs[:owned]) - set(graph.outputs)
    last_uses = {n for n in graph.nodes if n.inputs[0] in spare and readers[n.reads[0]] == [n]}
    evaluators = {
        node: Evaluator(cast("Deferred", node.op), [value.type for value in node.outputs])
        for node in graph.nodes
    }
    return graph, evaluators, last_uses
