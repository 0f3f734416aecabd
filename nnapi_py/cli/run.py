"""`nnapi run`."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from pathlib import Path

import click
import numpy as np

from nnapi_py.analysis.summary import tensor_facts
from nnapi_py.api.tensor import describe, visible
from nnapi_py.cli import terminal
from nnapi_py.cli.options import device_option, settings_with, takes_workload, threads_option
from nnapi_py.cli.terminal import Report, note, say, show_table, type_text
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import Array
from nnapi_py.data.drawing import check_drawing
from nnapi_py.data.labels import read_labels
from nnapi_py.data.outputs import check_output, save_outputs
from nnapi_py.data.predictions import PredictionOptions, interpret
from nnapi_py.data.workload import Workload
from nnapi_py.devices.registry import find_device
from nnapi_py.runtime.recorder import Recorder
from nnapi_py.testing.case import Case
from nnapi_py.testing.non_finite import first_non_finite, traced, worst_value
from nnapi_py.testing.tolerance import difference

_VALUES_SHOWN = 24


@click.command("run")
@takes_workload
@click.option("--labels", type=Path, metavar="FILE", help="Name the classes; one label a line.")
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="List the best N classes or boxes."
)
@click.option("--threshold", type=float, metavar="SCORE", help="The lowest score of a listed box.")
@click.option("--draw", type=Path, metavar="FILE", help="Paint boxes or a mask on the image.")
@click.option(
    "-o", "--output", type=Path, metavar="FILE", help="Save the outputs: .npz, .npy or .raw."
)
@device_option
@threads_option
@terminal.json_option
def command(
    workload: Workload,
    *,
    labels: Path | None,
    top: int | None,
    threshold: float | None,
    draw: Path | None,
    output: Path | None,
    device: str | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Run a model once.

    An input is [NAME=]FILE: an image, a .wav or .npy file, a .npz file (FILE:ARRAY for one of
    its arrays) or raw bytes. A capture needs none: its recorded run is replayed.

    \b
    Examples:
      nnapi run mobilenet.tflite cat.png --labels labels.txt
      nnapi run detector.tflite street.jpg --draw boxes.png
      nnapi run model.tflite audio=frame.npy state=state.npy -o results.npz
    """
    spec = workload.spec
    tensors = visible(spec, spec.outputs)
    if workload.origin == "random":
        wanted = ", ".join(describe(x._type, x.name) for x in visible(spec, spec.inputs))
        raise BadDataError(f"no input was given; expected a file for each of: {wanted}")
    inputs = [*workload.files, *filter(None, [labels])]
    if output:
        check_output(output, len(tensors), inputs)
    if draw:
        check_drawing(draw, inputs)
    options = PredictionOptions(read_labels(labels) if labels else None, top, threshold, draw)
    with terminal.progress("Compiling") as begin:
        settings = settings_with(threads=threads)
        plan = workload.compile(settings, device)
        run = partial(Recorder(settings.capture, spec).run, plan) if settings.capture else plan.run
        begin("Running")
        arrays = run(workload.inputs)[: len(tensors)]
        non_finite = None
        if worst_value(arrays):
            begin("Looking for the first NaN or infinity")
            pinned = None if device is None else [find_device(device, settings)]
            values = traced(Case(spec, workload.inputs), settings, pinned)
            non_finite = first_non_finite(spec, values, values)
    if output:
        save_outputs(output, arrays)

    results = [
        tensor_facts(tensor._type.with_shape(array.shape), tensor.name) | {"values": _listed(array)}
        for tensor, array in zip(tensors, arrays, strict=True)
    ]
    for result, array, recorded in zip(results, arrays, workload.recorded_outputs, strict=False):
        if recorded is not None:
            result["difference_from_recording"] = difference(array, recorded)
    report = {"outputs": results} | interpret(workload, arrays, options, note)
    if non_finite:
        report["first_non_finite"] = non_finite._asdict()
    show = next((show for key, show in _TABLES.items() if key in report), _show)
    terminal.publish(report, show, as_json=as_json)
    if non_finite and not as_json:
        say(f"An output is not finite: {terminal.non_finite_text(non_finite._asdict())}.")


def _listed(array: Array) -> object:
    return (np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array).tolist()


def _show(report: Report) -> None:
    for position, result in enumerate(report["outputs"]):
        name = f" {result['name']!r}" * bool(result["name"])
        say(f"output {position}{name}: {type_text(result)}")
        values = np.ravel(result["values"])
        say("  " + np.array2string(values, 10_000, 5, True, threshold=_VALUES_SHOWN))
        if values.size > _VALUES_SHOWN:
            extremes = f"least {values.min():.6g}, greatest {values.max():.6g}"
            say(f"  mean {values.mean():.6g}, {extremes} at element {values.argmax()}")
        if (distance := result.get("difference_from_recording")) is not None:
            say(
                f"  differs from the recording by {distance:.3g} at most"
                if distance
                else "  the same as the recording"
            )


def _show_by_class(rows: list[Report], columns: Mapping[str, Callable[[Report], object]]) -> None:
    if any(row["label"] for row in rows):
        columns = {"Label": itemgetter("label"), **columns}
    show_table(list(columns), ([cell(row) for cell in columns.values()] for row in rows))


def _show_classes(report: Report) -> None:
    heads = {">Output": itemgetter("output")} if "output" in report["top"][0] else {}
    _show_by_class(report["top"], _SCORE | _CLASS | heads)


def _show_boxes(report: Report) -> None:
    if not report["detections"]:
        say("No box has a score above the threshold.")
        return
    box = {"Left, top, right, bottom": lambda row: ", ".join(f"{x:.4g}" for x in row["box"])}
    _show_by_class(report["detections"], _SCORE | _CLASS | box)


def _show_segments(report: Report) -> None:
    share = {
        ">Share": lambda row: f"{row['share']:.1%}",
        "Colour": lambda row: row["colour"] or "-",
    }
    _show_by_class(report["segments"], _CLASS | share)


_SCORE = {">Score": lambda row: f"{row['score']:.4f}"}
_CLASS = {">Class": lambda row: row["id"]}
_TABLES = {"top": _show_classes, "detections": _show_boxes, "segments": _show_segments}
