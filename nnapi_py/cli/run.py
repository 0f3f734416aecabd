"""`nnapi run`."""

from functools import partial
from pathlib import Path

import click
import numpy as np

from nnapi_py.analysis.summary import tensor_facts
from nnapi_py.api.tensor import describe, visible
from nnapi_py.cli import terminal
from nnapi_py.cli.differences import difference
from nnapi_py.cli.options import device_option, settings_with, takes_workload, threads_option
from nnapi_py.cli.terminal import Report, note, say, show_table, type_text
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.quantization import dequantize
from nnapi_py.core.types import Array
from nnapi_py.data.labels import read_labels, top_classes
from nnapi_py.data.outputs import check_output, save_outputs
from nnapi_py.data.workload import Workload
from nnapi_py.runtime.recorder import Recorder

_VALUES_SHOWN = 24


@click.command("run")
@takes_workload
@click.option(
    "--labels", type=Path, metavar="FILE", help="Name the best classes; one label a line."
)
@click.option(
    "--top", type=click.IntRange(1), default=5, metavar="N", help="How many to name; 5 by default."
)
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
    top: int,
    output: Path | None,
    device: str | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Run a model once.

    An input is [NAME=]FILE: an image, a .npy file, a .npz file (FILE:ARRAY for one of its
    arrays) or raw bytes. A capture needs none: its recorded run is replayed.

    \b
    Examples:
      nnapi run mobilenet.tflite cat.png --labels labels.txt
      nnapi run model.tflite audio=frame.npy state=state.npy -o results.npz
    """
    spec = workload.spec
    tensors = visible(spec, spec.outputs)
    if workload.origin == "random":
        wanted = ", ".join(describe(x._type, x.name) for x in visible(spec, spec.inputs))
        raise BadDataError(f"no input was given; expected a file for each of: {wanted}")
    if output:
        check_output(output, len(tensors), [*workload.files, *filter(None, [labels])])
    names = read_labels(labels) if labels else None
    with terminal.progress("Compiling") as begin:
        settings = settings_with(threads=threads)
        plan = workload.compile(settings, device)
        run = partial(Recorder(settings.capture, spec).run, plan) if settings.capture else plan.run
        begin("Running")
        arrays = run(workload.inputs)[: len(tensors)]
    if output:
        save_outputs(output, arrays)

    results = [
        tensor_facts(tensor._type.with_shape(array.shape), tensor.name) | {"values": _listed(array)}
        for tensor, array in zip(tensors, arrays, strict=True)
    ]
    for result, array, recorded in zip(results, arrays, workload.recorded_outputs, strict=False):
        if recorded is not None:
            result["difference_from_recording"] = difference(array, recorded)
    report: Report = {"outputs": results}
    if names is not None:
        scores = [
            dequantize(y, x._type) if x.scale else y for x, y in zip(tensors, arrays, strict=True)
        ]
        report["top"] = [choice._asdict() for choice in top_classes(scores, names, top, note)]
    terminal.publish(report, _show if names is None else _show_classes, as_json=as_json)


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


def _show_classes(report: Report) -> None:
    rows = ((c["label"], f"{c['score']:.4f}", c["id"]) for c in report["top"])
    show_table(["Label", ">Score", ">Class"], rows)
