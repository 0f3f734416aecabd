"""Times a model: its compilation, its runs, and each of its operations."""

import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from nnapi_py.core.settings import Settings
from nnapi_py.data.workload import Workload
from nnapi_py.execution.plan import Plan

_SECONDS = 2.0
_RUNS = range(5, 10_001)
_MOST_PROFILED_RUNS = 9
_PERCENTILES = {"min": 0, "lower_quartile": 25, "median": 50, "upper_quartile": 75, "max": 100}


def benchmark(
    workload: Workload,
    settings: Settings,
    device: str | None,
    runs: int | None,
    progress: Callable[[str], None],
) -> dict[str, Any]:
    """Return the times of `runs` runs, or of two seconds' worth, in JSON's types."""
    start = time.perf_counter()
    plan = workload.compile(settings, device).steady()
    compile_ms = 1e3 * (time.perf_counter() - start)

    def timed_run(task: str) -> float:
        progress(task)
        start = time.perf_counter()
        plan.run(workload.inputs)
        return 1e3 * (time.perf_counter() - start)

    first_ms = timed_run("Running")
    times: list[float] = []
    deadline = time.perf_counter() + _SECONDS
    while len(times) < (runs or (_RUNS[-1] if time.perf_counter() < deadline else _RUNS[0])):
        times.append(timed_run(f"Run {len(times) + 1}" + f" of {runs}" * bool(runs)))
    progress("Timing each operation")
    return {
        "inputs": workload.origin,
        "compile_ms": compile_ms,
        "first_run_ms": first_ms,
        "runs": len(times),
        **{f"{name}_ms": float(np.percentile(times, at)) for name, at in _PERCENTILES.items()},
        "peak_memory_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
        "arena_bytes": plan.arena_bytes,
        "operations": _steps(plan, workload, min(len(times), _MOST_PROFILED_RUNS)),
    }


def _steps(plan: Plan, workload: Workload, runs: int) -> list[dict[str, Any]]:
    """Return the median time of each operation, or of each group that a device has fused."""
    names = [operation.kind.name for operation in workload.spec.operations]
    return [
        {
            "indexes": timings[0].operations,
            "type": "+".join(dict.fromkeys(names[i] for i in timings[0].operations)) or "COPY",
            "device": timings[0].device,
            "ms": 1e3 * float(np.median([timing.seconds for timing in timings])),
        }
        for timings in zip(*(plan.profile(workload.inputs) for _ in range(runs)), strict=True)
    ]
