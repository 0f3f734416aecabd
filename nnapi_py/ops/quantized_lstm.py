"""Long short-term memory in integers: 8-bit activations and weights, and a 16-bit cell."""

import math
from functools import partial
from typing import ClassVar

import numpy as np

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.fixed_point import WORD16, WORD32, Multiplier, Word, quantize_multiplier
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import (
    INT32,
    INT64,
    QUANT8,
    QUANT8_SIGNED,
    QUANT8_SYMM,
    QUANT16_SYMM,
    typings,
)
from nnapi_py.declare.recurrence import Recurrence
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import INPUT, OUTPUT, B, Form, flag, real, scalar, tensor
from nnapi_py.ops import lstm
from nnapi_py.ops.fixed_point import centered, looked_up, rescaled, saturated, shifted, times
from nnapi_py.ops.lstm import (
    BIAS,
    GATES,
    INPUT_WEIGHTS,
    LAYER_NORM,
    PEEPHOLE,
    RECURRENT_WEIGHTS,
    STATES,
    LstmCell,
    clipped,
    roles,
)
from nnapi_py.ops.recurrent import Layer, OverSequence, Recurrent, prefixed, stored_as

# The step of a gate's 16-bit input, which then spans -8 to 8.
GATE_SCALE = 2.0**-12
_GATE_BITS = 3  # before the point, in that input. A gate's result has none.
_NORM_BITS = 10  # after the point, in a normalised sum
_WORD8 = Word(7)
_NARROW, _WIDE = OperandType(INT32, None), OperandType(INT64, None)


def cell_integer_bits(cell_state: OperandType, allowed: range = range(7)) -> int:
    """How many of the cell's 15 bits stand before the point."""
    exponent = math.log2(cell_state.scale) if cell_state.scale > 0 else 0
    bits = round(exponent) + 15
    powers = " to ".join(dict.fromkeys(f"2**{end - 15}" for end in (allowed[0], allowed[-1])))
    require(
        bits in allowed and abs(exponent - round(exponent)) < 1e-3,
        f"the cell state is {cell_state}; expected a scale that is a power of two, {powers}",
    )
    return bits


def _ratio(a: float, b: float, step: float) -> float:
    """Return the factor from steps of `a * b` to steps of `step`, in float32 as on Android."""
    return float(np.float32(a) * np.float32(b) / np.float32(step))


def _steps(clip: float, scale: float, word: Word) -> int:
    return int(np.minimum(np.float32(clip) / np.float32(scale), word.one)) if clip > 0 else 0


def _product(b: Builder, x: Symbol, weights: Symbol) -> Symbol:
    return b.batch_matmul(x, weights, transpose_b=True)


def _gate_result(b: Builder, gate: str, total: Symbol) -> Symbol:
    return looked_up(b, "tanh" if gate == "cell" else "logistic", total, _GATE_BITS)


