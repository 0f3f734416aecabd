"""Long short-term memory in integers, with the roundings of Android and TFLite.

Of its 15 bits, a gate's sum has 3 before the point, and the gate's result has none.
"""

from collections.abc import Callable

import numpy as np

from nnapi_py.core import fixed_point
from nnapi_py.core.fixed_functions import logistic, tanh
from nnapi_py.core.fixed_point import WORD16, Word, rounding_shift
from nnapi_py.core.types import Array
from nnapi_py.kernels.base import TypedArray, kernel
from nnapi_py.kernels.lstm import GateSums, clipped, gated_cell
from nnapi_py.kernels.recurrent import Cell, States, over_sequence
from nnapi_py.kernels.rescaling import centered, rescaled
from nnapi_py.ops.lstm import BIAS, INPUT_WEIGHTS, LAYER_NORM, PEEPHOLE, RECURRENT_WEIGHTS
from nnapi_py.ops.quantized_lstm import (
    GATE_SCALE,
    IntegerLstmCell,
    IntegerSequenceLstm,
    Quantized16BitLstm,
    QuantizedLstm,
    cell_integer_bits,
)
from nnapi_py.ops.recurrent import Layer

_WORD8 = Word(7)
_GATE_BITS = 3
_NORM_BITS = 10  # after the point, in a normalised sum


def _sigmoid(x: Array) -> Array:
    return logistic(x, _GATE_BITS, WORD16)


def _tanh(x: Array, integer_bits: int = _GATE_BITS) -> Array:
    return tanh(x, integer_bits, WORD16)


def _product(x: Array, zero_point: int, weights: TypedArray) -> Array:
    """(x - zero_point) @ weights.T, which float64 holds exactly."""
    sums: Array = (x.astype(np.float64) - zero_point) @ centered(weights).T
    return sums.astype(np.int64)


def _ratio(a: float, b: float, step: float) -> float:
    """The factor from steps of `a * b` to steps of `step`. Android works it out in float32."""
    return float(np.float32(a) * np.float32(b) / np.float32(step))


def _steps(clip: float, scale: float, word: Word) -> int:
    return int(np.minimum(np.float32(clip) / np.float32(scale), word.one)) if clip > 0 else 0


