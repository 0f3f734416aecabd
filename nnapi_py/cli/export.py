"""`nnapi export`."""

import os
import shlex
from pathlib import Path

import click

from nnapi_py.cli.options import settings_with, takes_workload
from nnapi_py.cli.terminal import Report, json_option, progress, publish, say
from nnapi_py.core.errors import BadDataError
from nnapi_py.data.workload import Workload
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.fit.audit import obstacles
from nnapi_py.formats.c.writer import export, weights_path
from nnapi_py.host.files import check_destination


@click.command("export")
@takes_workload
@click.option("--c", is_flag=True, expose_value=False, help="As C, the only format there is.")
@click.option(
    "-o", "--output", type=Path, metavar="FILE.c", help="By default, named after the model."
)
@json_option
def command(workload: Workload, *, output: Path | None, as_json: bool) -> None:
    """Write a C program that builds a model through NNAPI.

    Its weights go into a file beside it. So do a capture's run, or the inputs given as for
    `nnapi run` and the reference's outputs, against which the program checks its own.

    \b
    Examples:
      nnapi export --c capture.nnapi -o bug.c
      nnapi export --c model.tflite cat.png
    """
    source = output or Path(f"{workload.files[0].absolute().stem}.c")
    if source.suffix != ".c":
        raise BadDataError(f"--output is {source}; expected a name that ends in .c")
    if output is None and os.path.lexists(source):
        raise BadDataError(f"{source} exists; name it with --output to replace it")
    for path in (source, weights_path(source)):
        check_destination(path, workload.files)
    if found := obstacles(workload.spec):
        raise BadDataError(f"NNAPI cannot express the model: {'; '.join(found)}")
    with progress("Exporting"):
        inputs, outputs = workload.inputs, workload.recorded_outputs or None
        if workload.origin == "files":
            outputs = workload.compile(settings_with(devices=[REFERENCE])).run(inputs)
        weights = export(
            source, workload.spec, None if workload.origin == "random" else inputs, outputs
        )
    publish({"source": str(source), "weights": str(weights)}, _show, as_json=as_json)


def _show(report: Report) -> None:
    source, weights = Path(report["source"]), report["weights"]
    program = source.with_suffix("")
    say(f"Wrote {source} and {weights}. To build and run it:")
    say(f"  {shlex.join(['cc', str(source), '-o', str(program)])} $(nnapi config --cflags --libs)")
    say(f"  {shlex.join([f'./{program}' if program.parent == Path() else str(program), weights])}")
