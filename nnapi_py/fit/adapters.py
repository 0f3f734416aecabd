"""Cancels reshapes and conversions that undo each other."""

from collections.abc import Sequence

from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import FLOAT32, INTEGERS, QUANT8S, QUANT16_SYMM
from nnapi_py.ir.spec import Operand
from nnapi_py.ops import Op
from nnapi_py.ops.conversion import Cast, Conversion, Quantize
from nnapi_py.ops.reshaping import Reshape, Reshaping


def is_adapter(op: Op, tensors: Sequence[Operand | None], outputs: Sequence[OperandType]) -> bool:
    """Whether `op` only puts a tensor into another shape, or into a type that stands in for it."""
    if not (isinstance(op, Reshaping | Conversion) and tensors[0] and outputs[0].is_tensor):
        return False
    x, y = tensors[0].type, outputs[0]
    codes = {x.code, y.code}
    if _elements(x) == _elements(y) or isinstance(op, Reshaping):
        return _elements(x) == _elements(y)
    if isinstance(op, Cast):
        return codes == set(INTEGERS)
    if isinstance(op, Quantize) and codes == set(QUANT8S):
        return (
            x.scale == y.scale
            and abs(x.zero_point - y.zero_point) == 128
            and ((y.zero_point > x.zero_point) == (y.code is QUANT8S[0]))
        )
    return codes == {FLOAT32, QUANT16_SYMM}


def _elements(operand: OperandType) -> OperandType:
    return operand.with_shape(None)


class Adapters:
    """Remembers the input of each adapter."""

    def __init__(self) -> None:
        self._sources: dict[Operand, Operand] = {}

    def __contains__(self, output: Operand) -> bool:
        return output in self._sources

    def shortcut(self, op: Op, x: Operand, output: Operand) -> tuple[Op, Operand]:
        """Return an adapter that gives `output`, and its input: the earliest that will do."""
        self._sources[output] = x
        earlier: Operand | None = x
        while earlier:
            if _elements(earlier.type) == _elements(output.type):
                op, x = Reshape(shape=output.type.dims), earlier
                if earlier.type == output.type:
                    break
            earlier = self._sources.get(earlier)
        return op, x
