"""`nnapi export`."""

import os
import shlex
from pathlib import Path

import click

from nnapi_py import formats
from nnapi_py.cli.options import settings_with, takes_workload
from nnapi_py.cli.terminal import Report, json_option, progress, publish, say
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.text import one_of
from nnapi_py.data.workload import Workload
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.fit.fitting import within_nnapi
from nnapi_py.formats.c.writer import export, weights_path
from nnapi_py.host.files import MODEL_SUFFIXES, check_destination


@click.command("export")
@takes_workload
@click.option("--c", "suffix", flag_value=".c", help="As a C program for NNAPI.")
@click.option("--tflite", "suffix", flag_value=".tflite", help="As a model for LiteRT.")
@click.option("--circle", "suffix", flag_value=".circle", help="As a model for Samsung ONE.")
@click.option(
    "-o", "--output", type=Path, metavar="FILE", help="By default, named after the model."
)
@json_option
def command(workload: Workload, *, suffix: str | None, output: Path | None, as_json: bool) -> None:
    """Write a model for LiteRT, or as a C program that builds it through NNAPI.

    A program's weights go into a file beside it. So do a capture's run, or the inputs given as for
    `nnapi run` and the reference's outputs, against which the program checks its own.

    \b
    Examples:
      nnapi export --tflite capture.nnapi -o model.tflite
      nnapi export --c capture.nnapi -o bug.c
      nnapi export --c model.tflite cat.png
    """
    suffixes = [suffix] if suffix else [".c", *MODEL_SUFFIXES]
    path = output or Path(workload.files[0].absolute().stem + suffixes[0])
    if path.suffix not in suffixes:
        raise BadDataError(f"--output is {path}; expected a name that ends in {one_of(suffixes)}")
    if output is None and os.path.lexists(path):
        raise BadDataError(f"{path} exists; name it with --output to replace it")
    (_write_program if path.suffix == ".c" else _write_model)(workload, path, as_json=as_json)


def _write_model(workload: Workload, path: Path, *, as_json: bool) -> None:
    if len(workload.files) > 1:
        raise BadDataError(f"a {path.suffix} file holds no inputs; expected only the model")
    check_destination(path, workload.files, is_model=True)
    with progress("Exporting"):
        formats.save(path, workload.without_omitted_inputs())
    publish({"model": str(path)}, lambda report: say(f"Wrote {path}."), as_json=as_json)


def _write_program(workload: Workload, source: Path, *, as_json: bool) -> None:
    for path in (source, weights_path(source)):
        check_destination(path, workload.files)
    with progress("Exporting"):
        spec = within_nnapi(workload.spec)
        inputs, outputs = workload.inputs, workload.recorded_outputs or None
        if workload.origin == "files":
            outputs = workload.compile(settings_with(devices=[REFERENCE])).run(inputs)
        weights = export(source, spec, None if workload.origin == "random" else inputs, outputs)
    publish({"source": str(source), "weights": str(weights)}, _show, as_json=as_json)


def _show(report: Report) -> None:
    source, weights = Path(report["source"]), report["weights"]
    program = source.with_suffix("")
    say(f"Wrote {source} and {weights}. To build and run it:")
    say(f"  {shlex.join(['cc', str(source), '-o', str(program)])} $(nnapi config --cflags --libs)")
    say(f"  {shlex.join([f'./{program}' if program.parent == Path() else str(program), weights])}")
