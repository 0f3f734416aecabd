"""`nnapi compare`."""

from collections.abc import Sequence

import click

from nnapi_py.api.tensor import visible
from nnapi_py.cli.options import library_option, takes_workload
from nnapi_py.cli.terminal import (
    Report,
    json_option,
    non_finite_text,
    progress,
    publish,
    say,
    show_table,
)
from nnapi_py.core.text import counted
from nnapi_py.data.workload import Workload
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.ir.order import operation_label
from nnapi_py.testing.case import Case
from nnapi_py.testing.comparison import Criterion, DeviceComparison, compare, device_pair


@click.command("compare")
@takes_workload
@click.option(
    "--device",
    "names",
    multiple=True,
    metavar="NAME",
    help="What to compare with the reference, if not the first device. Twice: the two to compare.",
)
@library_option
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    metavar="SHARE",
    help="For floats, of a tensor's greatest magnitude; by default 1e-4, or 1e-2 for float16.",
)
@click.option(
    "--steps",
    type=click.IntRange(0),
    metavar="N",
    help="For quantised tensors; 0 between the built-in devices, and otherwise 1.",
)
@json_option
def command(
    workload: Workload,
    *,
    names: Sequence[str],
    tolerance: float | None,
    steps: int | None,
    as_json: bool,
) -> None:
    """Find the operation, or the smallest group, at which two devices differ.

    Each operation gets the same inputs on both, and then both run the model whole. The model's
    inputs are as for `nnapi bench`. The status is 1 if the devices differ, or if one ran nothing.

    \b
    Examples:
      nnapi compare model.tflite cat.png
      nnapi compare model.tflite --device my-npu --device nnapi-jit --steps 0
    """
    devices = device_pair(names)
    if steps is None:
        steps = int({*devices} != {REFERENCE, "nnapi-jit"})
    with progress("Compiling") as show:
        case = Case(workload.spec, workload.inputs)
        comparison = compare(case, devices, Criterion(tolerance, steps), show)
    publish(_report(workload, comparison), _show, as_json=as_json)
    if not comparison.agree:
        click.get_current_context().exit(1)


def _report(workload: Workload, comparison: DeviceComparison) -> Report:
    spec = workload.spec
    tensors: list[Report] = [
        {
            "operation": index,
            "type": spec.operations[index].kind.name,
            "name": spec.operands[gap.operand].name,
            "devices": [placed[index] for placed in comparison.placements],
            "difference": gap.difference,
            "allowed": gap.allowed,
        }
        for index, gaps in comparison.alone.items()
        for gap in gaps
    ]
    ends = zip(visible(spec, spec.outputs), comparison.whole, strict=False)
    return {
        "devices": comparison.devices,
        "inputs": workload.origin,
        "agree": comparison.agree,
        "operations": len(spec.operations),
        "operations_run": comparison.operations_run,
        "first_difference": next((x for x in tensors if x["difference"] > x["allowed"]), None),
        "group": [{"operation": i, "type": spec.operations[i].kind.name} for i in comparison.group],
        "first_non_finite": [each and each._asdict() for each in comparison.non_finite],
        "tensors": tensors,
        "outputs": [
            {"name": end.name, "difference": gap.difference, "allowed": gap.allowed}
            for end, gap in ends
        ],
    }


def _show(report: Report) -> None:
    compared = [row for row in report["tensors"] if len(set(row["devices"])) > 1]
    if compared:
        rows = (
            (
                row["operation"],
                row["type"],
                f"{row['difference']:.3g}",
                f"{row['allowed']:.3g}",
                "differs" * (row["difference"] > row["allowed"]),
            )
            for row in compared
        )
        show_table([">#", "Operation", ">Difference", ">Allowed", ""], rows)
        say()
    if skipped := len(report["tensors"]) - len(compared):
        say(f"Not compared: {counted(skipped, 'tensor')} that {REFERENCE} computed for both.")
    for position, output in enumerate(report["outputs"]):
        found = "differs by {difference:.3g} at most; {allowed:.3g} is allowed".format_map(output)
        say(f"In the whole model, output {position} {found}.")
    for name, count, non_finite in zip(
        report["devices"], report["operations_run"], report["first_non_finite"], strict=True
    ):
        if name != REFERENCE:
            say(f"{name} ran {count} of {counted(report['operations'], 'operation')}.")
        if non_finite:
            say(f"On {name}, {non_finite_text(non_finite)}.")
    say(_verdict(report, len(compared)))


def _verdict(report: Report, compared: int) -> str:
    both = " and ".join(report["devices"])
    if first := report["first_difference"]:
        label = operation_label(first["type"], first["operation"])
        return f"{both} first differ at {label}, which writes {first['name']!r}."
    if report["group"]:
        labels = ", ".join(operation_label(x["type"], x["operation"]) for x in report["group"])
        return f"{both} agree on each operation alone, but differ on these together: {labels}."
    if report["agree"]:
        return f"{both} agree on {counted(compared, 'tensor')}, and on the whole model."
    return "Nothing was compared, as a device declines every operation; `nnapi inspect` says why."
