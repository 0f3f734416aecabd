"""Readers of the operators whose integers wrap or change their width."""

import numpy as np

from nnapi_py.core.errors import BadDataError
from nnapi_py.declare.dtypes import INT32
from nnapi_py.formats.tflite.call import INDEX, Call
from nnapi_py.formats.tflite.reader import StoredTensor
from nnapi_py.formats.tflite.rows import Reader, Row
from nnapi_py.formats.tflite.tensors import NARROW_RANGES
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
    for tensor in _ends(call):
        if tensor.element in (*NARROW_RANGES, "BFLOAT16"):
            raise BadDataError(f"it has {tensor.element} at one end, which is held in a wider type")
    call.finish(Bitcast(item_size=call.output.type.dtype.itemsize), *call.inputs)


def quantize(call: Call, row: Row) -> None:
    """Read QUANTIZE, which may also take or give int32, or give fewer than 8 bits."""
    x, output, ends = call.input(0), call.output, _ends(call)
    if INT32 in (x.type.code, output.type.code):
        if any(len(end.scales) != 1 for end in ends):
            raise BadDataError("it has int32 at one end; expected one scale at each")
        zero_points = [int(end.zero_points[:1].sum().clip(-(2**31), 2**31 - 1)) for end in ends]
        call.finish(Requantize, x, *(end.scales.item() for end in ends), *zero_points)
    elif bounds := NARROW_RANGES.get(ends[1].element):
        if output.type.channels:
            raise BadDataError(f"its result is {ends[1].element} by channel; expected one scale")
        low, high = (constant(bound, output.type) for bound in bounds)
        call.finish(Minimum(), call.step(Maximum(), call.step(Quantize(), x), low), high)
    else:
        row.append(call)


def _ends(call: Call) -> list[StoredTensor]:
    """Return the first input and the first output, as the file has them."""
    call.input(0)
    return [call.scope.tensors[x[0]] for x in (call.operator.inputs, call.operator.outputs)]
