"""Helps these passes to write the resolved nodes that replace one."""

from collections.abc import Iterable

import numpy as np

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.types import OperandType
from nnapi_py.declare.resolution import infer_types
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops import Op
from nnapi_py.ops.reshaping import Reshape


class NodeList(list[Node]):
    """New nodes, which messages name after the node that they replace."""

    def __init__(self, replaced: Node) -> None:
        super().__init__()
        self._index, self._origin = replaced.index, replaced.origin or replaced.kind

    def add(self, op: Op, *inputs: Value | None, output: Value | None = None) -> Value:
        """Append a node and return its result, by default of the first input's element type."""
        if output is None:
            types = [value.type for value in inputs if value]
            output = Value(infer_types(op, types, [types[0].with_shape(None)])[0])
        self.append(Node(op, [*inputs], [output], self._index, origin=self._origin))
        return output

    def add_copy(self, value: Value, output: Value | None = None) -> Value:
        """Append a node that copies `value`, and return the copy."""
        return self.add(Reshape(shape=value.type.dims), value, output=output)


def indexes(numbers: Iterable[int], like: Value | None = None) -> Value:
    """Return a constant vector, of the element type of `like` or else of int32."""
    operand = like.type if like else OperandType(OperandCode.TENSOR_INT32)
    data = np.fromiter(numbers, operand.dtype)
    return Value(operand.with_shape(data.shape), data)
