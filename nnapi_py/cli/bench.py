"""`nnapi bench`."""

from collections import defaultdict

import click
from rich.filesize import decimal

from nnapi_py.analysis.benchmark import benchmark
from nnapi_py.cli import terminal
from nnapi_py.cli.options import device_option, settings_with, takes_workload, threads_option
from nnapi_py.cli.terminal import Report
from nnapi_py.compiler.measurement import write_profile
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted
from nnapi_py.data.workload import Workload
from nnapi_py.host.files import check_destination

_SLOWEST_SHOWN = 10


@click.command("bench")
@takes_workload
@click.option("--runs", type=click.IntRange(1), metavar="N", help="By default, two seconds' worth.")
@click.option("--profile", is_flag=True, help="Write each device's times to NNAPI_PROFILE.")
@device_option
@threads_option
@terminal.json_option
def command(
    workload: Workload,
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
    # HEFT needs the profile that is about to be written.
    settings = settings_with(threads=threads, scheduler="manual" if profile else None)
    if profile:
        if settings.profile is None:
            raise BadDataError("NNAPI_PROFILE is not set; expected the file to write the times to")
        check_destination(settings.profile, workload.files)
    with terminal.progress("Compiling") as begin:
        report = benchmark(workload, settings, device, runs, begin)
        if profile:
            begin("Timing each operation on each device")
            write_profile(workload.spec, settings, workload.input_types)
    report["profile"] = str(settings.profile) if profile else None
    terminal.publish(report, _show, as_json=as_json)


def _show(report: Report) -> None:
    spread = (
        "half within {lower_quartile_ms:.3f} to {upper_quartile_ms:.3f} ms,"
        " all within {min_ms:.3f} to {max_ms:.3f} ms"
    )
    memory = (
        f"{decimal(report['peak_memory_bytes'])}; the arena is {decimal(report['arena_bytes'])}"
    )
    terminal.show_facts(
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
    terminal.say()
    terminal.show_table(
        ["Operation", "Device", ">Count", ">ms", ">Share"],
        (
            (*key, len(times), *cost(sum(times)))
            for key, times in sorted(by_type.items(), key=lambda item: -sum(item[1]))
        ),
    )
    if len(steps) > len(by_type):
        terminal.say()
        terminal.show_table(
            ["Slowest", "Operation", ">ms", ">Share"],
            (
                (terminal.spans(step["indexes"]), step["type"], *cost(step["ms"]))
                for step in sorted(steps, key=lambda step: -step["ms"])[:_SLOWEST_SHOWN]
            ),
        )
