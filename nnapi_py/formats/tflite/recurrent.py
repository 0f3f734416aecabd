"""Readers of the recurrent layers.

Their tensors stand in NNAPI's order. But TensorFlow Lite updates a state in place, where NNAPI
gives the new one as an output.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.formats.tflite.call import REAL, Call
from nnapi_py.formats.tflite.layers import weights_for
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.formats.tflite.tensors import operand_type
from nnapi_py.ir.builder import constant, value_of
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.arithmetic import Add, Mul
from nnapi_py.ops.generation import MatrixDiag
from nnapi_py.ops.integer_svdf import IntegerSvdf
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.lstm import GATES, Lstm
from nnapi_py.ops.matmul import FullyConnected
from nnapi_py.ops.quantized_lstm import IntegerSequenceLstm, Quantized16BitLstm
from nnapi_py.ops.recurrent import CellActivation, Svdf
from nnapi_py.ops.reshaping import ExpandDims, Squeeze

_BASIC_GATES = ("input", "cell", "forget", "output")


def _update(call: Call, position: int, value: Operand) -> None:
    """Make `value` the new content of an input, if that is a variable."""
    index = call.operator.inputs[position]
    if call.scope.tensors[index].is_variable:
        call.scope.assign(index, value)


def _run(call: Call, op: Op, results: Sequence[Operand | None], x: Operand | None = None) -> None:
    """Append `op`. Each None among the `results` stands for the next state's new value."""
    roles = [slot.role for slot in op.forms[-1].inputs if slot.parameter is None]
    states = [position for position, role in enumerate(roles) if role.endswith("state")]
    x = x or call.input(0)

    def tensor(position: int, role: str) -> Operand | None:
        given = (w := call.optional(position)) and weights_for(x, w)
        if given and "recurrent" in role and len(given.type.shape or ()) == 1:
            return call.step(MatrixDiag(), given, like=given.type)  # only its diagonal is stored
        return given

    tensors = [x, *map(tensor, range(1, len(roles)), roles[1:])]
    finals = [Operand(call.input(position).type) for position in states]
    unplaced = iter(finals)
    call.add(op, tensors, [*(result or next(unplaced) for result in results), *unplaced])
    for position, final in zip(states, finals, strict=True):
        _update(call, position, final)


def step(call: Call, row: Row) -> None:
    """Read one step of RNN or SVDF."""
    op = row.op(call)
    if isinstance(op, Svdf) and call.input(0).type.is_quantized:
        if op.activation not in (CellActivation.NONE, CellActivation.RELU):
            raise BadDataError(f"its activation is {op.activation.name}; expected RELU in integers")
        op = IntegerSvdf(rank=op.rank)
    _run(call, op, [None, call.output])


def sequence(call: Call, row: Row) -> None:
    """Read a float layer over a sequence."""
    _run(call, row.op(call), call.outputs[:1] if call.options["mergeOutputs"] else call.outputs)


def lstm(call: Call, row: Row) -> None:
    """Read one step of LSTM: the basic kind, or the full one in float or in integers."""
    x = call.input(0)
    if call.options["kernelType"]:
        _basic_lstm(call, row)
    elif x.type.is_quantized:
        steps, outputs = call.step(ExpandDims(axis=0), x, like=x.type), call.temporary()
        _run(call, _integer_lstm(call, row, time_major=True), [outputs], steps)
        call.finish(Squeeze(axes=(0,)), outputs)
    else:
        _run(call, row.op(call), [Operand(REAL), None, None, call.output])


def sequence_lstm(call: Call, row: Row) -> None:
    """Read UNIDIRECTIONAL_SEQUENCE_LSTM, in float or in integers."""
    if call.input(0).type.is_quantized:
        _run(call, _integer_lstm(call, row), [call.output])
    else:
        sequence(call, row)


def _integer_lstm(call: Call, row: Row, **more: Any) -> Op:
    intermediates = [call.scope.tensors[index] for index in call.operator.intermediates]
    if len(intermediates) != len(GATES) + 1:
        found = f"it has {len(intermediates)} intermediate tensors"
        raise BadDataError(f"{found}; expected the 5 of the kind with 16-bit gates")
    *gates, hidden = (operand_type(tensor, None) for tensor in intermediates)
    fields = row.fields(call) | more
    fields |= {"hidden_scale": hidden.scale, "hidden_zero_point": hidden.zero_point}
    fields |= {f"{name}_gate_scale": gate.scale for name, gate in zip(GATES, gates, strict=True)}
    del fields["activation"]  # always tanh in integers
    return IntegerSequenceLstm(**fields)


def _basic_lstm(call: Call, row: Row) -> None:
    """One matrix holds the weights of all gates, for the input followed by the last output."""
    if row.op(call) != Lstm(activation=CellActivation.TANH):
        raise BadDataError("it is the basic kind; expected tanh and no clipping")
    x, output, weights, bias, cell = map(call.input, range(5))
    new_output, new_cell, joined, sums = map(call.result, range(4))
    call.add(Concatenation(axis=1), [x, output], [joined])
    call.add(FullyConnected(), [joined, weights, bias], [sums])
    b = call.scope.builder
    if x.type.is_quantized:
        matrix, biases = value_of(weights), value_of(bias)
        if (
            matrix is None
            or biases is None
            or matrix.ndim != 2
            or len(matrix) % 4
            or biases.shape != matrix.shape[:1]
        ):
            raise BadDataError("its weights and bias are not the constants of four gates")
        units = len(matrix) // 4
        # NNAPI multiplies the joined inputs by its recurrent weights and then by its input weights.
        parts = [(weights.type, part) for part in np.hsplit(matrix, [units])[::-1]]
        parts.append((replace(bias.type, scale=weights.type.scale / 128), biases))
        tensors = [
            constant(np.split(values, 4)[_BASIC_GATES.index(gate)], like)
            for like, values in parts
            for gate in GATES
        ]
        call.add(Quantized16BitLstm(), [x, *tensors, cell, output], [new_cell, new_output])
    else:
        admit, candidate, forget, emit = b.split(sums, axis=1, count=4)
        terms = b.mul(b.logistic(admit), b.tanh(candidate)), b.mul(b.logistic(forget), cell)
        call.add(Add(), terms, [new_cell])
        call.add(Mul(), [b.logistic(emit), b.tanh(new_cell)], [new_output])
    _update(call, 1, new_output)
    _update(call, 4, new_cell)
