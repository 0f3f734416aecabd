"""Finds the devices that can run each operation, whole or in parts."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeAlias, cast

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.core.derived_types import sample_type
from nnapi_py.core.errors import BadDataError
from nnapi_py.declare.resolution import Deferred
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.passes.decomposition import decompose
from nnapi_py.passes.propagation import propagate

# For an operation's number in the model, why each device that was passed over did not get it.
Refusals: TypeAlias = defaultdict[int, dict[str, str]]
# The devices that may get each node, the most preferred first.
Options: TypeAlias = dict[Node, list[str]]


@dataclass
class Support:
    """What the devices answer. `parts` has the nodes that a device takes in place of one."""

    options: Options = field(default_factory=dict)
    refusals: Refusals = field(default_factory=lambda: defaultdict(dict))
    parts: dict[tuple[Node, str], list[Node]] = field(default_factory=dict)

    def require_all(self) -> None:
        """Refuse a model with an operation that no device runs."""
        for node, names in self.options.items():
            if not names:
                reasons = (f"{name}: {why}" for name, why in self.refusals[node.index].items())
                raise BadDataError(f"no device runs {node.label}: {'; '.join(reasons)}")

    def substitute_parts(self, graph: Graph) -> None:
        """Replace each scheduled node that its device takes only in parts."""
        nodes = []
        for node in graph.nodes:
            for part in self.parts.get((node, node.device), [node]):
                part.device = node.device
                nodes.append(part)
        graph.nodes = nodes


def find_support(graph: Graph, spec: ModelSpec | None, device_set: DeviceSet) -> Support:
    """Ask every device about every node of `graph`, which stems from `spec` if from any model.

    A node that is not resolved yet is decomposed at the run. Until then, a sample stands in.
    """
    support, samples = Support(), cache(partial(_sample_nodes, spec))
    for node in graph.nodes:
        refused = support.refusals[node.index] = device_set.refusals(node, spec)
        for name in [*refused] if node.kind.decompositions else ():
            if not device_set[name].extends_nnapi:
                continue  # Android offers a driver no parts
            sample = node if node.is_resolved else samples().get(node.index, node)
            if parts := decompose(sample, graph, partial(device_set.takes, name)):
                del refused[name]
                support.parts[sample, name] = parts
        support.options[node] = [name for name in device_set.devices if name not in refused]
    return support


def _sample_nodes(spec: ModelSpec | None) -> dict[int, Node]:
    """Return the operations that resolve in some plausible run, by their numbers.

    In such a run, unknown sizes are 1. An optional input of unknown size may be
    omitted, since that is how programs declare the tensors that their LSTM lacks.
    """
    if spec is None:
        return {}
    nodes = Graph.from_spec(spec).nodes
    uses = (zip(cast("Deferred", x.op).signature.inputs, x.inputs, strict=True) for x in nodes)
    required = {value.index for use in uses for slot, value in use if value and not slot.optional}
    declared = spec.types(spec.inputs)
    present = list(map(sample_type, declared))
    sparse = [
        sample if index in required or operand.is_static else None
        for index, operand, sample in zip(spec.inputs, declared, present, strict=True)
    ]
    found: dict[int, Node] = {}
    for inputs in dict.fromkeys((tuple(sparse), tuple(present))):
        propagate(graph := Graph.from_spec(spec, inputs))
        found |= {node.index: node for node in graph.nodes if node.is_resolved}
    return found
