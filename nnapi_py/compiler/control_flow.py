"""Gives an IF or a WHILE to a device as one node, if the device runs everything inside it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.ir.control_flow import Nested
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.loops.nodes import NodeList
from nnapi_py.passes.propagation import propagate

# Each reference to a model makes a copy of it, and each level of nesting is a recursive call.
_MAX_GROWTH, _FREE_OPERATIONS, _MAX_DEPTH = 4, 200, 8


@dataclass
class ControlFlowInliner:
    """Inlines only for the most preferred device, since the others get the operations inside.

    `lower` takes an inner graph through all the passes.
    """

    device_set: DeviceSet
    settings: Settings
    lower: Callable[[Graph, ModelSpec | None, DeviceSet, Settings], object]
    _refused: set[Node] = field(default_factory=set)

    def propagate(self, graph: Graph) -> None:
        """Propagate shapes and constants, through the control flow that can be inlined too."""
        propagate(graph, inline=lambda node: self._inline(node, graph))

    def inline_parts(self, graph: Graph) -> None:
        """Inline the control flow among the parts that decompositions have put in `graph`."""
        nodes = []
        for node in graph.nodes:
            nodes += (self._inline(node, graph) if node.origin and node.models else None) or [node]
        graph.nodes = nodes

    def _inline(self, node: Node, outer: Graph) -> list[Node] | None:
        name = self.device_set.control_flow_device
        if name is None or node.device not in ("", name) or node in self._refused:
            return None
        if not all(value and (value.model or value.type.is_static) for value in node.inputs):
            return None
        self._refused.add(node)  # so that no later pass tries it again
        if self.settings.dump_tensors or self._is_wanted_elsewhere(node, name):
            return None
        from nnapi_py.passes.loops.inlining import inline

        nodes = inline(node, outer, self.propagate) if _is_small_enough(node.models) else None
        return nodes if nodes and all(self._assign(part, name) for part in nodes) else None

    def _is_wanted_elsewhere(self, node: Node, name: str) -> bool:
        """Whether NNAPI_OP_DEVICE names another device for the node, or for what is inside it."""
        inside = (x.kind.name for top in node.models for m in top.walk() for x in m.operations)
        keys: list[str | int] = [node.index, node.kind.name, *inside]
        return any(self.settings.op_device.get(key, name) != name for key in keys)

    def _assign(self, node: Node, name: str) -> bool:
        """Give the device a node, with its graphs lowered, and say whether it takes them all."""
        node.device = name
        settings = replace(self.settings, op_device={}, scheduler="manual")
        for graph in node.op.graphs.values() if isinstance(node.op, Nested) else ():
            try:
                self.lower(graph, None, DeviceSet.of([self.device_set[name]], settings), settings)
            except BadDataError:
                return False
            copies = _copy_unwritten_outputs(graph, node)
            if not all(self._assign(copy, name) for copy in copies):
                return False
            if not all(inner.is_resolved and inner.device == name for inner in graph.nodes):
                return False
        return self.device_set.accepts(node)


def _copy_unwritten_outputs(graph: Graph, holder: Node) -> list[Node]:
    """Copy each output that is an input, a constant or a repeat, and return the new nodes."""
    copies, unclaimed = NodeList(holder), set(graph.producers())
    for position, value in enumerate(graph.outputs):
        if value not in unclaimed:
            graph.outputs[position] = copies.add_copy(value)
        unclaimed.discard(value)
    graph.nodes += copies
    return copies


def _is_small_enough(models: list[ModelSpec]) -> bool:
    sizes: dict[ModelSpec, int] = {}
    depths: dict[ModelSpec, int] = {}
    for model in (model for top in models for model in top.callees_first()):
        read = (model.operands[i].value for operation in model.operations for i in operation.inputs)
        callees = [value for value in read if isinstance(value, ModelSpec)]
        sizes[model] = len(model.operations) + sum(sizes[callee] for callee in callees)
        depths[model] = 1 + max((depths[callee] for callee in callees), default=0)
    allowed = _MAX_GROWTH * sum(len(model.operations) for model in sizes) + _FREE_OPERATIONS
    return sum(sizes[model] for model in models) <= allowed and max(depths.values()) <= _MAX_DEPTH
