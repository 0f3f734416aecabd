"""Readers of the operators whose integers wrap or change their width."""

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.dtypes import INT32
from nnapi_py.formats.tflite.call import INDEX, Call
from nnapi_py.formats.tflite.rows import Reader, Row
from nnapi_py.formats.tflite.tensors import PACKED_CODES
from nnapi_py.ir.builder import constant
from nnapi_py.ir.spec import Operand
from nnapi_py.ops.arithmetic import Maximum, Minimum
from nnapi_py.ops.conversion import Bitcast, Cast, Quantize, Requantize, WrappingCast


class _WidenedCall(Call):
    """The same operator on its stored integers as int32."""

    def __init__(self, call: Call) -> None:
        vars(self).update(vars(call))
        self.output = call.temporary(INDEX)
        self.outputs = [self.output]
        self._widened: dict[Operand, Operand] = {}

    def optional(self, position: int) -> Operand | None:
        if (x := super().optional(position)) is None or not x.type.is_quantized:
            return x
        if x not in self._widened:
            self._widened[x] = self.step(Cast(), x, like=INDEX)
        return self._widened[x]


def wrapping(read: Reader = lambda call, row: row.append(call)) -> Reader:
    """Extend a reader to 8- and 16-bit integers that have no scale, and so wrap.

    StableHLO's operators pay no regard to a scale.
    """

    def read_any(call: Call, row: Row) -> None:
        has_scale = call.scope.tensors[call.operator.outputs[0]].scales.any()
        if not call.output.type.is_quantized or (has_scale and "STABLEHLO" not in row.operator):
            read(call, row)
            return
        read(widened := _WidenedCall(call), row)
        call.finish(WrappingCast(), widened.output)

    return read_any


def cast(call: Call, row: Row) -> None:
    """Read CAST, which wraps an integer that does not fit, where NNAPI's saturates."""
    source, target = call.input(0).type.dtype, call.output.type.dtype
    wraps = source.kind in "iu" and target.kind in "iu" and not np.can_cast(source, target)
    call.finish(WrappingCast() if wraps else Cast(), *call.inputs)


def bitcast(call: Call, row: Row) -> None:
    """Read BITCAST."""
    x = call.input(0)
    if (element := call.scope.tensors[call.operator.inputs[0]].element) in PACKED_CODES:
        raise BadDataError(f"its input is {element}; expected whole bytes")
    call.finish(Bitcast(item_size=call.output.type.dtype.itemsize), x)


def quantize(call: Call, row: Row) -> None:
    """Read QUANTIZE, which may also take or give int32, or give fewer than 8 bits."""
    x, output = call.input(0), call.output
    source, target = (
        call.scope.tensors[ends[0]] for ends in (call.operator.inputs, call.operator.outputs)
    )
    if INT32 in (x.type.code, output.type.code):
        scales = np.concatenate([source.scales, target.scales]).tolist()
        if (len(source.scales), len(target.scales)) != (1, 1):
            raise BadDataError("it has int32 at one end; expected one scale at each")
        zeros = [
            int(end.zero_points[:1].clip(-(2**31), 2**31 - 1).sum()) for end in (source, target)
        ]
        call.finish(Requantize, x, *scales, *zeros)
    elif target.element in PACKED_CODES:
        half = 2 ** (WEIGHT_FORMATS[PACKED_CODES[target.element]].bits - 1)
        floored = call.step(Maximum(), call.step(Quantize(), x), constant(-half, output.type))
        call.finish(Minimum(), floored, constant(half - 1, output.type))
    else:
        row.append(call)
