"""`nnapi-jit`: machine code generated for this model and this CPU."""

import os
import platform

from nnapi_py.core.codes import Layout
from nnapi_py.core.settings import Settings
from nnapi_py.devices.base import Device, Executable
from nnapi_py.devices.jit.codegen.target import BASELINES, Target
from nnapi_py.host.cpus import usable_cpus
from nnapi_py.ir.graph import Graph, Node

# More than this gain little on a model for a phone, unless the user asks for them.
_DEFAULT_THREADS = 8


class JitDevice(Device):
    """Compiles a partition into one native call, for `target` or else for all that the CPU has."""

    name = "nnapi-jit"
    layout = Layout.NHWC
    is_tiered = True
    runs_control_flow = True

    def __init__(self, target: Target | None = None) -> None:
        self._target = target

    def decline(self, node: Node) -> str | None:
        from nnapi_py.devices.jit.lowering.limits import why_not

        if platform.machine() not in BASELINES:
            return f"it generates no code for {platform.machine()}"
        return why_not(node)

    def compile(self, graph: Graph, settings: Settings) -> Executable:
        from nnapi_py.devices.jit.loader.cpu import host_targets
        from nnapi_py.devices.jit.pipeline import compile_graph

        wanted = settings.threads or min(_DEFAULT_THREADS, usable_cpus())
        threads = min(wanted, len(os.sched_getaffinity(0)))
        target = self._target or host_targets(settings.code_cache)[0]
        return compile_graph(graph, target, threads, settings)
