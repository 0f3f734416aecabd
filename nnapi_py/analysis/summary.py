"""Summarises a model: its size, its devices, and the Android that it needs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nnapi_py.api.tensor import visible
from nnapi_py.compiler.program import Program
from nnapi_py.compiler.reports import Placement
from nnapi_py.core.derived_types import sample_type
from nnapi_py.core.errors import Error
from nnapi_py.core.levels import LATEST
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import OperandType
from nnapi_py.devices.registry import find_device
from nnapi_py.fit.audit import declared_need
from nnapi_py.ir.dot import as_dot
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.propagation import propagate


def tensor_facts(operand: OperandType, name: str) -> dict[str, Any]:
    """Return the attributes of `nn.Tensor`, in JSON's types."""
    fields = {field: getattr(operand, field) for field in ("shape", "scale", "zero_point")}
    return {"name": name, "dtype": operand.dtype.name, **fields}


def summarize(spec: ModelSpec, device: str | None) -> tuple[dict[str, Any], Callable[[], str]]:
    """Return the summary and a function that gives DOT, even if the model does not compile."""
    settings = Settings()
    devices = None if device is None else [find_device(device, settings)]
    input_types = [sample_type(operand) for operand in spec.types(spec.inputs)]
    graph = Graph.from_spec(spec, input_types)
    nodes = sorted(graph.nodes, key=lambda node: node.index)
    propagate(graph)
    try:
        program = Program(spec, devices, settings)
        arena_bytes, problem = program.plan_for(input_types).steady().arena_bytes, None
        places = program.placements(input_types)
    except Error as error:
        arena_bytes, problem = None, str(error)
        places = [Placement(None, None, None, {})] * len(nodes)

    unfolded = set(graph.nodes)
    operations = [
        {
            "index": node.index,
            "type": node.kind.name,
            "shapes": [value.type.shape for value in node.outputs],
            "multiply_adds": (node.multiply_adds * (node in unfolded))
            if node.is_resolved
            else None,
            "feature_level": level
            if (level := declared_need(spec, operation).level) <= LATEST
            else None,
            "device": place.device,
            "partition": place.partition,
            "folded_into": place.folded_into,
            "declined": {name: why for name, why in place.refusals.items() if name != place.device},
        }
        for node, operation, place in zip(nodes, spec.operations, places, strict=True)
    ]
    models = list(spec.walk())
    report = {
        "inputs": [tensor_facts(x._type, x.name) for x in visible(spec, spec.inputs)],
        "outputs": [tensor_facts(x._type, x.name) for x in visible(spec, spec.outputs)],
        "operations": operations,
        "referenced_operations": sum(len(model.operations) for model in models[1:]),
        "multiply_adds": sum(node.multiply_adds for node in graph.nodes),
        "weight_bytes": sum(map(_weight_bytes, models)),
        "state_bytes": sum(sample_type(operand).nbytes for operand in spec.state_types),
        "arena_bytes": arena_bytes,
        "partitions": len({place.partition for place in places} - {None}),
        "problem": problem,
    }
    return report, lambda: as_dot(graph) if problem else program.as_dot(input_types)


def _weight_bytes(spec: ModelSpec) -> int:
    constants = (operand.value for operand in spec.operands if operand.type.is_tensor)
    return sum(value.nbytes for value in constants if isinstance(value, np.ndarray))
