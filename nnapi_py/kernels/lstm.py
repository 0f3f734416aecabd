"""Long short-term memory in floating point."""

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.activation import sigmoid
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.recurrent import ACTIVATIONS, Cell, States, as_reals, over_sequence
from nnapi_py.ops import lstm
from nnapi_py.ops.lstm import (
    LAYER_NORM_EPSILON,
)
from nnapi_py.ops.recurrent import Layer, OverSequence


def _clipped(x: Array, limit: float) -> Array:
    """`x` held within `limit` of zero. A limit of 0 is none."""
    return x.clip(-limit, limit) if limit > 0 else x


class _FloatGate:
    def __init__(self, name: str, layer: Layer[Array]) -> None:
        self.drive = layer["input"] @ layer[lstm.INPUT_WEIGHTS.format(name)].T
        if "auxiliary input" in layer:
            self.drive += layer["auxiliary input"] @ layer[lstm.AUXILIARY_WEIGHTS.format(name)].T
        self.recurrent_weights = layer[lstm.RECURRENT_WEIGHTS.format(name)]
        self.bias = layer[lstm.BIAS.format(name)]
        self.peephole = layer.get(lstm.PEEPHOLE.format(name))
        self.norm_weights = layer.get(lstm.LAYER_NORM.format(name))

    def __call__(self, drive: Array, output: Array, cell: Array) -> Array:
        total: Array = drive + output @ self.recurrent_weights.T
        if self.peephole is not None:
            total += self.peephole * cell
        if self.norm_weights is not None:
            total -= total.mean(-1, keepdims=True)
            variance = np.square(total).mean(-1, keepdims=True)
            total *= self.norm_weights / np.sqrt(variance + LAYER_NORM_EPSILON)
        total += self.bias
        return total


def _lstm_cell(op: lstm.FloatLstmCell, tensors: Layer[TypedArray]) -> Cell:
    layer = as_reals(tensors)
    activation = ACTIVATIONS[op.activation]
    gates = {name: _FloatGate(name, layer) for name in op.gates(layer)}

    def step(drive: Array, states: States) -> States:
        output, cell = states
        drives = dict(zip(gates, drive.swapaxes(0, 1), strict=True))

        def gate(name: str, cell: Array) -> Array:
            return gates[name](drives[name], output, cell)

        forget = sigmoid(gate("forget", cell))
        admit = sigmoid(gate("input", cell)) if "input" in gates else 1 - forget
        cell = _clipped(forget * cell + admit * activation(gate("cell", cell)), op.cell_clip)
        hidden = sigmoid(gate("output", cell)) * activation(cell)
        if "projection weights" not in layer:
            return hidden, cell
        projected = hidden @ layer["projection weights"].T + layer.get("projection bias", 0)
        return _clipped(projected, op.projection_clip), cell

    units, output_size = gates["output"].recurrent_weights.shape
    states = layer["output state"].reshape(-1, output_size), layer["cell state"].reshape(-1, units)
    return Cell(np.stack([gate.drive for gate in gates.values()], -2), states, step)


@kernel(lstm.Lstm)
def lstm_step(op: lstm.Lstm, *tensors: TypedArray | None, out: list[TypedArray]) -> list[Array]:
    output, cell = _lstm_cell(op, op.by_role(tensors)).once()
    return [np.zeros_like(out[0].data), output, cell, output]


@kernel(lstm.UnidirectionalSequenceLstm, lstm.BidirectionalSequenceLstm)
def sequence_lstm(
    op: OverSequence, *tensors: TypedArray | None, out: list[TypedArray]
) -> list[Array]:
    return over_sequence(_lstm_cell, op, tensors)