def _layer_norm(x: Array, weights: TypedArray, bias: Array, least_variance: int) -> Array:
    units, square_bits = x.shape[-1], 2 * _NORM_BITS
    total = x.sum(-1, keepdims=True) << _NORM_BITS
    mean = np.sign(total) * (np.abs(total) // units)
    mean_square = np.square(x).sum(-1, keepdims=True) * (2**square_bits // units)
    variance = (mean_square - mean * mean) >> square_bits
    inverse = fixed_point.inverse_square_root(np.where(variance < 1, least_variance, variance))
    normalized = fixed_point.multiply_by_quantized_multiplier((x << _NORM_BITS) - mean, inverse)
    scaled = rounding_shift(normalized * weights.data + bias, _NORM_BITS)
    mantissa, shift = fixed_point.quantize_multiplier(weights.type.scale)
    into_gate = fixed_point.Multiplier(mantissa, shift + WORD16.bits - _GATE_BITS)
    return WORD16.saturate(fixed_point.multiply_by_quantized_multiplier(scaled, into_gate))


class _IntegerGate:
    """Each term of its sum is rounded and saturated apart."""

    def __init__(self, name: str, op: IntegerLstmCell, layer: Layer[TypedArray]) -> None:
        x, weights = layer["input"], layer[INPUT_WEIGHTS.format(name)]
        self.output = layer["output state"].type
        self.recurrent_weights = layer[RECURRENT_WEIGHTS.format(name)]
        self.bias = layer[BIAS.format(name)].data
        self.peephole = layer.get(PEEPHOLE.format(name))
        self.norm_weights = layer.get(LAYER_NORM.format(name))

        step = op.gate_scale(name, layer)
        self.from_output = _ratio(self.recurrent_weights.type.scale, self.output.scale, step)
        if self.peephole:
            cell_scale = layer["cell state"].type.scale
            self.from_cell = _ratio(self.peephole.type.scale, cell_scale, step)
        sums = _product(x.data, x.type.zero_point, weights)
        if self.norm_weights:
            guard = int(10000 * self.norm_weights.type.scale)
            self.least_variance = 1 if isinstance(op, QuantizedLstm) else guard
        elif not isinstance(op, QuantizedLstm):
            sums += self.bias
        self.drive = WORD16.saturate(rescaled(sums, _ratio(weights.type.scale, x.type.scale, step)))

    def __call__(self, drive: Array, output: Array, cell: Array) -> Array:
        recurrent = _product(output, self.output.zero_point, self.recurrent_weights)
        total = WORD16.saturate(drive + rescaled(recurrent, self.from_output))
        if self.peephole:
            total = WORD16.saturate(total + rescaled(self.peephole.data * cell, self.from_cell))
        if self.norm_weights:
            total = _layer_norm(total, self.norm_weights, self.bias, self.least_variance)
        return total


def _output_stage(op: IntegerLstmCell, layer: Layer[TypedArray]) -> Callable[[Array], Array]:
    """From the output gate times tanh of the cell, with 30 bits after the point, to the output."""
    is_android = isinstance(op, QuantizedLstm)
    zero_point = -op.hidden_zero_point if is_android else op.hidden_zero_point
    into_hidden = _ratio(2**-15, 2**-15, op.hidden_scale)

    def hidden(product: Array) -> Array:
        return _WORD8.saturate(rescaled(product, into_hidden) + zero_point)

    if (weights := layer.get("projection weights")) is None:
        return hidden
    output = layer["output state"].type
    bias = layer["projection bias"].data if "projection bias" in layer else 0
    into_output = _ratio(weights.type.scale, op.hidden_scale, output.scale)
    clip = _steps(op.projection_clip, weights.type.scale if is_android else output.scale, _WORD8)

    def projected(product: Array) -> Array:
        steps = rescaled(_product(hidden(product), zero_point, weights) + bias, into_output)
        return clipped(_WORD8.saturate(steps + output.zero_point), clip)

    return projected


def _integer_cell(op: IntegerLstmCell, layer: Layer[TypedArray]) -> Cell:
    gates = {name: _IntegerGate(name, op, layer) for name in op.gates(layer)}
    cell_bits = cell_integer_bits(layer["cell state"].type)
    cell_clip = _steps(op.cell_clip, layer["cell state"].type.scale, WORD16)
    output_stage = _output_stage(op, layer)

    def update(gate: GateSums, cell: Array) -> States:
        forget = _sigmoid(gate("forget", cell))
        admit = _sigmoid(gate("input", cell)) if "input" in gates else WORD16.one - forget
        kept = rounding_shift(forget * cell, WORD16.bits)
        added = rounding_shift(admit * _tanh(gate("cell", cell)), WORD16.bits + cell_bits)
        cell = clipped(WORD16.saturate(kept + added), cell_clip)
        return output_stage(_sigmoid(gate("output", cell)) * _tanh(cell, cell_bits)), cell

    units, output_size = gates["output"].recurrent_weights.type.dims
    output = layer["output state"].data.reshape(-1, output_size)
    cell = layer["cell state"].data.reshape(-1, units).astype(np.int64)
    return gated_cell(gates, (output, cell), update)


@kernel(QuantizedLstm)
def quantized_lstm(
    op: QuantizedLstm, *tensors: TypedArray | None, out: list[TypedArray]
) -> list[Array]:
    output, cell = _integer_cell(op, op.by_role(tensors)).once()
    return [output, cell, output]


@kernel(IntegerSequenceLstm)
def integer_sequence_lstm(
    op: IntegerSequenceLstm, *tensors: TypedArray | None, out: list[TypedArray]
) -> list[Array]:
    return over_sequence(_integer_cell, op, tensors)


@kernel(Quantized16BitLstm)
def quantized_16bit_lstm(
    op: Quantized16BitLstm, *tensors: TypedArray, out: list[TypedArray]
) -> list[Array]:
    layer = op.by_role(tensors)
    x, output, cell = layer["input"], layer["output state"], layer["cell state"]
    cell_bits = cell_integer_bits(cell.type)
    head, tail = np.hsplit(np.hstack([x.data, output.data]), output.type.dims[1:])

    def gate(name: str) -> Array:
        bias = layer[BIAS.format(name)]
        sums = _product(head, x.type.zero_point, layer[RECURRENT_WEIGHTS.format(name)])
        sums += _product(tail, x.type.zero_point, layer[INPUT_WEIGHTS.format(name)])
        return WORD16.saturate(rescaled(sums + bias.data, _ratio(bias.type.scale, 1, GATE_SCALE)))

    kept = WORD16.times(_sigmoid(gate("forget")), cell.data)
    added = rounding_shift(WORD16.times(_sigmoid(gate("input")), _tanh(gate("cell"))), cell_bits)
    new_cell = WORD16.saturate(kept + added)
    squashed = _tanh(WORD16.saturate(new_cell << cell_bits - _GATE_BITS))
    hidden = rounding_shift(WORD16.times(_sigmoid(gate("output")), squashed), 8)
    return [new_cell, _WORD8.saturate(hidden) + output.type.zero_point]
