"""Lowers a whole partition: fuse, choose kernels, chain, and share out."""

from typing import NamedTuple

from nnapi_py.devices.jit.codegen.builder import Source
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.emitters.views import Buffer
from nnapi_py.devices.jit.lowering.assembly import Assembly, Check
from nnapi_py.devices.jit.lowering.chains import form_chains
from nnapi_py.devices.jit.lowering.fusion import fuse
from nnapi_py.devices.jit.lowering.groups import lower_group
from nnapi_py.devices.jit.lowering.schedule import Step, schedule
from nnapi_py.ir.graph import Graph


class Lowered(NamedTuple):
    """Steps, the buffers that stand for the inputs and then the outputs, and what to check."""

    steps: list[Step]
    callers: list[Buffer]
    checks: list[Check]

    @property
    def kernels(self) -> list[Source]:
        """Each distinct kernel, once."""
        calls = (call for step in self.steps for share in step.shares for call in share)
        return list(dict.fromkeys(call.kernel for call in calls))


def lower(graph: Graph, target: Target, threads: int) -> Lowered:
    """All but the machine code, so it works for any target."""
    assembly = Assembly(target, graph)
    for group in fuse(graph):
        lower_group(assembly, group)
    steps = [schedule(target, chain, threads) for chain in form_chains(target, assembly.stages)]
    callers = [assembly.view(value).buffer for value in (*graph.inputs, *graph.outputs)]
    return Lowered(steps, callers, assembly.checks)
