"""Gives each value a position in the frame of a run, and an offset in the arena."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.execution.executors import Job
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


class Region(NamedTuple):
    """Where a temporary lies within a larger buffer."""

    type: OperandType
    offset: int

    def within(self, memory: Array) -> Array:
        """Return the temporary as a view of `memory`."""
        return np.ndarray(self.type.dims, self.type.dtype, memory, self.offset)


class FrameLayout(NamedTuple):
    """A frame lists the `end_count` inputs and outputs, and then the temporaries.

    A temporary that has no region gets its array from the step that computes it.
    """

    jobs: list[Job]
    end_count: int
    arena_bytes: int
    in_arena: list[Region | None]
    # A position in the frame, its region, and the position of the model output that holds it.
    in_outputs: list[tuple[int, Region, int]]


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


def lay_out_frame(
    graph: Graph,
    tasks: Sequence[Task],
    parents: dict[Value, Parent],
    planner: str | None,
    *,
    in_order: bool,
) -> FrameLayout:
    """Plan the memory; with no `planner` there is no arena. `in_order` jobs run as listed."""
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
    offsets = dict(zip(blocks, arena.offsets, strict=True))
    outputs = {value: position for position, value in enumerate(graph.outputs)}
    homes = [(value, *roots[value]) for value in temporaries]
    in_arena = [Region(v.type, offsets[r] + at) if r in offsets else None for v, r, at in homes]
    in_outputs = [(places[v], Region(v.type, at), outputs[r]) for v, r, at in homes if r in outputs]

    # What is not in the arena is freed by the first job that starts after its readers have ended.
    loose = sorted(((last, places[v]) for v, (_, last) in lives.items() if v not in blocks))[::-1]
    for job, ended in zip(jobs, settled, strict=True):
        while loose and loose[-1][0] < ended:
            job.frees.append(loose.pop()[1])
    return FrameLayout(jobs, len(listed) - len(temporaries), arena.size, in_arena, in_outputs)
