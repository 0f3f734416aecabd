"""Long short-term memory in integers: 8-bit activations and weights, and a 16-bit cell."""

import math

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.dtypes import QUANT8, QUANT8_SIGNED, QUANT8_SYMM, QUANT16_SYMM, typings
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import INPUT, OUTPUT, B, Form, flag, real, scalar, tensor
from nnapi_py.ops import lstm
from nnapi_py.ops.lstm import GATES, STATES, LstmCell, roles
from nnapi_py.ops.recurrent import Layer, OverSequence, Recurrent, prefixed

# The step of a gate's 16-bit input, which then spans -8 to 8.
GATE_SCALE = 2.0**-12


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


class QuantizedLstm(IntegerLstmCell, code=OperationCode.QUANTIZED_LSTM, level=4):
    """One step of an LSTM in integers.

    As on Android's CPU, the gates' biases count only with layer normalisation, the hidden zero
    point is subtracted, and the projection's clip is in steps of the projection weights. Unlike
    there, the first two peepholes see the cell state, not what its output buffer happens to hold.
    """

    forms = (Form(_INTEGER_INPUTS, (*prefixed(STATES, "new "), OUTPUT)),)
    states_may_be_flat = False

    def infer(self, *tensors: OperandType | None) -> list[Shape]:
        layer = self.by_role(tensors)
        self.measure(layer)
        return [layer["output state"].dims, layer["cell state"].dims, layer["output state"].dims]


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
