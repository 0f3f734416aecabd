"""Builds a plan from partitions: compiles each on its device, and adds the observers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.compiler.lowering import Lowered
from nnapi_py.compiler.partitioning import chains, subgraphs
from nnapi_py.core.settings import Settings
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.execution.control_flow import STEPS, Callee
from nnapi_py.execution.deferred import DeferredCompiledStep, DeferredStep
from nnapi_py.execution.frame_layout import Task, lay_out_frame, separate_outputs
from nnapi_py.execution.plan import Plan
from nnapi_py.execution.steps import CompiledStep, JoinStep, variables
from nnapi_py.execution.tensor_dump import DumpedStep, TensorDump
from nnapi_py.host.cpus import cpu_quota
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.memory.subtensors import Parent, find_parents
from nnapi_py.ops import Op

# BLAS keeps a smaller product to one thread by itself.
_THREADED_MULTIPLY_ADDS = 1 << 16
# A tiered device compiles a deferred node for this many sets of shapes and parameters at most.
_DEFERRED_CASES = 4


@dataclass(frozen=True)
class Planner:
    """`callee` compiles a referenced model, `compile_deferred` a node resolved at the run."""

    device_set: DeviceSet
    settings: Settings
    callee: Callable[[ModelSpec], Callee]
    compile_deferred: Callable[[Graph], Plan]

    def plan(self, lowered: Lowered, output_order: Sequence[int], dump: TensorDump | None) -> Plan:
        """Return the plan. It does not keep the nodes that a device has compiled."""
        graph, settings = lowered.graph, self.settings
        parts = subgraphs(graph, self._groups(lowered))
        # Only the reference's nodes: another device expects to be called for what it accepted.
        joins = [node for node in graph.nodes if node.device == REFERENCE]
        movable = {value for part in parts for value in part.outputs} - set(graph.outputs)
        parents = find_parents(joins, movable)
        holders = {parent.value for parent in parents.values()}
        tasks = [self._task(part, parents, holders) for part in parts]
        tasks += separate_outputs(graph)

        layout = lay_out_frame(
            graph,
            list(self._observed(tasks, set(graph.inputs), dump)),
            parents,
            None if settings.executor == "interpreter" else settings.memory_planner,
            in_order=settings.executor in ("linear", "interpreter"),
        )
        in_numpy = [node for part in lowered.partitions if not part.is_fused for node in part.nodes]
        uses_blas = any(map(_may_use_blas_threads, in_numpy))
        blas_limit = (settings.threads or cpu_quota()) if uses_blas else None
        return Plan(layout, settings.executor, blas_limit, output_order, graph)

    def _groups(self, lowered: Lowered) -> list[list[Node]]:
        """The nodes of each step."""
        groups = []
        for _, is_fused, nodes in lowered.partitions:
            together = is_fused and not self.settings.dump_tensors
            groups += [nodes] if together else [[node] for node in nodes]
        return chains(lowered.graph, groups) if self.settings.executor == "parallel" else groups

    def _task(self, part: Graph, parents: dict[Value, Parent], holders: set[Value]) -> Task:
        node = part.nodes[0]
        if node.is_resolved and not (node.device == REFERENCE and node.outputs[0] in holders):
            executable = self.device_set.compile(node.device, part, self.settings)
            return Task(CompiledStep(part.nodes, executable), part.inputs, part.outputs)
        step: JoinStep | DeferredStep
        if node.is_resolved:
            step = JoinStep(node, parents)
        elif node.kind in STEPS:
            callees = list(map(self.callee, node.models))
            step = STEPS[node.kind](node, callees)
        elif node.device == REFERENCE:
            step = DeferredStep(node)
        else:
            limit = _DEFERRED_CASES if self.device_set[node.device].is_tiered else None
            step = DeferredCompiledStep(node, self.compile_deferred, limit)
        return Task(step, variables(node), node.outputs)

    def _observed(
        self, tasks: Sequence[Task], inputs: set[Value], dump: TensorDump | None
    ) -> Iterator[Task]:
        if self.settings.trace:
            from nnapi_py.execution.trace import TracedStep, trace_at

            trace = trace_at(self.settings.trace)
            tasks = [task._replace(step=TracedStep(task.step, trace)) for task in tasks]
        for step, reads, writes in tasks:
            observed = step
            if dump:
                given = {position: value for position, value in enumerate(reads) if value in inputs}
                observed = DumpedStep(observed, dump, given, writes)
            yield Task(observed, reads, writes)


def _may_use_blas_threads(node: Node) -> bool:
    if node.is_resolved:
        return node.multiply_adds >= _THREADED_MULTIPLY_ADDS
    return node.kind.multiply_adds is not Op.multiply_adds
