"""Prints which Androids take a model."""

from nnapi_py.cli.terminal import Report, say, show_table
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import counted

_FIT = {"exact": "yes", "approximate": "yes, approximately", None: "no"}


def show_verdict(report: Report) -> None:
    """Print the table by Android version, and the reasons behind its last row."""
    rows = report["by_android"]
    say()
    show_table(
        ["Android", ">Level", "C API, as it is", "TFLite's delegate hands over", "After nnapi fit"],
        (
            (
                row["android"],
                row["feature_level"],
                "yes" if row["c_api"] else "no",
                handed_over(row["delegate"]),
                _FIT[row["fit"]],
            )
            for row in rows
        ),
    )
    sections = {
        "Beyond NNAPI": report["beyond_nnapi"],
        "The delegate leaves on the CPU": left_on_cpu(rows[-1]["delegate"]),
        "nnapi fit cannot rewrite": report["fit_obstacles"],
    }
    for title, lines in sections.items():
        if lines:
            say()
            say(f"{title}:")
        for line in lines:
            say(f"  {line}")


def left_on_cpu(delegate: Report | None) -> list[str]:
    """Return a line for each kind of operator that the delegate does not hand over."""
    if delegate and delegate["failure"]:
        return [f"everything: {delegate['failure']}"]
    return [f"{name}: {why}" for name, why in delegate["declined"].items()] if delegate else []


def handed_over(delegate: Report | None) -> str:
    """Return how much of a model the delegate hands over, in words."""
    if delegate is None:
        return "-"
    if delegate["failure"] or not delegate["delegated"]:
        return "nothing"
    partitions = counted(delegate["partitions"], "partition")
    return f"{delegate['delegated']} of {delegate['operators']} operators, in {partitions}"


def require_level(report: Report, level: int) -> None:
    """Raise unless the C API takes the model as it is at this feature level."""
    if report["beyond_nnapi"]:
        raise BadDataError(f"the model is beyond NNAPI: {report['beyond_nnapi'][0]}")
    if report["feature_level"] > level:
        needs = f"the model needs feature level {report['feature_level']}"
        raise BadDataError(f"{needs}, for {report['level_reason']}; expected {level} at most")