def _layer_norm(b: Builder, x: Symbol, weights: Symbol, bias: Symbol, least: int) -> Symbol:
    """Return the normalised sums in the steps of a gate. `least` replaces a variance of 0."""
    units, one, wide = x.type.dims[1], 2**_NORM_BITS, b.cast(x, out=_WIDE)
    total = b.mul(b.reduce_sum(wide, axes=(1,), keep_dims=True), one)
    mean = b.mul(b.sign(total), b.floor_div(b.abs(total), units))
    squares = b.reduce_sum(b.mul(wide, wide), axes=(1,), keep_dims=True)
    variance = b.floor_div(b.sub(b.mul(squares, one**2 // units), b.mul(mean, mean)), one**2)
    variance = b.cast(b.select(b.less(variance, 1), least, variance), out=_NARROW)
    normalized = b.rsqrt_rescale(b.sub(b.mul(x, one), b.cast(mean, out=_NARROW)), variance)

    weighted = b.mul(b.cast(normalized, out=_WIDE), b.cast(centered(b, weights), out=_WIDE))
    weighted = b.add(weighted, b.cast(bias, out=_WIDE))
    rounded = b.mul(b.sign(weighted), b.floor_div(b.add(b.abs(weighted), one // 2), one))
    mantissa, shift = quantize_multiplier(weights.type.scale)
    into_gate = Multiplier(mantissa, shift + WORD16.bits - _GATE_BITS)
    narrow = b.cast(saturated(b, rounded, WORD32), out=_NARROW)
    return saturated(b, rescaled(b, narrow, into_gate))


_INTEGER_INPUTS = (
    INPUT,
    *lstm.WEIGHTS,
    *STATES,
    *lstm.LAYER_NORMS,
    *lstm.CLIPS,
    *(real(f"{gate}_gate_scale") for gate in GATES),
    scalar("hidden_zero_point"),
    real("hidden_scale"),
)


class IntegerLstmCell(LstmCell):
    """A gate's scale is that of its sum before layer normalisation.

    The hidden scale and zero point are those of the result before projection.
    """

    input_gate_scale: float = GATE_SCALE
    forget_gate_scale: float = GATE_SCALE
    cell_gate_scale: float = GATE_SCALE
    output_gate_scale: float = GATE_SCALE
    hidden_zero_point: int = 0
    hidden_scale: float = 2.0**-7

    types = typings(QUANT8_SIGNED, W=QUANT8_SYMM, C=QUANT16_SYMM)
    # Android's CPU departs from TFLite in the ways that QUANTIZED_LSTM lists.
    as_android: ClassVar[bool] = False

    def gate_scale(self, gate: str, layer: Layer[object]) -> float:
        """The step in which this gate's products are summed."""
        return float(getattr(self, f"{gate}_gate_scale"))

    def measure(self, layer: Layer[OperandType], direction: str = "") -> Sizes:
        sizes = super().measure(layer)
        cell_integer_bits(layer["cell state"])
        scales = {f"{gate} gate": self.gate_scale(gate, layer) for gate in self.gates(layer)}
        for role, scale in {**scales, "hidden": self.hidden_scale}.items():
            require(0 < scale < math.inf, f"the {role} scale is {scale}; expected more than 0")
        return sizes

    def recurrence(self, b: Builder, layer: Layer[Symbol]) -> Recurrence:
        """Each term of a gate's sum is rounded and saturated apart."""
        x, state, cell_state = layer["input"], layer["output state"].type, layer["cell state"].type
        integers = {role: centered(b, x) for role, x in layer.items() if role.endswith("weights")}
        is_normalized, cell_bits = (
            LAYER_NORM.format("output") in layer,
            cell_integer_bits(cell_state),
        )

        def into_gates(sums: Symbol, pattern: str, scale: float) -> Symbol:
            factors = [self._factor(layer, pattern, gate, scale) for gate in self.gates(layer)]
            return rescaled(b, sums, np.repeat(factors, sums.type.dims[-1] // len(factors)))

        sums = _product(b, centered(b, x), self.joined(b, integers, INPUT_WEIGHTS))
        if not (is_normalized or self.as_android):
            sums = b.add(sums, self.joined(b, layer, BIAS))
        drive = saturated(b, into_gates(sums, INPUT_WEIGHTS, x.type.scale))
        recurrent_weights = self.joined(b, integers, RECURRENT_WEIGHTS)
        states = [b.cast(x, out=_NARROW) for x in self.states(b, layer)]
        peepholes = {
            gate: self._as_applied(b, weights, *states[0].type.dims)
            for gate in GATES
            if (weights := integers.get(PEEPHOLE.format(gate)))
        }

        def step(drive: Symbol, output: Symbol, cell: Symbol) -> list[Symbol]:
            recurrent = _product(b, b.sub(output, state.zero_point), recurrent_weights)
            total = b.add(drive, into_gates(recurrent, RECURRENT_WEIGHTS, state.scale))
            sums = self.by_gate(b, layer, saturated(b, total))

            def gate(name: str, cell: Symbol) -> Symbol:
                total = sums[name]
                if peephole := peepholes.get(name):
                    factor = self._factor(layer, PEEPHOLE, name, cell_state.scale)
                    total = saturated(b, b.add(total, rescaled(b, b.mul(cell, peephole), factor)))
                if weights := layer.get(LAYER_NORM.format(name)):
                    least = 1 if self.as_android else int(10000 * weights.type.scale)
                    total = _layer_norm(b, total, weights, layer[BIAS.format(name)], least)
                return _gate_result(b, name, total)

            forget = gate("forget", cell)
            admit = gate("input", cell) if "input" in sums else b.sub(WORD16.one, forget)
            kept = shifted(b, b.mul(forget, cell), WORD16.bits)
            added = shifted(b, b.mul(admit, gate("cell", cell)), WORD16.bits + cell_bits)
            cell = saturated(b, b.add(kept, added))
            cell = clipped(b, cell, _steps(self.cell_clip, cell_state.scale, WORD16))
            hidden = b.mul(gate("output", cell), looked_up(b, "tanh", cell, cell_bits))
            return [self._output(b, layer, hidden, integers.get("projection weights")), cell]

        return Recurrence(drive, states, step)

    def _as_applied(self, b: Builder, peephole: Symbol, batch: int, width: int) -> Symbol:
        """Return each cell's peephole weight, where the output has this width.

        Android and LiteRT both take that width for the number of cells. So after a projection, the
        first weights repeat over the first cells of all the rows that are computed together.
        """
        if width >= (units := peephole.type.size):
            return peephole
        rows = 1 if isinstance(self, OverSequence) and not self.time_major else batch
        places = np.arange(rows * units).reshape(rows, units)
        repeated = b.gather(peephole, b.constant(places % width))
        return b.mul(repeated, b.constant(places < rows * width))

    def _factor(self, layer: Layer[Symbol], pattern: str, gate: str, scale: float) -> float:
        """Return the factor from a product of these weights and steps of `scale` to the gate's."""
        return _ratio(layer[pattern.format(gate)].type.scale, scale, self.gate_scale(gate, layer))

    def _output(
        self, b: Builder, layer: Layer[Symbol], hidden: Symbol, projection: Symbol | None
    ) -> Symbol:
        """Return the output, from the gated tanh of the cell with 30 bits after the point."""
        zero_point = -self.hidden_zero_point if self.as_android else self.hidden_zero_point
        hidden = rescaled(b, hidden, _ratio(2**-15, 2**-15, self.hidden_scale))
        hidden = saturated(b, b.add(hidden, zero_point), _WORD8)
        if projection is None:
            return hidden
        scale, output = layer["projection weights"].type.scale, layer["output state"].type
        sums = _product(b, b.sub(hidden, zero_point), projection)
        if bias := layer.get("projection bias"):
            sums = b.add(sums, bias)
        steps = rescaled(b, sums, _ratio(scale, self.hidden_scale, output.scale))
        clip = _steps(self.projection_clip, scale if self.as_android else output.scale, _WORD8)
        return clipped(b, saturated(b, b.add(steps, output.zero_point), _WORD8), clip)


class QuantizedLstm(IntegerLstmCell, code=OperationCode.QUANTIZED_LSTM, level=4):
    """One step of an LSTM in integers.

    As on Android's CPU, the gates' biases count only with layer normalisation, the hidden zero
    point is subtracted, and the projection's clip is in steps of the projection weights. Unlike
    there, the first two peepholes see the cell state, not what its output buffer happens to hold.
    """

    forms = (Form(_INTEGER_INPUTS, (*prefixed(STATES, "new "), OUTPUT)),)
    states_may_be_flat = False
    as_android = True

    def infer(self, *tensors: OperandType | None) -> list[Shape]:
        layer = self.by_role(tensors)
        self.measure(layer)
        return [layer["output state"].dims, layer["cell state"].dims, layer["output state"].dims]

    @decomposition(exact=always)
    def as_products(self, b: Builder, *tensors: Symbol, out: list[OperandType]) -> list[Symbol]:
        output, cell = self.recurrence(b, self.by_role(tensors)).once()
        return stored_as(b, [output, cell, output], out)


class IntegerSequenceLstm(IntegerLstmCell, OverSequence, name="INTEGER_SEQUENCE_LSTM"):
    """TFLite's UNIDIRECTIONAL_SEQUENCE_LSTM in integers, which also gives its final states.

    The gates' scales are those of its intermediate tensors 0 to 3, and count only with layer
    normalisation. The hidden scale and zero point are those of intermediate tensor 4.
    """

    forms = (Form((*_INTEGER_INPUTS, flag("time_major")), (OUTPUT, *prefixed(STATES, "final "))),)
    types = (*IntegerLstmCell.types, *typings(QUANT8_SIGNED, C=QUANT16_SYMM))
    method = None

    def gate_scale(self, gate: str, layer: Layer[object]) -> float:
        is_normalized = "output layer norm weights" in layer
        return super().gate_scale(gate, layer) if is_normalized else GATE_SCALE


def _same_as_states(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    for position, (state, output) in enumerate(zip(inputs[-2:], outputs, strict=True)):
        if output.quantization != state.quantization:
            return f"output {position} is {output}; expected the quantisation of its state {state}"
    return None


_MATRICES = roles(lstm.INPUT_WEIGHTS) + roles(lstm.RECURRENT_WEIGHTS)
_INPUTS_16BIT = (
    INPUT,
    *map(tensor, _MATRICES),
    *(tensor(role, B) for role in roles(lstm.BIAS)),
    *STATES[::-1],
)


class Quantized16BitLstm(Recurrent, code=OperationCode.QUANTIZED_16BIT_LSTM, level=3):
    """One step of a plain LSTM whose activations span -1 to 1 and whose cell spans -16 to 16.

    As on Android, the input followed by the output state is multiplied by the recurrent weights
    followed by the input weights, although their names suggest the other order.
    """

    forms = (Form(_INPUTS_16BIT, (*prefixed(STATES[1:], "new "), OUTPUT)),)
    types = typings(QUANT8, C=QUANT16_SYMM)
    android_checks = (_same_as_states,)
    dimensions = {  # noqa: RUF012
        role: tuple("units" if axis == "output size" else axis for axis in axes)
        for role, axes in LstmCell.dimensions.items()
    }
    states_may_be_flat = False

    def infer(self, *tensors: OperandType) -> list[Shape]:
        layer = self.by_role(tensors)
        self.measure(layer)
        weights = layer[_MATRICES[0]]
        quantizations = {
            **dict.fromkeys(("input", "output state"), (1 / 128, 128)),
            **dict.fromkeys(_MATRICES, (weights.scale, weights.zero_point)),
            **dict.fromkeys(roles(lstm.BIAS), (weights.scale / 128, 0)),
        }
        for role, (scale, zero_point) in quantizations.items():
            require(
                (layer[role].scale, layer[role].zero_point) == (scale, zero_point),
                f"the {role} tensor is {layer[role]}; expected scale {scale:.7g} and zero point"
                f" {zero_point}",
            )
        cell_integer_bits(layer["cell state"], range(4, 5))
        return [layer["cell state"].dims, layer["output state"].dims]

    @decomposition(exact=always)
    def as_products(self, b: Builder, *tensors: Symbol, out: list[OperandType]) -> list[Symbol]:
        layer = self.by_role(tensors)
        output, cell = layer["output state"], layer["cell state"]
        cell_bits = cell_integer_bits(cell.type)
        recurrent, direct, bias = (
            b.concatenation(*(layer[role] for role in roles(pattern)))
            for pattern in (RECURRENT_WEIGHTS, INPUT_WEIGHTS, BIAS)
        )
        x = centered(b, b.concatenation(layer["input"], output, axis=1))
        sums = b.add(_product(b, x, centered(b, b.concatenation(recurrent, direct, axis=1))), bias)
        factor = _ratio(layer[BIAS.format("input")].type.scale, 1, GATE_SCALE)
        totals = b.split(saturated(b, rescaled(b, sums, factor)), axis=1, count=len(GATES))
        admit, forget, new, show = map(partial(_gate_result, b), GATES, totals)

        kept = times(b, forget, b.cast(cell, out=_NARROW))
        cell = saturated(b, b.add(kept, shifted(b, times(b, admit, new), cell_bits)))
        squashed = _gate_result(b, "cell", saturated(b, b.mul(cell, 2 ** (cell_bits - _GATE_BITS))))
        hidden = saturated(b, shifted(b, times(b, show, squashed), 8), _WORD8)
        return stored_as(b, [cell, b.add(hidden, output.type.zero_point)], out)
