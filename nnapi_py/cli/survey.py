"""The facts that `nnapi inspect` reports."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from nnapi_py.api.tensor import visible
from nnapi_py.cli.tensors import tensor_facts
from nnapi_py.cli.terminal import Report
from nnapi_py.cli.trial import smallest
from nnapi_py.compiler.program import Program
from nnapi_py.compiler.reports import Placement
from nnapi_py.core.errors import Error
from nnapi_py.core.levels import RELEASES
from nnapi_py.core.settings import Settings
from nnapi_py.devices.registry import find_device
from nnapi_py.ir.dot import as_dot
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.order import operation_label
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.propagation import propagate


def survey(spec: ModelSpec, device: str | None) -> tuple[Report, Callable[[], str]]:
    """The report, and what draws the graph. A model that cannot be compiled has both too."""
    settings = Settings()
    devices = None if device is None else [find_device(device, settings)]
    input_types = [smallest(operand) for operand in spec.types(spec.inputs)]
    graph = Graph.from_spec(spec, input_types)
    nodes = sorted(graph.nodes, key=lambda node: node.index)
    propagate(graph)
    try:
        program = Program(spec, devices, settings)
        arena_bytes, problem = program.plan_for(input_types).arena_bytes, None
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
            "feature_level": _real_level(spec.need(operation).level),
            "device": place.device,
            "partition": place.partition,
            "folded_into": place.folded_into,
            "declined": {name: why for name, why in place.refusals.items() if name != place.device},
        }
        for node, operation, place in zip(nodes, spec.operations, places, strict=True)
    ]
    models = list(spec.walk())
    state = spec.types(spec.inputs[len(spec.inputs) - spec.state_count :])
    report = {
        "inputs": [tensor_facts(x._type, x.name) for x in visible(spec, spec.inputs)],
        "outputs": [tensor_facts(x._type, x.name) for x in visible(spec, spec.outputs)],
        "operations": operations,
        "referenced_operations": sum(len(model.operations) for model in models[1:]),
        "multiply_adds": sum(node.multiply_adds for node in graph.nodes),
        "weight_bytes": sum(map(_weight_bytes, models)),
        "state_bytes": sum(operand.nbytes for operand in state),
        "arena_bytes": arena_bytes,
        "partitions": len({place.partition for place in places} - {None}),
        "problem": problem,
        **_android(models),
    }
    return report, lambda: as_dot(graph) if problem else program.as_dot(input_types)


def _weight_bytes(spec: ModelSpec) -> int:
    constants = (operand.value for operand in spec.operands if operand.type.is_tensor)
    return sum(value.nbytes for value in constants if isinstance(value, np.ndarray))


def _real_level(level: int) -> int | None:
    return level if level in RELEASES else None


def _android(models: Sequence[ModelSpec]) -> Report:
    """The lowest release that accepts every operation, or else those that none does."""
    level, reason, beyond = 1, "all of it", []
    for number, model in enumerate(models):
        for index, operation in enumerate(model.operations):
            name, need = operation.kind.name, model.need(operation)
            if need.level not in RELEASES:
                beyond.append(
                    {"model": number, "index": index, "type": name, "reason": need.reason}
                )
            elif need.level > level:
                level, reason = need.level, f"{operation_label(name, index)}: {need.reason}"
    found = {"feature_level": level, "android": RELEASES[level].android, "level_reason": reason}
    return (dict.fromkeys(found) if beyond else found) | {"beyond_nnapi": beyond}
