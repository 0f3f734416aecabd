"""The compiler's reports: each operation's device, the partitions, and dumps of each stage."""

import logging
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from nnapi_py.compiler.lowering import Lowered
from nnapi_py.compiler.support import Refusals
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import counted
from nnapi_py.execution.observers import Writer
from nnapi_py.host.log import logger
from nnapi_py.ir.graph import Graph, Node
from nnapi_py.ops.permute import Permute

_PARTITIONS_LOGGED = 50


class Placement(NamedTuple):
    """Where an operation runs. One that was constant or unused has no device.

    `folded_into` is the operation that does its work, if not itself. `refusals` says, by device,
    why that one did not get it.
    """

    device: str | None
    partition: int | None
    folded_into: int | None
    refusals: dict[str, str]


def placements(lowered: Lowered, operation_count: int) -> list[Placement]:
    """One for each operation of the model."""
    found = [Placement(None, None, None, lowered.refusals[i]) for i in range(operation_count)]
    for number, (device, _, nodes) in enumerate(lowered.partitions):
        for node in nodes:
            for index in () if node.kind is Permute else node.operations:
                host = None if index == node.index else node.index
                found[index] = Placement(device, number, host, found[index].refusals)
    return found


def log_partitions(model: str, lowered: Lowered) -> None:
    """Log each partition, and why other devices did not get it."""
    if not logger.isEnabledFor(logging.INFO):
        return
    logger.info("%s has %s", model, counted(len(lowered.partitions), "partition"))
    for number, (device, _, nodes) in enumerate(lowered.partitions[:_PARTITIONS_LOGGED]):
        logger.info("  partition %d on %s: %s", number, device, _explained(nodes, lowered.refusals))


def _explained(nodes: Sequence[Node], refusals: Refusals) -> str:
    own = [node for node in nodes if node.kind is not Permute]
    if not own:
        return "a change of layout"
    first = own[0]
    reasons = [f"not {name}, as {reason}" for name, reason in refusals[first.index].items()]
    reasons += ["its shapes or parameters are known only at the run"] * (not first.is_resolved)
    span = counted(sum(len(node.operations) for node in own), "operation")
    return "; ".join([f"{span} from {first.label}", *reasons])


def stage_viewer(model: str, settings: Settings) -> Callable[[str, Graph], None]:
    """Return a function that logs a stage's graph, and draws it under NNAPI_DUMP_GRAPH."""
    numbers = count(1)

    def show(stage: str, graph: Graph) -> None:
        if logger.isEnabledFor(logging.DEBUG):
            from nnapi_py.ir.text import as_text

            for line in as_text(graph):
                logger.debug("%s, %s: %s", model, stage, line)
        if folder := settings.dump_graph:
            from nnapi_py.ir.dot import as_dot

            with Writer("dump_graph", folder).at_start():
                folder.mkdir(parents=True, exist_ok=True)
                path = folder / f"{model}-{next(numbers)}-{stage}.dot"
                path.write_text(as_dot(graph), encoding="utf-8")

    return show
