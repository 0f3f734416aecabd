"""HEFT: each operation goes where, by measured times, the model will finish earliest."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import TypeAlias

from nnapi_py.compiler.profile import Profile
from nnapi_py.compiler.support import Options
from nnapi_py.core.settings import Settings
from nnapi_py.host.log import logger
from nnapi_py.ir.graph import Graph, Node

# The seconds that each node takes on each device that may get it.
_Costs: TypeAlias = Mapping[Node, Mapping[str, float]]


def narrow_by_heft(graph: Graph, options: Options, settings: Settings) -> None:
    """Leave one option to each node that has measured times."""
    if settings.profile is None:
        return
    profile = Profile.load(settings.profile)
    measured = {node: profile.times(node, options[node]) for node in graph.nodes}
    if unmeasured := sum(not times for times in measured.values()):
        logger.info("%d operations have no measured time, and go by preference", unmeasured)
    costs = {node: times or {options[node][0]: 0.0} for node, times in measured.items()}

    scheduler = _Scheduler(graph, profile, overlaps=settings.executor == "parallel")
    # HEFT is a heuristic, so it has to beat keeping all that one device can take on that device.
    rivals = [
        {node: {name: times[name]} if name in times else times for node, times in costs.items()}
        for name in profile.devices
    ]
    _, devices = min(map(scheduler.schedule, [costs, *rivals]), key=lambda outcome: outcome[0])
    options.update({node: [devices[node]] for node in graph.nodes if measured[node]})


class _Scheduler:
    """With `overlaps` devices work at the same time; otherwise they take turns."""

    def __init__(self, graph: Graph, profile: Profile, *, overlaps: bool) -> None:
        self._nodes, self._transfer, self._overlaps = graph.nodes, profile.transfer, overlaps
        producers, outputs = graph.producers(), set(graph.outputs)
        # The bytes that go from node to node. None is the caller, with its inputs and outputs.
        self._sources: dict[Node, dict[Node | None, int]] = defaultdict(lambda: defaultdict(int))
        self._sinks: dict[Node | None, dict[Node, int]] = defaultdict(lambda: defaultdict(int))
        self._returned: dict[Node, int] = defaultdict(int)
        for node in graph.nodes:
            for value in dict.fromkeys(node.reads):
                if not value.is_constant:
                    size = value.type.nbytes if value.type.is_static else 0
                    self._sources[node][producers.get(value)] += size
                    self._sinks[producers.get(value)][node] += size
            for value in outputs.intersection(node.outputs):
                self._returned[node] += value.type.nbytes if value.type.is_static else 0

    def schedule(self, costs: _Costs) -> tuple[float, dict[Node | None, str]]:
        """The time at which the last output is back with the caller, and each node's device."""
        remaining = self._remaining(costs)
        ranks: dict[Node, float] = {}
        for node in reversed(self._nodes):
            later = max((ranks[sink] for sink in self._sinks[node]), default=0.0)
            ranks[node] = fmean(costs[node].values()) + later

        devices: dict[Node | None, str] = {}
        ends: dict[Node | None, float] = {None: 0.0}
        busy_until: dict[str, float] = defaultdict(float)
        for node in sorted(self._nodes, key=lambda node: -ranks[node]):
            finishes = {}
            for name, seconds in costs[node].items():
                sources = self._sources[node].items()
                start = max([busy_until[name * self._overlaps], *(ends[s] for s, _ in sources)])
                moving = sum(self._transfer(devices.get(s), name, size) for s, size in sources)
                finishes[name] = start + moving + seconds
            _, _, best = min(
                (end + remaining[node][name], place, name)
                for place, (name, end) in enumerate(finishes.items())
            )
            devices[node] = best
            ends[node] = finishes[best] + self._transfer(best, None, self._returned[node])
            busy_until[best * self._overlaps] = ends[node]
        return max(ends.values()), devices

    def _remaining(self, costs: _Costs) -> dict[Node, dict[str, float]]:
        """The least time still to go once a node has ended on a device.

        Without this look ahead, no transfer would be paid that only several operations earn back.
        """
        remaining: dict[Node, dict[str, float]] = {}
        for node in reversed(self._nodes):
            remaining[node] = {}
            for name in costs[node]:
                ways = [
                    min(
                        self._transfer(name, other, size) + seconds + remaining[sink][other]
                        for other, seconds in costs[sink].items()
                    )
                    for sink, size in self._sinks[node].items()
                ]
                returning = self._transfer(name, None, self._returned[node])
                remaining[node][name] = returning + max(ways, default=0.0)
        return remaining
