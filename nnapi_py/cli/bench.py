"""`nnapi bench`."""

from __future__ import annotations

import resource
import time
from collections import defaultdict
from collections.abc import Callable

import click
import numpy as np
from rich.filesize import decimal

from nnapi_py.cli.terminal import (
    Report,
    json_option,
    progress,
    publish,
    say,
    show_facts,
    show_table,
    spans,
)
from nnapi_py.cli.trial import Trial, device_option, settings_with, takes_trial, threads_option
from nnapi_py.compiler.measurement import write_profile
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted
from nnapi_py.execution.plan import Plan

_SECONDS = 2.0
_RUNS = range(5, 10_001)
_MOST_PROFILED_RUNS = 9
_SLOWEST_SHOWN = 10
_PERCENTILES = {"min": 0, "lower_quartile": 25, "median": 50, "upper_quartile": 75, "max": 100}


@click.command("bench")
@takes_trial
@click.option(
    "--runs",
    type=click.IntRange(1),
    metavar="N",
    help="Time this many runs; by default two seconds' worth.",
)
@click.option(
    "--profile",
    is_flag=True,
    help="Also write each device's times to the file that NNAPI_PROFILE names.",
)
@device_option
@threads_option
@json_option
def command(
    trial: Trial,
    *,
    runs: int | None,
    profile: bool,
    device: str | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Time a model, and say where the time goes.

    Inputs are as for `nnapi run`. Without any, they are a capture's own or seeded random ones.

    \b
    Examples:
      nnapi bench model.tflite --threads 1
      NNAPI_PROFILE=times.json nnapi bench model.tflite --profile
    """
    # HEFT cannot go by a file that is yet to be written.
    settings = settings_with(threads=threads, scheduler="manual" if profile else None)
    if profile and settings.profile is None:
        raise BadDataError("NNAPI_PROFILE is not set; expected the file to write the times to")
    with progress("Compiling") as begin:
        start = time.perf_counter()
        plan = trial.compile(settings, device)
        compile_ms = _ms_since(start)
        begin("Running")
        first_ms = _timed_run(plan, trial)
        times = _repeat(plan, trial, runs, begin)
        peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        begin("Timing each operation")
        steps = _steps(plan, trial, min(len(times), _MOST_PROFILED_RUNS))
        if profile:
            begin("Timing each operation on each device")
            write_profile(trial.spec, settings, trial.input_types)
    report = {
        "inputs": trial.origin,
        "compile_ms": compile_ms,
        "first_run_ms": first_ms,
        "runs": len(times),
        **{f"{name}_ms": float(np.percentile(times, at)) for name, at in _PERCENTILES.items()},
        "peak_memory_bytes": peak_kib * 1024,
        "arena_bytes": plan.arena_bytes,
        "operations": steps,
        "profile": str(settings.profile) if profile else None,
    }
    publish(report, _show, as_json=as_json)


def _ms_since(start: float) -> float:
    return 1e3 * (time.perf_counter() - start)


def _timed_run(plan: Plan, trial: Trial) -> float:
    start = time.perf_counter()
    plan.run(trial.inputs)
    return _ms_since(start)


def _repeat(
    plan: Plan, trial: Trial, runs: int | None, begin: Callable[[str], None]
) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + _SECONDS
    while len(times) < (runs or (_RUNS[-1] if time.perf_counter() < deadline else _RUNS[0])):
        begin(f"Run {len(times) + 1}" + f" of {runs}" * bool(runs))
        times.append(_timed_run(plan, trial))
    return times


def _steps(plan: Plan, trial: Trial, runs: int) -> list[Report]:
    """The median time of each operation, or of each group that a device has fused."""
    names = [operation.kind.name for operation in trial.spec.operations]
    return [
        {
            "indexes": timings[0].operations,
            "type": "+".join(dict.fromkeys(names[i] for i in timings[0].operations)) or "COPY",
            "device": timings[0].device,
            "ms": 1e3 * float(np.median([timing.seconds for timing in timings])),
        }
        for timings in zip(*(plan.profile(trial.inputs) for _ in range(runs)), strict=True)
    ]


def _show(report: Report) -> None:
    spread = (
        "half within {lower_quartile_ms:.3f} to {upper_quartile_ms:.3f} ms,"
        " all within {min_ms:.3f} to {max_ms:.3f} ms"
    )
    memory = (
        f"{decimal(report['peak_memory_bytes'])}; the arena is {decimal(report['arena_bytes'])}"
    )
    show_facts(
        {
            "Inputs": report["inputs"],
            "Compile": f"{report['compile_ms']:.1f} ms",
            "First run": f"{report['first_run_ms']:.3f} ms",
            "Median": f"{report['median_ms']:.3f} ms of {counted(report['runs'], 'run')}",
            "Spread": spread.format_map(report),
            "Peak memory": memory,
        }
        | ({"Profile": report["profile"]} if report["profile"] else {})
    )
    steps = report["operations"]
    total = sum(step["ms"] for step in steps) or 1

    def cost(ms: float) -> tuple[str, str]:
        return f"{ms:.3f}", f"{ms / total:.1%}"

    by_type = defaultdict(list)
    for step in steps:
        by_type[step["type"], step["device"]].append(step["ms"])
    say()
    show_table(
        ["Operation", "Device", ">Count", ">ms", ">Share"],
        (
            (*key, len(times), *cost(sum(times)))
            for key, times in sorted(by_type.items(), key=lambda item: -sum(item[1]))
        ),
    )
    if len(steps) > len(by_type):
        say()
        show_table(
            ["Slowest", "Operation", ">ms", ">Share"],
            (
                (spans(step["indexes"]), step["type"], *cost(step["ms"]))
                for step in sorted(steps, key=lambda step: -step["ms"])[:_SLOWEST_SHOWN]
            ),
        )
