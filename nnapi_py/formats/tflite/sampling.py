"""Readers of the operators that draw random numbers."""

from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import INT64, UINT64
from nnapi_py.formats.tflite.call import Call
from nnapi_py.formats.tflite.rows import Row
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand


def draw(call: Call, row: Row) -> None:
    """Read an operator that goes on in its seeded stream from run to run."""
    assert row.kind is not None
    seeds = call.options["seed"], call.options["seed2"]
    index = call.scope.add_variable("UINT64", (1,)) if any(seeds) else None
    position = constant([0], OperandType(UINT64)) if index is None else call.scope.operand(index)
    end = Operand(position.type)
    arguments = [*call.inputs, constant(seeds, OperandType(INT64)), position]
    call.add(row.kind, arguments, [call.output, end])
    if index is not None:
        call.scope.assign(index, end)


def bits(call: Call, row: Row) -> None:
    """Read STABLEHLO_RNG_BIT_GENERATOR, whose shape only its result tells."""
    call.result(1)
    row.append(call, shape=call.scope.tensors[call.operator.outputs[1]].shape)
