"""Gives each operation a device."""

from collections import defaultdict
from typing import TypeAlias

from nnapi_py.compiler.device_set import DeviceSet
from nnapi_py.compiler.partitioning import partition, subgraphs
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.host.log import logger
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ir.spec import ModelSpec

# For an operation's number in the model, why each device that was passed over did not get it.
Refusals: TypeAlias = defaultdict[int, dict[str, str]]
# The devices that may get each node, the most preferred first.
Options: TypeAlias = dict[Node, list[str]]


def find_options(
    graph: Graph, spec: ModelSpec | None, device_set: DeviceSet
) -> tuple[Options, Refusals]:
    """Ask every device about every node, each of which one at least must accept."""
    options: Options = {}
    refusals: Refusals = defaultdict(dict)
    for node in graph.nodes:
        refused = refusals[node.index] = device_set.refusals(node, spec)
        options[node] = [name for name in device_set.devices if name not in refused]
        if not options[node]:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in refused.items())
            raise BadDataError(f"no device runs {node.label}: {reasons}")
    return options, refusals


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
        from nnapi_py.compiler.heft import narrow_by_heft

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
