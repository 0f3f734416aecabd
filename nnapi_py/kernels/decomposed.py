"""Computes an operation that has no kernel of its own from its parts."""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.types import Array
from nnapi_py.declare.resolution import Deferred
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ir.parts import exact_parts
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.evaluation import Evaluator
from nnapi_py.ops import Op
from nnapi_py.ops.control_flow import If, While


@kernel(Op)
def decomposed(
    op: Op, *inputs: TypedArray | None, out: TypedArray | Sequence[TypedArray]
) -> Array | list[Array]:
    outputs = [out.type] if isinstance(out, TypedArray) else [y.type for y in out]
    for model in exact_parts(op, [x and x.type for x in inputs], outputs):
        results = evaluate(model, [x.data for x in inputs if x])
        return results[0] if op.has_one_output else results
    raise OpFailedError("it has no kernel, and no decomposition for these types")


def evaluate(model: ModelSpec, inputs: Sequence[Array]) -> list[Array]:
    """Run the model of a decomposition, one kernel after another."""
    graph, evaluators = _prepared(model)
    arrays = {value: value.data for value in graph.values() if value.data is not None}
    arrays.update(zip(graph.inputs, inputs, strict=True))
    for node in graph.nodes:
        values = [arrays[x] for x in node.reads if not x.model]
        models = [x.model for x in node.reads if x.model]
        if node.kind is While:
            while evaluate(models[0], values)[0]:
                values[: len(node.outputs)] = evaluate(models[1], values)
        elif node.kind is If:
            values = evaluate(models[0] if values[0] else models[1], values[1:])
        else:
            values = evaluators[node]([x and TypedArray(arrays[x], x.type) for x in node.inputs])
        arrays.update(zip(node.outputs, values, strict=False))
    return [arrays[value] for value in graph.outputs]


@lru_cache(256)
def _prepared(model: ModelSpec) -> tuple[Graph, dict[Node, Evaluator]]:
    graph = Graph.from_spec(model)
    return graph, {
        node: Evaluator(cast("Deferred", node.op), [value.type for value in node.outputs])
        for node in graph.nodes
    }
