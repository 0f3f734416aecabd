"""Turns models into the plain data that the child process builds them from."""

from typing import Any

import numpy as np

from nnapi_py.core.derived_types import android_type
from nnapi_py.core.types import OperandType
from nnapi_py.declare.resolution import Deferred
from nnapi_py.ir.builder import ModelBuilder, operand_list
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.spec import OMITTED, ModelSpec, Operand


def describe(spec: ModelSpec) -> list[dict[str, Any]]:
    """Return a description of each model that `spec` refers to, and last of `spec` itself."""
    models = spec.callees_first()

    def value(operand: Operand) -> bytes | int | None:
        if isinstance(operand.value, ModelSpec):
            return models.index(operand.value)
        if isinstance(operand.value, np.ndarray):
            return operand.value.tobytes()
        return b"" if operand.value is OMITTED else None

    return [
        {
            "operands": [
                (type_fields(x.type), x.type.channels and tuple(x.type.channels), value(x))
                for x in model.operands
            ],
            "operations": [(int(kind.code or 0), *sides) for kind, *sides in model.operations],
            "inputs": model.inputs,
            "outputs": model.outputs,
            "relaxed": model.relaxed,
        }
        for model in models
    ]


def type_fields(declared: OperandType) -> tuple[int, list[int], float, int]:
    """Return the fields of an ANeuralNetworksOperandType."""
    dimensions = [int(size or 0) for size in android_type(declared).shape or ()]
    return int(declared.code), dimensions, float(declared.scale), int(declared.zero_point)


def as_spec(graph: Graph) -> ModelSpec:
    """Return the model that computes a graph."""
    builder = ModelBuilder(ModelSpec(relaxed=graph.relaxed))
    operands = {value: Operand(value.type, value.model or value.data) for value in graph.values()}
    for node in graph.nodes:
        op = node.op.kind if isinstance(node.op, Deferred) else node.op
        reads = [value and operands[value] for value in node.inputs]
        kind, inputs = operand_list(op, reads, [value.type for value in node.outputs])
        builder.emit(kind, inputs, [operands[value] for value in node.outputs])
    return builder.finish([operands[x] for x in graph.inputs], [operands[x] for x in graph.outputs])
