"""`nnapi compare`."""

from collections.abc import Sequence
from dataclasses import replace

import click

from nnapi_py.api.tensor import visible
from nnapi_py.cli.differences import allowance, difference
from nnapi_py.cli.options import settings_with, takes_workload
from nnapi_py.cli.terminal import Report, json_option, progress, publish, say, show_table
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import counted
from nnapi_py.data.workload import Workload, program_for
from nnapi_py.devices.reference import REFERENCE
from nnapi_py.devices.registry import available_devices, find_device
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.order import operation_label, run_order
from nnapi_py.ir.spec import OMITTED, ModelSpec
from nnapi_py.passes.propagation import propagate


@click.command("compare")
@takes_workload
@click.option(
    "--device",
    "names",
    multiple=True,
    metavar="NAME",
    help="What to compare with the reference, if not the first device. Twice: the two to compare.",
)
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
    """Find the first operation at which two devices differ.

    Each operation gets the same inputs on both, so that roundings do not add up. The model's
    inputs are as for `nnapi bench`. The status is 1 if the devices differ.

    \b
    Examples:
      nnapi compare model.tflite cat.png
      nnapi compare model.tflite --device my-npu --device nnapi-jit --steps 0
    """
    first, second = _pair(names)
    if steps is None:
        steps = int({first, second} != {REFERENCE, "nnapi-jit"})
    with progress(f"Running on {first}") as begin:
        apart = _taken_apart(workload, _preferring(first))
        results, outputs, devices = [], [], []
        for name in (first, second):
            begin(f"Running each operation on {name}")
            program = program_for(apart.spec, _preferring(name), None)
            results.append(program.plan.run(apart.inputs))
            devices.append([placement.device for placement in program.placements()])
            begin(f"Running the whole model on {name}")
            outputs.append(workload.compile(_preferring(name)).run(workload.inputs))

    operands = workload.spec.operands
    pairs = dict(zip(apart.spec.outputs, zip(*results, strict=True), strict=True))
    tensors: list[Report] = [
        {
            "operation": index,
            "type": operation.kind.name,
            "name": operands[number].name,
            "devices": [placed[index] for placed in devices],
            "difference": difference(*pairs[number]),
            "allowed": allowance(pairs[number][0], operands[number].type, tolerance, steps),
        }
        for index in run_order(workload.spec)
        if (operation := workload.spec.operations[index]).kind.is_pure and devices[0][index]
        for number in operation.outputs
    ]
    parting = next((row for row in tensors if row["difference"] > row["allowed"]), None)
    ends = zip(visible(workload.spec, workload.spec.outputs), *outputs, strict=False)
    report = {
        "devices": [first, second],
        "inputs": workload.origin,
        "agree": parting is None,
        "first_difference": parting,
        "tensors": tensors,
        "outputs": [{"name": end.name, "difference": difference(a, b)} for end, a, b in ends],
    }
    publish(report, _show, as_json=as_json)
    if parting:
        click.get_current_context().exit(1)


def _pair(names: Sequence[str]) -> tuple[str, str]:
    others = [device.name for device in available_devices() if device.name != REFERENCE]
    pair = [REFERENCE, *(names or others[:1])][-2:]
    if len(names) > 2 or len(set(pair)) < 2:
        raise BadDataError(f"the devices are {', '.join(names or pair)}; expected two that differ")
    for name in set(pair) - {REFERENCE}:
        find_device(name)
    return pair[0], pair[1]


def _preferring(name: str) -> Settings:
    """The device gets all that it accepts, however little, and the reference the rest."""
    return settings_with(devices=[name], op_device={}, scheduler="manual")


def _taken_apart(workload: Workload, settings: Settings) -> Workload:
    """The same operations side by side: all results are outputs, and what they fed are inputs."""
    spec = workload.spec
    written = tuple(number for operation in spec.operations for number in operation.outputs)
    exposed = replace(workload, spec=replace(spec, outputs=written, state_count=0))
    results = exposed.compile(settings).run(workload.inputs)
    graph = Graph.from_spec(spec, workload.input_types)
    values = graph.values()
    propagate(graph)
    constants = {value.index for value in values if value.is_constant}

    apart = ModelSpec([*spec.operands], outputs=written, relaxed=spec.relaxed)
    stand_ins, inputs = {}, []
    for number, array in zip(spec.inputs + written, [*workload.inputs, *results], strict=True):
        declared = spec.operands[number].type
        if array is None:
            stand_ins[number] = apart.add_operand(declared, OMITTED)
        elif number in constants:
            stand_ins[number] = apart.add_operand(declared.with_shape(array.shape), array)
        else:
            stand_ins[number] = apart.add_operand(declared.with_shape(array.shape))
            apart.inputs += (stand_ins[number],)
            inputs.append(array)
    apart.operations = [
        operation._replace(inputs=tuple(stand_ins.get(i, i) for i in operation.inputs))
        for operation in spec.operations
    ]
    return replace(workload, spec=apart, inputs=inputs)


def _show(report: Report) -> None:
    first, second = report["devices"]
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
        say(f"In the whole model, output {position} differs by {output['difference']:.3g} at most.")
    if parting := report["first_difference"]:
        label = operation_label(parting["type"], parting["operation"])
        say(f"{first} and {second} first differ at {label}, which writes {parting['name']!r}.")
    elif compared:
        say(f"{first} and {second} agree on {counted(len(compared), 'tensor')}.")
    else:
        say(f"{second} declines every operation; `nnapi inspect` says why.")
