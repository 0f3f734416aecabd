"""Writer of the recurrent layers whose state is hidden.

LiteRT's operators keep their state in a tensor that they update in place. A layer whose state the
caller passes in or reads, as in every model of the C API, is written by its decomposition.
"""

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import QUANT8_SIGNED, QUANT16_SYMM
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.writer.retyping import real_numbers
from nnapi_py.formats.tflite.writer.rows import row_of, row_options
from nnapi_py.formats.tflite.writer.step import PendingStep
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.integer_svdf import IntegerSvdf
from nnapi_py.ops.lstm import GATES
from nnapi_py.ops.quantized_lstm import IntegerSequenceLstm
from nnapi_py.ops.recurrent import CellActivation, OverSequence

_BIDIRECTIONAL_LSTM_INPUTS = 48  # LiteRT has no layer normalisation for it


def in_place(step: PendingStep) -> list[Operand]:
    """Write a layer as its own operator. Each new state is the tensor that held the old one."""
    step.require_constant()
    op = step.op
    roles = [slot.role for slot in op.forms[-1].inputs if slot.parameter is None]
    tensors = dict(zip(roles, step.inputs, strict=False))
    states = [x for role, x in tensors.items() if role.endswith("state")]
    if not all(x in step.scope.states for x in states):
        raise BadDataError("its state is a tensor of the model, which LiteRT's operator hides")
    if isinstance(op, OverSequence):
        return _operator(step, step.outputs[: -len(states)]) + states
    scratch = [Operand(y) for y in step.outputs[: -len(states) - 1]]
    return scratch + states + _operator(step, step.outputs[-1:])


def _operator(step: PendingStep, outputs: tuple[OperandType, ...]) -> list[Operand]:
    op, inputs, intermediates = step.op, step.inputs, []
    if isinstance(op, IntegerSequenceLstm):
        row = OPERATORS["UNIDIRECTIONAL_SEQUENCE_LSTM"]
        scales = (getattr(op, f"{gate}_gate_scale") for gate in GATES)
        hidden = OperandType(QUANT8_SIGNED, (0,), op.hidden_scale, op.hidden_zero_point)
        types = [*(OperandType(QUANT16_SYMM, (0,), scale) for scale in scales), hidden]
        options = {"cellClip": op.cell_clip, "projClip": op.projection_clip}
        options |= {"timeMajor": op.time_major, "fusedActivationFunction": CellActivation.TANH}
        intermediates = [Operand(x) for x in types]
    elif isinstance(op, IntegerSvdf):
        row = OPERATORS["SVDF"]
        options = {"rank": op.rank, "fusedActivationFunction": CellActivation.RELU}
    else:
        row = row_of(op)
        options = row_options(op, row)
        if op.activation is CellActivation.SIGMOID:
            raise BadDataError("its activation is SIGMOID, which LiteRT's operator lacks")
        # With quantised weights LiteRT would quantise the input too.
        inputs = tuple(real_numbers(step, x) if x and x.type.is_quantized else x for x in inputs)
    if row.operator == "BIDIRECTIONAL_SEQUENCE_LSTM":
        inputs = inputs[:_BIDIRECTIONAL_LSTM_INPUTS]
    table = row.options.table
    return step.emit(
        row.operator, inputs, outputs, table=table, options=options, intermediates=intermediates
    )
