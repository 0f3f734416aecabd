"""Compiles a partition: lower it, schedule it, find or generate its kernels, and link them."""

import ctypes
from itertools import count
from pathlib import Path

import numpy as np

from nnapi_py.core.settings import Settings
from nnapi_py.devices.jit.codegen.target import Target
from nnapi_py.devices.jit.expressions.views import Encoding, Storage, View
from nnapi_py.devices.jit.fusion.walk import lower_graph
from nnapi_py.devices.jit.loader.executable import NativeExecutable
from nnapi_py.devices.jit.loader.kernels import object_code
from nnapi_py.devices.jit.loader.program import NativeProgram
from nnapi_py.devices.jit.loader.runtime import native_runtime
from nnapi_py.devices.jit.scheduling.builder import ScheduleBuilder
from nnapi_py.devices.jit.scheduling.schedule import Schedule
from nnapi_py.ir.graph import Graph

_dump_numbers = count(1)


@np.errstate(all="ignore")  # a model's numbers may overflow, as they do on the reference
def schedule_graph(graph: Graph, target: Target, threads: int, planner: str) -> Schedule:
    """Nothing is run, so this CPU need not be of the target."""
    constants = {value for node in graph.nodes for value in node.reads if value.data is not None}
    size = sum(value.type.nbytes for value in constants)
    builder = ScheduleBuilder(target, size, relaxed=graph.relaxed)
    views = {
        value: View.new(value.type.dims, Encoding.of(value.type), Storage.CALLER)
        for value in (*graph.inputs, *graph.outputs)
    }
    callers = [view.buffer for view in views.values()]
    lower_graph(builder, graph, views)
    schedule = Schedule(builder, callers, threads, planner)
    builder.items.clear()  # its stages point back at it, so all would wait for the collector
    return schedule


def compile_graph(
    graph: Graph, target: Target, threads: int, settings: Settings
) -> NativeExecutable:
    """Compile a graph and load it into this process."""
    schedule = schedule_graph(graph, target, threads, settings.memory_planner)
    if settings.dump_graph:
        _dump(schedule, target, settings.dump_graph)
    objects = object_code(schedule.kernels, target, settings.code_cache, threads)
    program = NativeProgram(schedule, objects)
    # glibc would keep what LLVM and the packing have freed: several times the model's size.
    del schedule
    ctypes.CDLL(None).malloc_trim(0)
    return NativeExecutable(program, native_runtime(settings.code_cache))


def _dump(schedule: Schedule, target: Target, folder: Path) -> None:
    from nnapi_py.devices.jit.codegen import llvm

    kernels = enumerate(schedule.kernels)
    module = llvm.kernel_module({f"kernel{n}": kernel.emit(target) for n, kernel in kernels})
    listing = "\n".join(schedule.listing()) + "\n"
    name = f"jit{next(_dump_numbers)}"
    for suffix, text in {"txt": listing, "ll": module, "s": llvm.assembly(module, target)}.items():
        (folder / f"{name}.{suffix}").write_text(text, encoding="utf-8")
