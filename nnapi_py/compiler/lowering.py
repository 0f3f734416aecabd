"""The passes in their order: from a model's graph to partitions, each with a device."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from nnapi_py.compiler.control_flow import ControlFlowInliner
from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.compiler.partitioning import Partition, partition
from nnapi_py.compiler.scheduling import schedule
from nnapi_py.compiler.support import Refusals, find_support
from nnapi_py.core.settings import Settings
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ir.verifier import verify
from nnapi_py.passes.activation_folding import fold_activations
from nnapi_py.passes.constant_insertion import insert_constants
from nnapi_py.passes.dead_code import remove_dead_code
from nnapi_py.passes.layout_adoption import adopt_layouts
from nnapi_py.passes.pad_folding import fold_pads
from nnapi_py.passes.permute_elimination import eliminate_permutes
from nnapi_py.passes.permute_insertion import insert_permutes


class Lowered(NamedTuple):
    """A graph whose nodes stand in the order of its partitions."""

    graph: Graph
    partitions: list[Partition]
    refusals: Refusals


def lower(
    graph: Graph,
    spec: ModelSpec | None,
    device_set: DeviceSet,
    settings: Settings,
    show: Callable[[str, Graph], None] = lambda stage, graph: None,
) -> Lowered:
    """Rewrite `graph`, which stems from `spec` if from any model. `show` sees each stage."""
    outputs = graph.outputs
    if settings.dump_tensors:
        # No pass removes an output.
        graph.outputs = [value for node in graph.nodes for value in node.outputs] + outputs
    show("model", graph)

    inliner = ControlFlowInliner(device_set, settings, lower)
    inliner.propagate(graph)
    support = find_support(graph, spec, device_set)
    support.require_all()
    remove_dead_code(graph)
    show("simplified", graph)

    schedule(graph, support.options, support.refusals, device_set, settings)
    support.substitute_parts(graph)
    inliner.inline_parts(graph)
    show("scheduled", graph)

    fold_activations(graph, device_set.accepts)
    fold_pads(graph, device_set.accepts)
    show("folded", graph)

    if changes := adopt_layouts(graph, device_set.layouts, device_set.accepts):
        insert_permutes(graph, changes, device_set.accepts, REFERENCE)
        eliminate_permutes(graph)
        insert_constants(graph)
    partitions = partition(graph, lambda name: device_set[name].fuses)
    graph.nodes = [node for part in partitions for node in part.nodes]
    graph.outputs = outputs
    show("lowered", graph)
    verify(graph)
    return Lowered(graph, partitions, support.refusals)


def lower_for_interpreter(graph: Graph) -> Lowered:
    """Leave every node as the model has it, for the reference to resolve at each run."""
    for node in graph.nodes:
        node.device = REFERENCE
    return Lowered(graph, [Partition(REFERENCE, False, graph.nodes)], defaultdict(dict))
