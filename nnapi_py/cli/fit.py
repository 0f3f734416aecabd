"""`nnapi fit`."""

from pathlib import Path

import click

from nnapi_py.cli.options import takes_workload
from nnapi_py.cli.terminal import Report, json_option, progress, publish, say, show_table
from nnapi_py.cli.verdict import handed_over, left_on_cpu
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.levels import LATEST, RELEASES
from nnapi_py.data.workload import Workload
from nnapi_py.fit.saving import fit_to_file
from nnapi_py.fit.target import make_target
from nnapi_py.host.files import MODEL_SUFFIXES, check_destination


@click.command("fit")
@takes_workload
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help="Write it here.")
@click.option(
    "--level",
    type=click.IntRange(1, LATEST),
    default=LATEST,
    metavar="N",
    help=f"Fit this feature level; by default {LATEST}.",
)
@click.option("--for", "devices", type=Path, metavar="DEVICES.toml", help="Fit these devices.")
@click.option("--partial", is_flag=True, help="Write it even if some operations do not fit.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    metavar="SHARE",
    help="Allow an output to be off by this share of its magnitude.",
)
@json_option
def command(
    workload: Workload,
    *,
    output: Path,
    level: int,
    devices: Path | None,
    partial: bool,
    tolerance: float | None,
    as_json: bool,
) -> None:
    """Rewrite a model so that NNAPI takes it whole.

    The result is checked against the original on the inputs, given as for `nnapi run`, or else on
    seeded ones.

    \b
    Examples:
      nnapi fit model.tflite -o fitted.tflite
      nnapi fit model.tflite cat.png -o fitted.tflite --level 3 --shape image=1,224,224,3
    """
    if output.suffix.lower() not in MODEL_SUFFIXES:
        raise BadDataError(f"--output is {output}; expected a name that ends in .tflite or .circle")
    check_destination(output, [*workload.files, *filter(None, [devices])], is_model=True)
    target = make_target(level, devices)
    with progress("Fitting"):
        result, saved = fit_to_file(
            output, workload.spec, target, workload.inputs, tolerance=tolerance, partial=partial
        )
    report = {
        "output": saved and str(output),
        "feature_level": target.level,
        "rewrites": [rewrite._asdict() for rewrite in result.rewrites],
        "obstacles": result.obstacles,
        "differences": [each._asdict() for each in saved.deviations] if saved else [],
        "delegate": saved and saved.delegation._asdict(),
    }
    publish(report, _show, as_json=as_json)
    if not saved:
        raise BadDataError(f"{result.failure} Nothing was written; --partial writes the rest.")


def _show(report: Report) -> None:
    if report["rewrites"]:
        show_table(
            ["Operation", ">Count", "Rewritten", "Exact"],
            (
                (x["operation"], x["number"], x["description"], "yes" if x["is_exact"] else "no")
                for x in report["rewrites"]
            ),
        )
        say()
    for line in report["obstacles"] if report["output"] else ():
        say(f"Not fitted: {line}")
    for each in report["differences"]:
        say(
            "Largest difference in {output}: {largest:.3g}, a share of {share:.2g}".format_map(each)
        )
    if report["output"]:
        level, partly = report["feature_level"], "partly " * bool(report["obstacles"])
        fitted = f"{partly}fitted to feature level {level} (Android {RELEASES[level].android})"
        say(f"Wrote {report['output']}, {fitted}.")
        say(f"TensorFlow Lite's NNAPI delegate hands over {handed_over(report['delegate'])}.")
        for line in left_on_cpu(report["delegate"]):
            say(f"  {line}")
