"""`nnapi-jit`: machine code generated for this model and this CPU."""

import os
import platform

from nnapi_py.core.codes import Layout
from nnapi_py.core.settings import Settings
from nnapi_py.devices.base import Device, Executable
from nnapi_py.devices.jit.codegen.target import MACHINES, Target, host_targets
from nnapi_py.devices.jit.coverage import why_not
from nnapi_py.ir.graph import Graph, Node

# Below about a tenth of a millisecond on the reference, loading LLVM would never be made up for.
_WORTHWHILE_WORK = 300_000
# An element costs numpy about as much as this many multiply-adds, and a node as this many.
_ELEMENT_WORK, _NODE_WORK = 8, 20_000
# More than this gain little on a model for a phone, unless the user asks for them.
_DEFAULT_THREADS = 8


class JitDevice(Device):
    """Compiles a partition into one native call, for `target` or else for all that the CPU has."""

    name = "nnapi-jit"
    layout = Layout.NHWC

    def __init__(self, target: Target | None = None) -> None:
        self._target = target

    def decline(self, node: Node) -> str | None:
        if platform.machine() not in MACHINES:
            return f"it generates no code for {platform.machine()}"
        return why_not(node)

    def pays_off(self, graph: Graph) -> bool:
        nodes = [node for node in graph.nodes if node.is_resolved]
        elements = sum(value.type.size for node in nodes for value in node.outputs)
        products = sum(node.multiply_adds for node in nodes)
        return products + elements * _ELEMENT_WORK + len(nodes) * _NODE_WORK >= _WORTHWHILE_WORK

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        from nnapi_py.devices.jit.executable import NativeExecutable, program_for

        threads = min(settings.threads or _DEFAULT_THREADS, len(os.sched_getaffinity(0)))
        target = self._target or host_targets()[0]
        return NativeExecutable(program_for(graph, target, threads, settings), target, settings)
