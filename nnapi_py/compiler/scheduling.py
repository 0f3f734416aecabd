"""Gives each operation a device."""

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.compiler.heft import narrow_by_heft
from nnapi_py.compiler.partitioning import partition, subgraphs
from nnapi_py.compiler.support import Options, Refusals
from nnapi_py.core.settings import Settings
from nnapi_py.host.log import logger
from nnapi_py.ir.graph import Graph, Node


def schedule(
    graph: Graph, options: Options, refusals: Refusals, device_set: DeviceSet, settings: Settings
) -> None:
    """Follow the user's wishes, then measured times if there are any, then the preferences."""
    wishes = settings.op_device
    ignored: dict[tuple[str, str], Node] = {}
    for node in graph.nodes:
        wish = node.device or wishes.get(node.index) or wishes.get(node.kind.name)
        if wish in options[node]:
            options[node] = [wish]
        elif wish in refusals[node.index] and not node.device:
            ignored.setdefault((node.kind.name, wish), node)
    for (_, wish), node in ignored.items():
        reason = refusals[node.index][wish]
        logger.warning("NNAPI_OP_DEVICE asks %s for %s, but %s", wish, node.label, reason)
    if settings.scheduler == "heft":
        narrow_by_heft(graph, options, settings)
    while _withdraw_from_small_partitions(graph, options, refusals, device_set):
        pass


def _withdraw_from_small_partitions(
    graph: Graph, options: Options, refusals: Refusals, device_set: DeviceSet
) -> bool:
    """Give each node its first option, and drop that where its device thinks it not worth while."""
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
        refusals[node.index][options[node].pop(0)] = "its partition is too small to pay off"
    return bool(withdrawn)
