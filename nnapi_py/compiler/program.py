"""A model compiled for some devices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import OperandType
from nnapi_py.devices.base import Device
from nnapi_py.devices.reference import ReferenceDevice
from nnapi_py.execution.control_flow import STEPS
from nnapi_py.execution.frames import Frames
from nnapi_py.execution.jobs import Job, linear
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.steps import CopyStep, LateStep, variables
from nnapi_py.ir.graph import Graph, Value
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.propagation import propagate


def supported_operations(
    spec: ModelSpec, devices: Sequence[Device], settings: Settings | None = None
) -> list[bool]:
    """For each operation of the model, whether one of `devices` runs it."""
    graph = Graph.from_spec(spec)
    propagate(graph)
    declined = {n.index for n in graph.nodes if all(d.decline(n) for d in devices)}
    return [index not in declined for index in range(len(spec.operations))]


class Program:
    """`devices` are the only ones to use; None leaves the choice to the compiler."""

    def __init__(
        self, spec: ModelSpec, devices: Sequence[Device] | None, settings: Settings
    ) -> None:
        self.spec, self.settings = spec, settings
        self.input_types = spec.types(spec.inputs)
        supported = supported_operations(spec, devices or [ReferenceDevice()])
        if not all(supported):
            raise BadDataError(f"no device runs operation {supported.index(False)}")
        self._plan_for = lru_cache(16)(self._compile)

    @cached_property
    def plan(self) -> Plan:
        """The plan for the input types that the model declares."""
        return self._compile(self.input_types)

    def plan_for(self, input_types: Sequence[OperandType | None]) -> Plan:
        """The plan for inputs of just these types. None is an omitted input."""
        return self._plan_for(tuple(input_types))

    def _compile(self, input_types: Sequence[OperandType | None]) -> Plan:
        from nnapi_py.execution.steps import CompiledStep

        graph = Graph.from_spec(self.spec, input_types)
        propagate(graph)
        ends = [*graph.inputs, *(Value(value.type) for value in graph.outputs)]
        results = [value for node in graph.nodes for value in node.outputs]
        places = {value: place for place, value in enumerate([*ends, *results])}
        jobs = []
        from nnapi_py.execution.frames import View
        from nnapi_py.memory.planners import Block, plan_arena

        for node in graph.nodes:
            reads = variables(node)
            if node.is_resolved:
                part = Graph([node], reads, node.outputs)
                step = CompiledStep([node], ReferenceDevice().compile(part, self.settings))
            elif node.kind in STEPS:
                models = [v.model for v in node.reads if v.model]
                step = STEPS[node.kind](node, [Program(m, None, self.settings) for m in models])
            else:
                step = LateStep(node)
            jobs.append(Job(step, [places[v] for v in reads], [places[v] for v in node.outputs]))
        for position, value in enumerate(graph.outputs):
            reads = [] if value.is_constant else [places[value]]
            jobs.append(Job(CopyStep(position, value.data, ""), reads, [len(graph.inputs) + position]))
        arena = plan_arena([Block(v.type.nbytes if v.type.is_static else 0, 0, 0) for v in results], "bump")
        views = [View(v.type, o) if v.type.is_static else None for v, o in zip(results, arena.offsets)]
        order = sorted(range(len(graph.outputs)), key=lambda p: places.get(graph.outputs[p], 0))
        types = [value.type for value in graph.outputs]
        return Plan(jobs, Frames(views, arena.size), linear(jobs), types, order)
