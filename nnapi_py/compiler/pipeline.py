"""Compiles a graph from end to end, and falls back when a device fails."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeAlias, TypeVar

from nnapi_py.compiler.device_set import DeviceError, DeviceSet
from nnapi_py.compiler.lowering import Lowered, lower, lower_for_interpreter
from nnapi_py.compiler.planning import Planner
from nnapi_py.compiler.reports import log_partitions, stage_viewer
from nnapi_py.compiler.support import find_support
from nnapi_py.core.errors import BadDataError, OpFailedError
from nnapi_py.core.settings import Settings
from nnapi_py.core.types import OperandType
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.execution.control_flow import Callee
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.tensor_dump import TensorDump
from nnapi_py.host.interrupts import preserving_interrupts
from nnapi_py.host.log import logger
from nnapi_py.ir.constant_pool import ConstantPool
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.propagation import propagate

InputTypes: TypeAlias = Sequence[OperandType | None]
_Result = TypeVar("_Result")

# Names the files and the messages of each compilation in the process.
_model_numbers = count(1)


class Pipeline:
    """Compiles one model, for any input types. `callee` compiles those that it refers to."""

    def __init__(
        self,
        spec: ModelSpec,
        device_set: DeviceSet,
        settings: Settings,
        callee: Callable[[ModelSpec], Callee],
        constants: ConstantPool | None = None,
    ) -> None:
        self._spec, self._device_set, self._settings = spec, device_set, settings
        self._callee = callee
        is_static = all(operand.is_static for operand in spec.types(spec.inputs))
        self._constants = constants or (None if is_static else ConstantPool())

    def check_support(self) -> None:
        """Refuse a model with an operation that no device runs."""
        graph = Graph.from_spec(self._spec)
        propagate(graph)
        self._falling_back(lambda: find_support(graph, self._spec, self._device_set)).require_all()

    def check_referenced(self) -> list[Callee]:
        """Check the models that this one refers to. Its plans share the results while they live."""
        values = (operand.value for operand in self._spec.operands)
        return [self._callee(value) for value in values if isinstance(value, ModelSpec)]

    def lower(self, input_types: InputTypes | None) -> Lowered:
        """Return the graph and the partitions that `compile` would use."""
        return self._falling_back(
            lambda: self._lower(Graph.from_spec(self._spec, input_types), lambda *_: None)
        )

    def compile(self, input_types: InputTypes) -> Plan:
        """Return a new plan for inputs of these types."""
        return self._falling_back(lambda: self._compile(input_types))

    def _compile(self, input_types: InputTypes) -> Plan:
        name, settings = f"model{next(_model_numbers)}", self._settings
        graph = Graph.from_spec(self._spec, input_types)
        graph.constant_pool = self._constants and self._constants.sibling()
        written = {value: place for place, node in enumerate(graph.nodes) for value in node.outputs}
        places = [written.get(value, -1) for value in graph.outputs]
        dump = TensorDump(settings.dump_tensors, name) if settings.dump_tensors else None
        values = graph.values() if dump else []
        del written  # it holds every result that is about to be folded
        lowered = self._lower(graph, stage_viewer(name, settings))
        log_partitions(name, lowered)
        if dump:
            dump.save(values, [value.data for value in values])
        planner = Planner(self._device_set, settings, self._callee, self._compile_deferred)
        return planner.plan(lowered, sorted(range(len(places)), key=places.__getitem__), dump)

    def _lower(self, graph: Graph, show: Callable[[str, Graph], None]) -> Lowered:
        if self._settings.executor != "interpreter":
            return lower(graph, self._spec, self._device_set, self._settings, show)
        self.check_support()
        lowered = lower_for_interpreter(graph)
        show("model", graph)
        return lowered

    def _compile_deferred(self, graph: Graph) -> Plan:
        """Compile a single node, whose own step is already traced and dumped."""
        settings = replace(
            self._settings, op_device={}, scheduler="manual", trace=None, dump_tensors=None
        )

        def compile_copy() -> Plan:
            (node,) = graph.nodes
            nodes = [replace(node, inputs=[*node.inputs])]
            copy = Graph(nodes, graph.inputs, [*graph.outputs], self._spec.relaxed)
            devices = self._device_set
            if devices[node.device].is_tiered:  # it has accepted the node by its types alone
                devices = replace(
                    devices, devices=devices.devices | {REFERENCE: devices[REFERENCE]}
                )
            lowered = lower(copy, None, devices, settings)
            planner = Planner(devices, settings, self._callee, self._compile_deferred)
            return planner.plan(lowered, range(len(graph.outputs)), None)

        try:
            return self._falling_back(compile_copy)
        except BadDataError as error:
            raise OpFailedError(str(error)) from None

    def _falling_back(self, attempt: Callable[[], _Result]) -> _Result:
        while True:
            try:
                with preserving_interrupts():
                    return attempt()
            except DeviceError as error:
                # A referenced model falls back by itself, and raises only if it may not.
                if not self._device_set.may_fall_back or error.device in ("", REFERENCE):
                    raise
                logger.warning("%s; falling back to the other devices", error)
                self._device_set = self._device_set.without(error.device)
