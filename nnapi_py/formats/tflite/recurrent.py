"""Readers of the recurrent layers.

Their tensors stand in NNAPI's order. But TensorFlow Lite updates a state in place, where NNAPI
gives the new one as an output.
"""

from collections.abc import Sequence
from typing import Any

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.call import REAL, Call
from nnapi_py.formats.tflite.layers import weights_for
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.formats.tflite.tensors import operand_type
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.lstm import GATES
from nnapi_py.ops.quantized_lstm import IntegerSequenceLstm


def _run(call: Call, op: Op, results: Sequence[Operand | None]) -> None:
    """Append `op`. Each None among the `results` stands for the next state's new value."""
    roles = [slot.role for slot in op.forms[-1].inputs if slot.parameter is None]
    states = [position for position, role in enumerate(roles) if role.endswith("state")]
    x = call.input(0)
    tensors = [
        (w := call.optional(position)) and weights_for(x, w) for position in range(len(roles))
    ]
    finals = [Operand(call.input(position).type) for position in states]
    unplaced = iter(finals)
    call.add(op, tensors, [*(result or next(unplaced) for result in results), *unplaced])
    for position, final in zip(states, finals, strict=True):
        index = call.operator.inputs[position]
        if call.scope.tensors[index].is_variable:
            call.scope.assign(index, final)


def step(call: Call, row: Row) -> None:
    """Read one step of RNN or SVDF."""
    _run(call, row.op(call), [None, call.output])


def sequence(call: Call, row: Row) -> None:
    """Read a float layer over a sequence."""
    _run(call, row.op(call), call.outputs[:1] if call.options["mergeOutputs"] else call.outputs)


def lstm(call: Call, row: Row) -> None:
    """Read one step of LSTM."""
    if call.options["kernelType"] or call.input(0).type.is_quantized:
        raise BadDataError("it is the basic or the integer kind; expected the full one, in float")
    _run(call, row.op(call), [Operand(REAL), None, None, call.output])


def sequence_lstm(call: Call, row: Row) -> None:
    """Read UNIDIRECTIONAL_SEQUENCE_LSTM, in float or in integers."""
    if not call.input(0).type.is_quantized:
        sequence(call, row)
        return
    intermediates = [call.scope.tensors[index] for index in call.operator.intermediates]
    if len(intermediates) != len(GATES) + 1:
        raise BadDataError(f"it has {len(intermediates)} intermediate tensors; expected 5")
    *gates, hidden = (operand_type(tensor, None) for tensor in intermediates)
    fields: dict[str, Any] = row.fields(call) | {
        "hidden_scale": hidden.scale,
        "hidden_zero_point": hidden.zero_point,
    }
    fields |= {f"{name}_gate_scale": gate.scale for name, gate in zip(GATES, gates, strict=True)}
    del fields["activation"]  # always tanh in integers
    _run(call, IntegerSequenceLstm(**fields), [call.output])
