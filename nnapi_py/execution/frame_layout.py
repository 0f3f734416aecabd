"""Joins steps into a plan: gives each value a place in the frame, and bytes in the arena."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nnapi_py.devices.reference import REFERENCE
from nnapi_py.execution.frames import Frames, View
from nnapi_py.execution.jobs import Job
from nnapi_py.execution.steps import CopyStep, Step
from nnapi_py.ir.graph import Graph, Value
from nnapi_py.memory.liveness import lifetimes, settled_before
from nnapi_py.memory.planners import Block, plan_arena
from nnapi_py.memory.subtensors import Parent, outermost


class Task(NamedTuple):
    """A step, with the values that it is given and those that it computes."""

    step: Step
    reads: Sequence[Value]
    writes: Sequence[Value]


def separate_outputs(graph: Graph) -> list[Task]:
    """Give each output a value of its own, which a step writes, and list the copies this takes."""
    taken = set(graph.inputs)
    copies = []
    for position, value in enumerate(graph.outputs):
        if value.is_constant or value in taken:
            graph.outputs[position] = own = replace(value, data=None)
            reads = [] if value.is_constant else [value]
            copies.append(Task(CopyStep(position, value.data, REFERENCE), reads, [own]))
        taken.add(value)
    return copies


def assemble(
    graph: Graph,
    tasks: Sequence[Task],
    parents: dict[Value, Parent],
    planner: str | None,
    *,
    in_order: bool,
) -> Frames:
    """With no `planner` there is no arena. `in_order` promises that the jobs run as listed."""
    writers = {value: number for number, task in enumerate(tasks) for value in task.writes}
    ends = dict.fromkeys((*graph.inputs, *graph.outputs))
    temporaries = [value for value in writers if value not in ends]
    listed = (*graph.inputs, *graph.outputs, *temporaries)
    places = {value: place for place, value in enumerate(listed)}
    jobs = [
        Job(
            step,
            [places[value] for value in reads],
            [places[value] for value in writes],
            after=sorted({writers[value] for value in reads if value in writers}),
        )
        for step, reads, writes in tasks
    ]

    after = [job.after for job in jobs]
    settled = range(len(jobs)) if in_order else settled_before(after)
    roots = {value: Parent(value, 0) for value in temporaries} | outermost(parents)
    uses = ([roots[v].value for v in (*t.reads, *t.writes) if v in roots] for t in tasks)
    lives = {root: life for root, life in lifetimes(uses, settled).items() if root not in ends}
    blocks = {
        root: Block(root.type.nbytes, *life)
        for root, life in lives.items()
        if planner and root.type.is_static
    }
    arena = plan_arena(list(blocks.values()), planner or "bump")
    bases = {root: (offset, None) for root, offset in zip(blocks, arena.offsets, strict=True)}
    homes = bases | {value: (0, position) for position, value in enumerate(graph.outputs)}
    views = [_view(value, roots[value], homes) for value in temporaries]

    # What is not in the arena is let go by the first job that starts after its readers have ended.
    loose = sorted(((last, places[v]) for v, (_, last) in lives.items() if v not in blocks))[::-1]
    for job, ended in zip(jobs, settled, strict=True):
        while loose and loose[-1][0] < ended:
            job.frees.append(loose.pop()[1])
    return Frames(jobs, views, arena.size)


def _view(value: Value, root: Parent, homes: Mapping[Value, tuple[int, int | None]]) -> View | None:
    if root.value not in homes:
        return None
    offset, output = homes[root.value]
    return View(value.type, offset + root.offset, output)
