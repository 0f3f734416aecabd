"""`nnapi check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from nnapi_py.cli.options import library_option
from nnapi_py.cli.terminal import Report, json_option, progress, publish, say, show_table
from nnapi_py.core.text import counted
from nnapi_py.devices.registry import find_device
from nnapi_py.host.files import check_destination
from nnapi_py.testing.checking.findings import OUTCOMES, Summary
from nnapi_py.testing.checking.search import DEFAULT_CASES, DEFAULT_TIMEOUT, CheckOptions, check


@click.command("check")
@click.option("--device", required=True, metavar="NAME", help="The device to check.")
@library_option
@click.option(
    "--cases",
    type=click.IntRange(1),
    default=DEFAULT_CASES,
    metavar="N",
    help=f"How many to generate; {DEFAULT_CASES} by default.",
)
@click.option("--seed", default=0, metavar="S", help="Another seed gives other cases.")
@click.option(
    "--op", "operations", multiple=True, metavar="NAME...", help="Generate only these operations."
)
@click.argument("more_operations", nargs=-1, metavar="")
@click.option("--beyond-nnapi", is_flag=True, help="Also generate what only model files hold.")
@click.option("--captures", type=Path, metavar="FOLDER", help="Replay these, and generate none.")
@click.option("--exact", is_flag=True, help="Allow no difference in integers, quantised or not.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    help=f"A case that takes longer has hung; {DEFAULT_TIMEOUT:g} by default.",
)
@click.option("-o", "--output", "folder", type=Path, metavar="FOLDER", help="Save the repros here.")
@click.option("--junit", type=Path, metavar="FILE", help="Write the table as JUnit XML.")
@json_option
def command(
    *,
    device: str,
    operations: Sequence[str],
    more_operations: Sequence[str],
    captures: Path | None,
    junit: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find a device's bugs, and shrink each to a small model.

    It runs generated models on the device, compares the results with the reference's, and checks
    that the device writes all of its outputs and nothing else. The status is 1 if a case fails,
    or if the device ran none.

    \b
    Examples:
      nnapi check --device my-npu -o found
      nnapi check --device my-npu --op CONV_2D ADD --cases 500
      nnapi check --library vendor/libneuralnetworks.so --device library:vendor-dsp
      nnapi check --device my-npu --captures found
    """
    if more_operations and not operations:
        raise click.UsageError(f"Got unexpected extra argument ({more_operations[0]}).")
    if captures and operations:
        raise click.UsageError("--op chooses what to generate, and --captures generates nothing.")
    if junit:
        check_destination(junit)
    names = " ".join((*operations, *more_operations)).replace(",", " ").split()
    with progress("Starting") as show:
        summary = check(
            find_device(device), CheckOptions(operations=names, show=show, **options), captures
        )
    if junit:
        summary.write_junit(junit)
    publish(_report(summary), _show, as_json=as_json)
    if summary.failure:
        click.get_current_context().exit(1)


def _report(summary: Summary) -> Report:
    return {
        "device": summary.device,
        "failure": summary.failure,
        "cases": {outcome: summary.cases[outcome] for outcome in OUTCOMES},
        "skipped": summary.skipped,
        "operations": [
            row._asdict() | {outcome: counts[outcome] for outcome in OUTCOMES}
            for row, counts in sorted(summary.table.items())
        ],
        "findings": [
            {
                "fault": each.problem.fault,
                "title": each.title,
                "operations": [row._asdict() for row in each.rows],
                "model": each.listing,
                "first_case": each.origin,
                "cases": each.count,
                "files": list(map(str, each.files)),
            }
            for each in summary.findings
        ],
    }


def _show(report: Report) -> None:
    rows = report["operations"]
    ran = {row["operation"] for row in rows if row["passed"] or row["wrong"] or row["crashed"]}
    if ran:
        headings = ["Operation", "Type", *(f">{outcome.capitalize()}" for outcome in OUTCOMES)]
        shown = (row.values() for row in rows if row["operation"] in ran)
        show_table(headings, ([cell or "" for cell in row] for row in shown))
        say()
    if declined := sorted({row["operation"] for row in rows} - ran):
        say(f"Declined in every type: {', '.join(declined)}.")
        say()
    for number, finding in enumerate(report["findings"], 1):
        say(f"{number}. {finding['title']}")
        seen = f"Seen in {counted(finding['cases'], 'case')}, first in {finding['first_case']}."
        for line in (*finding["model"].splitlines(), seen, *finding["files"]):
            say(f"   {line}")
        say()
    for reason, count in report["skipped"].items():
        say(f"Skipped {counted(count, 'case')}: {reason}.")
    counts = ", ".join(f"{count} {outcome}" for outcome, count in report["cases"].items())
    say(f"Cases: {counts}.")
    say(f"{report['failure'] or report['device'] + ' passes'}.")
