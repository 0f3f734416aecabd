"""Gives each operation a device."""

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.compiler.partitioning import partition, subgraphs
from nnapi_py.compiler.support import Options, Refusals
from nnapi_py.core.settings import Settings
from nnapi_py.host.log import logger
from nnapi_py.ir.graph import Graph, Node


def schedule(
    graph: Graph, options: Options, refusals: Refusals, device_set: DeviceSet, settings: Settings
) -> None:
    """Assign devices by NNAPI_OP_DEVICE, then by measured times if any, then by preference."""
    overrides = settings.op_device
    ignored: dict[tuple[str, str], Node] = {}
    for node in graph.nodes:
        override = node.device or overrides.get(node.index) or overrides.get(node.kind.name)
        if override in options[node]:
            options[node] = [override]
        elif override in refusals[node.index] and not node.device:
            ignored.setdefault((node.kind.name, override), node)
    for (_, override), node in ignored.items():
        reason = refusals[node.index][override]
        logger.warning("NNAPI_OP_DEVICE asks %s for %s, but %s", override, node.label, reason)
    if settings.scheduler == "heft":
        from nnapi_py.compiler.heft import narrow_by_heft

        narrow_by_heft(graph, options, settings)
    while _withdraw_from_small_partitions(graph, options, refusals, device_set):
        pass


def _withdraw_from_small_partitions(
    graph: Graph, options: Options, refusals: Refusals, device_set: DeviceSet
) -> bool:
    """Give each node its first option, and drop that if its partition does not pay off."""
    for node in graph.nodes:
        node.device = options[node][0]
    doubtful = [
        part.nodes
        for part in partition(graph, lambda name: True)
        if part.device not in device_set.requested and all(len(options[n]) > 1 for n in part.nodes)
    ]
    withdrawn = [
        node
        for part in (subgraphs(graph, doubtful) if doubtful else ())
        if not device_set.pays_off(part.nodes[0].device, part)
        for node in part.nodes
    ]
    for node in withdrawn:
        cause = "is too small" if node.is_resolved else "would be compiled at the run, too often"
        refusals[node.index][options[node].pop(0)] = f"its partition {cause} to pay off"
    return bool(withdrawn)
