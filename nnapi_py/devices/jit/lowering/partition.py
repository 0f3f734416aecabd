"""Compiles a whole partition: fuse, choose kernels, chain, share out, lay out, and write tables."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.devices.jit.codegen import native
from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.kernel import WORD, Call
from nnapi_py.devices.jit.lowering.assembly import Assembly
from nnapi_py.devices.jit.lowering.chains import form_chains
from nnapi_py.devices.jit.lowering.fusion import fuse
from nnapi_py.devices.jit.lowering.groups import lower_group
from nnapi_py.devices.jit.lowering.joins import place_inside_joins
from nnapi_py.devices.jit.lowering.layout import Layout
from nnapi_py.devices.jit.lowering.schedule import schedule
from nnapi_py.devices.jit.program import Program
from nnapi_py.ir.graph import Graph


@np.errstate(all="ignore")  # a model may well divide by a count of 0
def generate(graph: Graph, target: Target, threads: int, planner: str) -> Program:
    """Nothing is run, so this CPU need not be of the target."""
    assembly, groups = Assembly(target, graph), fuse(graph)
    place_inside_joins(assembly, graph, groups)
    for group in groups:
        lower_group(assembly, group)
    steps = [schedule(target, chain, threads) for chain in form_chains(target, assembly.stages)]
    callers = [assembly.view(value).buffer for value in (*graph.inputs, *graph.outputs)]
    layout = Layout(steps, callers, [check.flag.buffer for check in assembly.checks], planner)
    table = _CallTable(layout)
    starts = [[table.add(*share) for share in enumerate(step.shares)] for step in steps]
    return Program(
        native.compile_object(native.kernel_module(list(table.kernels)), target),
        len(table.kernels),
        np.array(table.words, np.int64),
        np.array(table.kernel_words, np.int64),
        [(shares, step.operations) for shares, step in zip(starts, steps, strict=True)],
        layout.constants,
        layout.arena_bytes,
        [(layout.locate(flag.place())[1], message) for flag, message in assembly.checks],
    )


class _CallTable:
    """Kernels with the same source get the same number, and are compiled once."""

    def __init__(self, layout: Layout) -> None:
        self.kernels: dict[Source, int] = {}
        self.words: list[int] = []
        self.kernel_words: list[int] = []
        self._layout = layout

    def add(self, share: int, calls: Sequence[Call]) -> int:
        """Write one thread's calls, and say where they start."""
        start = len(self.words)
        for kernel, counts, places, row_offsets in calls:
            arguments = [*counts]
            for place in places:
                arguments += self._layout.locate(place, share)
            arguments += row_offsets
            self.kernel_words.append(len(self.words))
            number = self.kernels.setdefault(kernel, len(self.kernels))
            self.words += number, (2 + len(arguments)) * WORD, *arguments
        self.words.append(0)
        return start
