"""The type annotations of the arguments of `nn.Model`'s methods."""

from collections.abc import Sequence
from typing import Literal, NotRequired, Required, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from nnapi_py.api.tensor import Tensor

# An array, a list or a number becomes a constant of the type that the operation wants there.
TensorLike: TypeAlias = Tensor | ArrayLike
# A list of integers, or a tensor if they are known only at the run.
Integers: TypeAlias = Sequence[int] | Tensor
Axes: TypeAlias = int | Integers
# (height, width), or one number for both.
Pair: TypeAlias = int | tuple[int, int]
# A rule, or the pixels to add: on every side, (rows, columns) or ((top, bottom), (left, right)).
Padding: TypeAlias = Literal["same", "valid"] | Pair | tuple[tuple[int, int], tuple[int, int]]
# The (scale, zero point) of a quantised result. "same" is the input's, and None is for floats.
Quantization: TypeAlias = tuple[float, int] | Literal["same"] | None
# For each axis, how many elements come before and after it.
Paddings: TypeAlias = Sequence[tuple[int, int]] | Tensor


class RnnLayer(TypedDict):
    """The tensors of a fully connected recurrent layer."""

    weights: TensorLike  # [units, input size]
    recurrent_weights: TensorLike  # [units, units]
    bias: TensorLike  # [units]
    hidden_state: TensorLike  # [batch, units]
    auxiliary_weights: NotRequired[TensorLike]  # in a bidirectional layer


class LstmLayer(TypedDict, total=False):
    """The tensors of an LSTM. Without an input gate, one minus the forget gate stands for it."""

    # [units, input size]
    input_to_input_weights: TensorLike
    input_to_forget_weights: Required[TensorLike]
    input_to_cell_weights: Required[TensorLike]
    input_to_output_weights: Required[TensorLike]
    # [units, output size]
    recurrent_to_input_weights: TensorLike
    recurrent_to_forget_weights: Required[TensorLike]
    recurrent_to_cell_weights: Required[TensorLike]
    recurrent_to_output_weights: Required[TensorLike]
    # [units]
    input_gate_bias: TensorLike
    forget_gate_bias: Required[TensorLike]
    cell_gate_bias: Required[TensorLike]
    output_gate_bias: Required[TensorLike]
    cell_to_input_weights: TensorLike
    cell_to_forget_weights: TensorLike
    cell_to_output_weights: TensorLike
    input_layer_norm_weights: TensorLike
    forget_layer_norm_weights: TensorLike
    cell_layer_norm_weights: TensorLike
    output_layer_norm_weights: TensorLike
    # [units, auxiliary input size], in a bidirectional layer
    auxiliary_input_to_input_weights: TensorLike
    auxiliary_input_to_forget_weights: TensorLike
    auxiliary_input_to_cell_weights: TensorLike
    auxiliary_input_to_output_weights: TensorLike

    projection_weights: TensorLike  # [output size, units]
    projection_bias: TensorLike  # [output size]
    output_state: Required[TensorLike]  # [batch, output size]
    cell_state: Required[TensorLike]  # [batch, units]
