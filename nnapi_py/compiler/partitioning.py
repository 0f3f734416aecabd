"""Cuts a graph into as few runs of nodes on one device as it can."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from nnapi_py.ir.control_flow import Nested
from nnapi_py.ir.graph import Graph, Node

_Kind = TypeVar("_Kind")


class Partition(NamedTuple):
    """Nodes that run one after another on one device."""

    device: str
    is_fused: bool
    nodes: list[Node]


def partition(graph: Graph, fuses: Callable[[str], bool]) -> list[Partition]:
    """Give each device in turn all the nodes that are ready. That is optimal for two devices."""
    nodes = graph.nodes
    kinds = [(node.device, node.is_resolved and fuses(node.device)) for node in nodes]
    if len(set(kinds)) < 2:
        return [Partition(*kind, list(nodes)) for kind in set(kinds)]
    writers = {value: number for number, node in enumerate(nodes) for value in node.outputs}
    after = [{writers[value] for value in node.reads if value in writers} for node in nodes]
    starts = dict.fromkeys(kind for kind, awaited in zip(kinds, after, strict=True) if not awaited)
    runs = min((take_turns(kinds, after, start) for start in starts), key=len)
    return [Partition(*kinds[run[0]], [nodes[number] for number in run]) for run in runs]


def take_turns(kinds: Sequence[_Kind], after: Sequence[set[int]], kind: _Kind) -> list[list[int]]:
    """Return runs of nodes of one kind, from `kind` on. Each node comes `after` some others."""
    followers = defaultdict(list)
    ready = defaultdict(list)
    for number, awaited in enumerate(after):
        for earlier in awaited:
            followers[earlier].append(number)
        if not awaited:
            ready[kinds[number]].append(number)
    missing = [len(awaited) for awaited in after]
    runs: list[list[int]] = []
    while ready[kind]:
        runs.append([])
        while ready[kind]:
            runs[-1].append(number := heapq.heappop(ready[kind]))
            for follower in followers[number]:
                missing[follower] -= 1
                if not missing[follower]:
                    heapq.heappush(ready[kinds[follower]], follower)
        kind = min(ready, key=lambda other: ready[other][:1] or [len(kinds)])
    return runs


def subgraphs(graph: Graph, groups: Sequence[list[Node]]) -> list[Graph]:
    """A graph for each group of nodes. Its inputs and outputs keep the order of the model's."""
    readers = graph.readers()
    positions = {value: place for place, value in enumerate((*graph.inputs, *graph.outputs))}
    graphs = []
    for nodes in groups:
        inside = set(nodes)
        written = {value: node for node in nodes for value in node.outputs}
        read = dict.fromkeys(value for node in nodes for value in node.reads)
        inputs = [value for value in read if value not in written and not value.is_constant]
        outputs = [
            value
            for value in written
            if value in positions
            or not inside.issuperset(readers[value])
            # Every result needs a buffer, except what a loop only carries, such as its counter.
            or not (readers[value] or isinstance(written[value].op, Nested))
        ]
        for ends in (inputs, outputs):
            ends.sort(key=lambda value: positions.get(value, len(positions)))
        graphs.append(Graph(nodes, inputs, outputs, graph.relaxed))
    return graphs


def chains(graph: Graph, groups: Sequence[list[Node]]) -> list[list[Node]]:
    """Cut the groups wherever the graph forks or joins, so that the branches can run together."""
    producers, readers = graph.producers(), graph.readers()
    found: list[list[Node]] = []
    for nodes in groups:
        ending_at: dict[Node, list[Node]] = {}
        for node in nodes:
            before = {producers[value] for value in node.reads if value in producers}
            last = before.pop() if len(before) == 1 else None
            if last in ending_at and all(r is node for v in last.outputs for r in readers[v]):
                chain = ending_at.pop(last)
            else:
                found.append(chain := [])
            chain.append(node)
            ending_at[node] = chain
    return found
