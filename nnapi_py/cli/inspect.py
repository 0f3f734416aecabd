"""`nnapi inspect`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
from rich.filesize import decimal

from nnapi_py import formats
from nnapi_py.analysis.contents import contents
from nnapi_py.analysis.summary import summarize
from nnapi_py.cli import terminal
from nnapi_py.cli.contents import show_contents, show_members
from nnapi_py.cli.options import device_option, takes_model
from nnapi_py.cli.terminal import Report, note, say, show_facts, show_table, type_text
from nnapi_py.cli.verdict import require_level, show_verdict
from nnapi_py.core import shapes
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import LATEST
from nnapi_py.core.text import one_of
from nnapi_py.data.workload import ModelFile
from nnapi_py.fit.verdict import verdict
from nnapi_py.formats.bundles.members import AmbiguousMemberError
from nnapi_py.host.files import check_destination, write_atomically

_DOT_SUFFIXES = (".dot", ".gv")
_PICTURE_SUFFIXES = (".svg", ".png", ".pdf")


@click.command("inspect")
@takes_model
@click.option("--operations", is_flag=True, help="List the operations one by one, not by type.")
@click.option(
    "--graph",
    type=Path,
    metavar="FILE",
    help="Draw the graph: .dot, or with Graphviz .svg, .png or .pdf.",
)
@click.option(
    "--require-level",
    "level",
    type=click.IntRange(1, LATEST),
    metavar="N",
    help="Fail unless the C API takes the model at this feature level.",
)
@device_option
@terminal.json_option
def command(
    model: ModelFile,
    *,
    operations: bool,
    graph: Path | None,
    level: int | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Describe a model: its size, its devices, the Android it needs.

    \b
    Examples:
      nnapi inspect model.tflite
      nnapi inspect model.tflite --require-level 3
      nnapi inspect model.tflite --operations --graph model.svg
    """
    suffixes = _DOT_SUFFIXES + _PICTURE_SUFFIXES
    if graph and graph.suffix.lower() not in suffixes:
        raise BadDataError(f"--graph is {graph}; expected a name that ends in {one_of(suffixes)}")
    if graph:
        check_destination(graph, [model.path])
    members = {"members": formats.members(model.path)}
    try:
        spec = model.load().spec
    except AmbiguousMemberError:
        if graph or level:
            raise
        note("The bundle holds several models; choose one with --member.")
        terminal.publish(members, show_members, as_json=as_json)
        return
    with terminal.progress("Compiling") as begin:
        report, as_dot = summarize(spec, device)
        report |= contents(spec) | members | verdict(spec, model.stored_subgraphs())
        if graph:
            begin("Drawing")
            write_atomically(graph, [_render(as_dot(), graph.suffix.lower())])
    terminal.publish(report, lambda report: _show(report, each=operations), as_json=as_json)
    if level:
        require_level(report, level)


def _render(dot: str, suffix: str) -> bytes:
    import graphviz

    if suffix in _DOT_SUFFIXES:
        return dot.encode()
    try:
        return bytes(graphviz.Source(dot).pipe(format=suffix[1:], quiet=True))
    except graphviz.ExecutableNotFound:
        raise BadDataError(f"{suffix} needs Graphviz's dot; install it, or ask for .dot") from None
    except graphviz.CalledProcessError as error:
        raise BadDataError(f"Graphviz failed: {error}") from None


def _show(report: Report, *, each: bool) -> None:
    show_table(
        ["", "Name", "Type"],
        (
            (f"{side} {position}", tensor["name"], type_text(tensor))
            for side in ("input", "output")
            for position, tensor in enumerate(report[f"{side}s"])
        ),
    )
    say()
    show_contents(report)
    show_facts(_facts(report))
    say()
    operations = report["operations"]
    if each:
        headings = [">#", "Operation", "Results", ">Multiply-adds", ">Level", "Device"]
        show_table(headings, map(_operation_row, operations))
    else:
        by_type = defaultdict(list)
        for row in operations:
            by_type[row["type"], row["device"] or "-"].append(row)
        show_table(
            ["Operation", ">Count", ">Multiply-adds", "Device"],
            (
                (name, len(rows), _multiply_adds(rows), place)
                for (name, place), rows in sorted(by_type.items(), key=lambda item: -len(item[1]))
            ),
        )
    _show_refusals(operations)
    show_verdict(report)


def _show_refusals(operations: Sequence[Report]) -> None:
    for device in dict.fromkeys(name for row in operations for name in row["declined"]):
        say()
        say(f"Declined by {device}:")
        alike = defaultdict(list)
        for row in operations:
            if reason := row["declined"].get(device):
                alike[row["type"], reason].append(row["index"])
        for (name, reason), indexes in alike.items():
            say(f"  {name} ({terminal.spans(indexes)}): {reason}")


def _facts(report: Report) -> dict[str, object]:
    facts: dict[str, object] = {"Operations": len(report["operations"])}
    if inner := report["referenced_operations"]:
        facts["Operations"] = f"{facts['Operations']}, and {inner} inside IF and WHILE"
    facts["Multiply-adds"] = _multiply_adds(report["operations"])
    facts["Weights"] = decimal(report["weight_bytes"])
    if report["state_bytes"]:
        facts["State"] = decimal(report["state_bytes"])
    if report["problem"]:
        facts["Cannot run"] = report["problem"]
    else:
        facts |= {"Arena": decimal(report["arena_bytes"]), "Partitions": report["partitions"]}
    if any(None in (tensor["shape"] or ()) for tensor in report["inputs"]):
        facts["Unknown sizes"] = "taken as 1"
    facts["NNAPI"] = "not as it is; see below"
    if report["feature_level"]:
        cause = ", for {level_reason}" * bool(report["level_reason"])
        facts["NNAPI"] = ("feature level {feature_level} (Android {android})" + cause).format_map(
            report
        )
    return facts


def _multiply_adds(rows: Sequence[Report]) -> str:
    counts = [row["multiply_adds"] for row in rows]
    known = sum(filter(None, counts))
    if None not in counts:
        return f"{known:,}"
    return f"at least {known:,}" if known else "?"


def _operation_row(row: Report) -> Sequence[object]:
    results = " ".join(map(shapes.describe, row["shapes"]))
    host = f", within {row['folded_into']}" * (row["folded_into"] is not None)
    level, device = row["feature_level"] or "none", row["device"] or "-"
    return row["index"], row["type"], results, _multiply_adds([row]), level, device + host
