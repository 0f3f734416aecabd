"""`nnapi export`."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from nnapi_py.cli.terminal import Report, json_option, progress, publish, say
from nnapi_py.cli.trial import Trial, settings_with, takes_trial
from nnapi_py.core.errors import BadDataError
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.fit.audit import obstacles
from nnapi_py.formats.c.writer import export


@click.command("export")
@takes_trial
@click.option("--c", is_flag=True, expose_value=False, help="As C, the only format there is.")
@click.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE.c",
    help="By default the model's name, in this folder.",
)
@json_option
def command(trial: Trial, *, output: Path | None, as_json: bool) -> None:
    """Write a C program that builds a model through NNAPI.

    Its weights go into a file beside it. So do a capture's run, or the inputs given as for
    `nnapi run` and the reference's outputs, against which the program checks its own.

    \b
    Examples:
      nnapi export --c capture.nnapi -o bug.c
      nnapi export --c model.tflite cat.png
    """
    source = output or Path(f"{trial.path.absolute().stem}.c")
    if source.suffix != ".c":
        raise BadDataError(f"--output is {source}; expected a name that ends in .c")
    if output is None and source.exists() and not source.with_suffix(".weights").exists():
        raise BadDataError(f"{source} exists and is no export; name a file with --output")
    if found := obstacles(trial.spec):
        raise BadDataError(f"NNAPI cannot express the model: {'; '.join(found)}")
    with progress("Exporting"):
        inputs, outputs = trial.inputs, trial.recorded_outputs or None
        if trial.origin == "files":
            outputs = trial.compile(settings_with(devices=[REFERENCE])).run(inputs)
        weights = export(source, trial.spec, None if trial.origin == "random" else inputs, outputs)
    publish({"source": str(source), "weights": str(weights)}, _show, as_json=as_json)


def _show(report: Report) -> None:
    source, weights = Path(report["source"]), report["weights"]
    program = source.with_suffix("")
    say(f"Wrote {source} and {weights}. To build and run it:")
    say(f"  {shlex.join(['cc', str(source), '-o', str(program)])} $(nnapi config --cflags --libs)")
    say(f"  {shlex.join([f'./{program}' if program.parent == Path() else str(program), weights])}")
