"""Recurrent layers. They have up to 56 tensors, so a dictionary gives those of a layer by role."""

from __future__ import annotations

from typing import Literal, NotRequired, Required, TypeAlias, TypedDict

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import Operand
from nnapi_py.api.tensor import Tensor

CellActivation: TypeAlias = Literal["none", "relu", "relu1", "relu6", "tanh", "sigmoid"]


class RnnLayer(TypedDict):
    """The tensors of a fully connected recurrent layer."""

    weights: Operand  # [units, input size]
    recurrent_weights: Operand  # [units, units]
    bias: Operand  # [units]
    hidden_state: Operand  # [batch, units]
    auxiliary_weights: NotRequired[Operand]  # in a bidirectional layer


class LstmLayer(TypedDict, total=False):
    """The tensors of an LSTM. Without an input gate, one minus the forget gate stands for it."""

    # [units, input size]
    input_to_input_weights: Operand
    input_to_forget_weights: Required[Operand]
    input_to_cell_weights: Required[Operand]
    input_to_output_weights: Required[Operand]
    # [units, output size]
    recurrent_to_input_weights: Operand
    recurrent_to_forget_weights: Required[Operand]
    recurrent_to_cell_weights: Required[Operand]
    recurrent_to_output_weights: Required[Operand]
    # [units]
    input_gate_bias: Operand
    forget_gate_bias: Required[Operand]
    cell_gate_bias: Required[Operand]
    output_gate_bias: Required[Operand]
    cell_to_input_weights: Operand
    cell_to_forget_weights: Operand
    cell_to_output_weights: Operand
    input_layer_norm_weights: Operand
    forget_layer_norm_weights: Operand
    cell_layer_norm_weights: Operand
    output_layer_norm_weights: Operand
    # [units, auxiliary input size], in a bidirectional layer
    auxiliary_input_to_input_weights: Operand
    auxiliary_input_to_forget_weights: Operand
    auxiliary_input_to_cell_weights: Operand
    auxiliary_input_to_output_weights: Operand

    projection_weights: Operand  # [output size, units]
    projection_bias: Operand  # [output size]
    output_state: Required[Operand]  # [batch, output size]
    cell_state: Required[Operand]  # [batch, units]


class Recurrent(Builder):
    """A sequence is [batch, time, size], or [time, batch, size] if `time_major`.

    `final_states` adds each layer's last states to the results. A clip of 0 clips nothing.
    """

    @operation
    def rnn(
        self, x: Operand, layer: RnnLayer, *, activation: CellActivation = "tanh"
    ) -> list[Tensor]:
        """One step of a fully connected recurrent layer. Gives the new state and the output."""

    @operation
    def unidirectional_sequence_rnn(
        self,
        x: Operand,
        layer: RnnLayer,
        *,
        activation: CellActivation = "tanh",
        time_major: bool = False,
        final_states: bool = False,
    ) -> list[Tensor]:
        """A fully connected recurrent layer over a sequence. The first result is its output."""

    @operation
    def bidirectional_sequence_rnn(
        self,
        x: Operand,
        forward: RnnLayer,
        backward: RnnLayer,
        auxiliary_input: Operand | None = None,
        *,
        activation: CellActivation = "tanh",
        time_major: bool = False,
        merge_outputs: bool = False,
        final_states: bool = False,
    ) -> list[Tensor]:
        """A recurrent layer in each direction. Gives their outputs, apart or side by side."""

    @operation
    def svdf(
        self,
        x: Operand,
        feature_weights: Operand,
        time_weights: Operand,
        bias: Operand | None,
        state: Operand,
        *,
        rank: int = 1,
        activation: CellActivation = "none",
    ) -> list[Tensor]:
        """Filter the features, then each one's recent past. Gives the new state and the output."""

    @operation
    def lstm(
        self,
        x: Operand,
        layer: LstmLayer,
        *,
        activation: CellActivation = "tanh",
        cell_clip: float = 0.0,
        projection_clip: float = 0.0,
    ) -> list[Tensor]:
        """One step of an LSTM. Gives scratch memory, the output and cell states, and the output."""

    @operation
    def unidirectional_sequence_lstm(
        self,
        x: Operand,
        layer: LstmLayer,
        *,
        activation: CellActivation = "tanh",
        cell_clip: float = 0.0,
        projection_clip: float = 0.0,
        time_major: bool = False,
        final_states: bool = False,
    ) -> list[Tensor]:
        """An LSTM over a sequence. The first result is its output."""

    @operation
    def bidirectional_sequence_lstm(
        self,
        x: Operand,
        forward: LstmLayer,
        backward: LstmLayer,
        auxiliary_input: Operand | None = None,
        *,
        activation: CellActivation = "tanh",
        cell_clip: float = 0.0,
        projection_clip: float = 0.0,
        time_major: bool = False,
        merge_outputs: bool = False,
        final_states: bool = False,
    ) -> list[Tensor]:
        """An LSTM in each direction. Gives their outputs, apart or side by side."""

    @operation
    def quantized_lstm(
        self,
        x: Operand,
        layer: LstmLayer,
        *,
        cell_clip: float = 0.0,
        projection_clip: float = 0.0,
        input_gate_scale: float = 2.0**-12,
        forget_gate_scale: float = 2.0**-12,
        cell_gate_scale: float = 2.0**-12,
        output_gate_scale: float = 2.0**-12,
        hidden_scale: float = 2.0**-7,
        hidden_zero_point: int = 0,
    ) -> list[Tensor]:
        """One step of an int8 LSTM with "int8 symmetric" weights and an int16 cell.

        Gives the output state, the cell state and the output.
        """

    @operation
    def quantized_16bit_lstm(self, x: Operand, layer: LstmLayer) -> list[Tensor]:
        """One step of a uint8 LSTM with an int16 cell. Gives the cell state and the output.

        As on Android, [x, output state] is multiplied by [recurrent weights, input weights].
        """
