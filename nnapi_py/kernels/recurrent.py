"""Running a recurrent cell over time, and the simple cells: RNN and SVDF."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nnapi_py.core.types import Array
from nnapi_py.kernels.activation import sigmoid
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.ops import recurrent
from nnapi_py.ops.recurrent import CellActivation, Layer, OverSequence, RnnCell

# Each is [batch, size]. The first is also the cell's output.
States: TypeAlias = tuple[Array, ...]

ACTIVATIONS: dict[CellActivation, Callable[[Array], Array]] = {
    CellActivation.NONE: lambda x: x,
    CellActivation.RELU: lambda x: np.maximum(x, 0),
    CellActivation.RELU1: lambda x: x.clip(-1, 1),
    CellActivation.RELU6: lambda x: x.clip(0, 6),
    CellActivation.TANH: np.tanh,
    CellActivation.SIGMOID: sigmoid,
}


class Cell(NamedTuple):
    """A layer, ready to run.

    `drive` is what the inputs add to each step. It needs no state, so it is worked out for all
    steps at once. `step` takes one step's drive and the states, and gives the next states.
    """

    drive: Array
    states: States
    step: Callable[[Array, States], States]

    def once(self) -> States:
        """The states after the only step."""
        return self.step(self.drive, self.states)

    def scan(self, time_major: bool, *, backward: bool = False) -> list[Array]:
        """The output of every step, and then the final states."""
        drive = self.drive if time_major else self.drive.swapaxes(0, 1)
        states = self.states
        outputs = np.empty((len(drive), *states[0].shape), states[0].dtype)
        for time in range(len(drive))[:: -1 if backward else 1]:
            states = self.step(drive[time], states)
            outputs[time] = states[0]
        return [outputs if time_major else outputs.swapaxes(0, 1), *states]


def over_sequence(
    cell: Callable[[Any, Layer[TypedArray]], Cell],
    op: OverSequence,
    tensors: Sequence[TypedArray | None],
) -> list[Array]:
    """The outputs of `op`, which runs one `cell` forward or one in each direction."""
    if not isinstance(op, recurrent.Bidirectional):
        return cell(op, op.by_role(tensors)).scan(op.time_major)
    first, second = (cell(op, layer) for layer in op.layers(tensors))
    forward, *forward_states = first.scan(op.time_major)
    backward, *backward_states = second.scan(op.time_major, backward=True)
    outputs = [np.concatenate([forward, backward], -1)] if op.merge_outputs else [forward, backward]
    return [*outputs, *forward_states, *backward_states]


def as_reals(layer: Layer[TypedArray]) -> Layer[Array]:
    """Each tensor's real numbers, in float64."""
    return {role: tensor.real.astype(np.float64) for role, tensor in layer.items()}


def _rnn_cell(op: RnnCell, tensors: Layer[TypedArray]) -> Cell:
    layer = as_reals(tensors)
    activation = ACTIVATIONS[op.activation]
    drive = layer["input"] @ layer["weights"].T + layer["bias"]
    if "auxiliary input" in layer:
        drive += layer["auxiliary input"] @ layer["auxiliary weights"].T

    def step(drive: Array, states: States) -> States:
        return (activation(drive + states[0] @ layer["recurrent weights"].T),)

    return Cell(drive, (layer["hidden state"].reshape(-1, len(layer["bias"])),), step)


@kernel(recurrent.Rnn)
def rnn(op: recurrent.Rnn, *tensors: TypedArray, out: list[TypedArray]) -> list[Array]:
    (state,) = _rnn_cell(op, op.by_role(tensors)).once()
    return [state, state]


@kernel(recurrent.UnidirectionalSequenceRnn, recurrent.BidirectionalSequenceRnn)
def sequence_rnn(
    op: OverSequence, *tensors: TypedArray | None, out: list[TypedArray]
) -> list[Array]:
    return over_sequence(_rnn_cell, op, tensors)


@kernel(recurrent.Svdf)
def svdf(
    op: recurrent.Svdf,
    x: TypedArray,
    feature_weights: TypedArray,
    time_weights: TypedArray,
    bias: TypedArray | None,
    state: TypedArray,
    out: list[TypedArray],
) -> list[Array]:
    features = x.real.astype(np.float64) @ feature_weights.real.T
    new_state, sums = filter_history(state.data, features, time_weights.real, op.rank)
    return [new_state, ACTIVATIONS[op.activation](sums + (bias.real if bias else 0))]


def filter_history(state: Array, features: Array, weights: Array, rank: int) -> tuple[Array, Array]:
    """SVDF's step in time: the state that remembers `features`, and each unit's weighted sum."""
    history = state.astype(features.dtype).reshape(len(features), *weights.shape)
    history[..., -1] = features
    sums = (history * weights).sum(-1).reshape(len(features), -1, rank).sum(-1)
    history[..., 0] = 0  # the oldest place comes round as the free one
    return np.roll(history, -1, -1), sums
