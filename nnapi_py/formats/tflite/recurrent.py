"""Rules for the recurrent layers.

Their tensors stand in NNAPI's order. But TensorFlow Lite updates a state in place, where NNAPI
gives the new one as an output.
"""

from collections.abc import Sequence
from typing import Any

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.call import REAL, Call, Rule
from nnapi_py.formats.tflite.layers import weights_for
from nnapi_py.formats.tflite.tensors import operand_type
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.lstm import GATES, BidirectionalSequenceLstm, Lstm, UnidirectionalSequenceLstm
from nnapi_py.ops.quantized_lstm import IntegerSequenceLstm
from nnapi_py.ops.recurrent import (
    BidirectionalSequenceRnn,
    CellActivation,
    Rnn,
    Svdf,
    UnidirectionalSequenceRnn,
)

_FIELDS = {
    "cell_clip": "cellClip",
    "projection_clip": "projClip",
    "time_major": "timeMajor",
    "merge_outputs": "mergeOutputs",
    "rank": "rank",
}
_LSTM_STATES = (18, 19)


def _parameters(call: Call, kind: type[Op]) -> dict[str, Any]:
    fields = {name: call.options[option] for name, option in _FIELDS.items() if hasattr(kind, name)}
    if hasattr(kind, "activation"):
        if (code := call.options["fusedActivationFunction"]) not in list(CellActivation):
            raise BadDataError(f"its activation is number {code}; expected tanh, a ReLU or none")
        fields["activation"] = CellActivation(code)
    return fields


def _run(call: Call, op: Op, states: Sequence[int], results: Sequence[Operand | None]) -> None:
    """Each None among the `results` stands for the next state's new value."""
    count = sum(slot.parameter is None for slot in op.forms[-1].inputs)
    x = call.input(0)
    tensors = [(w := call.optional(position)) and weights_for(x, w) for position in range(count)]
    finals = [Operand(call.input(position).type) for position in states]
    unplaced = iter(finals)
    call.add(op, tensors, [result or next(unplaced) for result in results])
    for position, final in zip(states, finals, strict=True):
        index = call.operator.inputs[position]
        if call.scope.tensors[index].is_variable:
            call.scope.assign(index, final)


def _step(kind: type[Op], state: int) -> Rule:
    return lambda call: _run(call, kind(**_parameters(call, kind)), [state], [None, call.output])


def _sequence(kind: type[Op], *states: int) -> Rule:
    def rule(call: Call) -> None:
        op = kind(**_parameters(call, kind))
        outputs = call.outputs[:1] if call.options["mergeOutputs"] else call.outputs
        _run(call, op, states, [*outputs, *[None] * len(states)])

    return rule


def _lstm(call: Call) -> None:
    if call.options["kernelType"] or call.input(0).type.is_quantized:
        raise BadDataError("it is the basic or the integer kind; expected the full one, in float")
    op = Lstm(**_parameters(call, Lstm))
    _run(call, op, _LSTM_STATES, [Operand(REAL), None, None, call.output])


def _sequence_lstm(call: Call) -> None:
    if not call.input(0).type.is_quantized:
        _sequence(UnidirectionalSequenceLstm, *_LSTM_STATES)(call)
        return
    intermediates = [call.scope.tensors[index] for index in call.operator.intermediates]
    if len(intermediates) != len(GATES) + 1:
        raise BadDataError(f"it has {len(intermediates)} intermediate tensors; expected 5")
    *gates, hidden = (operand_type(tensor, None) for tensor in intermediates)
    scales: dict[str, Any] = {
        f"{name}_gate_scale": gate.scale for name, gate in zip(GATES, gates, strict=True)
    }
    op = IntegerSequenceLstm(
        hidden_scale=hidden.scale,
        hidden_zero_point=hidden.zero_point,
        **scales,
        **_parameters(call, IntegerSequenceLstm),
    )
    _run(call, op, _LSTM_STATES, [call.output, None, None])


RULES: dict[str, Rule] = {
    "RNN": _step(Rnn, 4),
    "SVDF": _step(Svdf, 4),
    "LSTM": _lstm,
    "UNIDIRECTIONAL_SEQUENCE_RNN": _sequence(UnidirectionalSequenceRnn, 4),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _sequence_lstm,
    "BIDIRECTIONAL_SEQUENCE_RNN": _sequence(BidirectionalSequenceRnn, 4, 8),
    "BIDIRECTIONAL_SEQUENCE_LSTM": _sequence(BidirectionalSequenceLstm, 35, 36, 37, 38),
}
