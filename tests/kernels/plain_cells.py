"""Recurrent cells as plain loops in float64, and random layers for them. A layer maps roles."""

import math

import numpy as np

from nnapi_py.ops.recurrent import CellActivation
from tests.support import run_op

INPUT_SIZE, UNITS, PROJECTED = 3, 8, 5
FUNCTIONS = {
    CellActivation.NONE: lambda x: x,
    CellActivation.RELU: lambda x: max(x, 0),
    CellActivation.RELU1: lambda x: min(max(x, -1), 1),
    CellActivation.RELU6: lambda x: min(max(x, 0), 6),
    CellActivation.TANH: math.tanh,
    CellActivation.SIGMOID: lambda x: 1 / (1 + math.exp(-x)),
}
sigmoid = FUNCTIONS[CellActivation.SIGMOID]


def run_layer(op, layer, **options):
    """Run `op` on the tensors of `layer`, with the roles that it lacks omitted."""
    roles = [slot.role for slot in op.forms[-1].inputs if slot.parameter is None]
    assert set(layer) <= set(roles)
    return run_op(op, *(layer.get(role) for role in roles), **options)


def random_layer(rng, shapes, dtype=np.float32):
    return {role: rng.uniform(-1, 1, shape).astype(dtype) for role, shape in shapes.items()}


def rnn_shapes(batch, features=""):
    shapes = {
        "weights": (UNITS, INPUT_SIZE),
        "recurrent weights": (UNITS, UNITS),
        "bias": (UNITS,),
        "hidden state": (batch, UNITS),
    }
    return shapes | ({"auxiliary weights": (UNITS, INPUT_SIZE)} if "auxiliary" in features else {})


def lstm_shapes(batch, features=""):
    """`features` names any of: coupled, peephole, norm, projection, auxiliary."""
    width = PROJECTED if "projection" in features else UNITS
    shapes = {"output state": (batch, width), "cell state": (batch, UNITS)}
    for gate in ("input", "forget", "cell", "output")["coupled" in features :]:
        shapes[f"input to {gate} weights"] = (UNITS, INPUT_SIZE)
        shapes[f"recurrent to {gate} weights"] = (UNITS, width)
        shapes[f"{gate} gate bias"] = (UNITS,)
        if "peephole" in features and gate != "cell":
            shapes[f"cell to {gate} weights"] = (UNITS,)
        if "norm" in features:
            shapes[f"{gate} layer norm weights"] = (UNITS,)
        if "auxiliary" in features:
            shapes[f"auxiliary input to {gate} weights"] = (UNITS, INPUT_SIZE)
    if "projection" in features:
        shapes |= {"projection weights": (width, UNITS), "projection bias": (width,)}
    return shapes


def product(matrix, vector):
    return np.array(
        [sum(float(w) * float(v) for w, v in zip(row, vector, strict=True)) for row in matrix]
    )


def apply(function, vector):
    return np.array([function(value) for value in vector])


def rnn_step(op, layer, x, auxiliary, state):
    total = product(layer["weights"], x) + product(layer["recurrent weights"], state)
    if auxiliary is not None:
        total += product(layer["auxiliary weights"], auxiliary)
    return [apply(FUNCTIONS[op.activation], total + layer["bias"])]


def lstm_step(op, layer, x, auxiliary, output, cell):
    def gate(name, function, cell):
        total = product(layer[f"input to {name} weights"], x)
        total += product(layer[f"recurrent to {name} weights"], output)
        if auxiliary is not None:
            total += product(layer[f"auxiliary input to {name} weights"], auxiliary)
        total += layer.get(f"cell to {name} weights", 0) * cell
        if f"{name} layer norm weights" in layer:
            total = (total - total.mean()) / total.std() * layer[f"{name} layer norm weights"]
        return apply(function, total + layer[f"{name} gate bias"])

    activation = FUNCTIONS[op.activation]
    forget = gate("forget", sigmoid, cell)
    admit = gate("input", sigmoid, cell) if "input gate bias" in layer else 1 - forget
    cell = forget * cell + admit * gate("cell", activation, cell)
    if op.cell_clip:
        cell = cell.clip(-op.cell_clip, op.cell_clip)
    output = gate("output", sigmoid, cell) * apply(activation, cell)
    if "projection weights" in layer:
        output = product(layer["projection weights"], output) + layer["projection bias"]
        if op.projection_clip:
            output = output.clip(-op.projection_clip, op.projection_clip)
    return [output, cell]


def unroll(step, op, layer, x, auxiliary=None, backward=False):
    """The outputs [batch, time, size] and the final states, for inputs of that order."""
    initial = [values for role, values in layer.items() if role.endswith("state")]
    outputs, finals = [], []
    for sample, sequence in enumerate(x):
        states, by_time = [values[sample] for values in initial], {}
        for time in sorted(range(len(sequence)), reverse=backward):
            extra = None if auxiliary is None else auxiliary[sample, time]
            states = step(op, layer, sequence[time], extra, *states)
            by_time[time] = states[0]
        outputs.append([by_time[time] for time in sorted(by_time)])
        finals.append(states)
    return [np.array(outputs), *map(np.array, zip(*finals, strict=True))]
