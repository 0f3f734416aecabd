"""Finds an operation's lowering. What the JIT takes is what these tables have."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from nnapi_py.core.codes import FuseCode
from nnapi_py.devices.jit.expressions.ir import Expression
from nnapi_py.devices.jit.lowering import elementwise, layers, quantized
from nnapi_py.devices.jit.lowering.along import Along
from nnapi_py.devices.jit.lowering.lookups import LOOKUPS
from nnapi_py.devices.jit.lowering.moves import MOVES
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, from_real
from nnapi_py.devices.jit.lowering.pools import POOLS
from nnapi_py.devices.jit.lowering.reductions import REDUCTIONS
from nnapi_py.devices.jit.lowering.updates import UPDATES
from nnapi_py.ir.graph import Node
from nnapi_py.ops import Op
from nnapi_py.ops.activation import Clamp
from nnapi_py.ops.bitwise import Bitwise
from nnapi_py.ops.comparison import Select
from nnapi_py.ops.conversion import Cast, Conversion, WrappingCast
from nnapi_py.ops.reshaping import Reshaping

_Entry = TypeVar("_Entry")

ELEMENTWISE = elementwise.ELEMENTWISE | quantized.RESCALINGS
# The operations whose results can have an epilogue.
LAYERS = layers.LAYERS | POOLS
# Those that have one formula for all types, of the inputs as they are.
_TYPED: dict[type[Op], Callable[..., Expression]] = {
    Cast: elementwise.cast,
    WrappingCast: elementwise.wrapping_cast,
    Bitwise: elementwise.on_bits,
    Select: quantized.select,
}


def find(table: Mapping[type[Op], _Entry], kind: type[Op]) -> _Entry | None:
    """The entry for an operation, or for the nearest of its bases."""
    return next((table[base] for base in kind.__mro__ if base in table), None)


def has_lowering(kind: type[Op]) -> bool:
    """Whether one of the tables has an operation."""
    tables = REDUCTIONS, LOOKUPS, MOVES, UPDATES, LAYERS
    return is_elementwise(kind) or any(base in table for base in kind.__mro__ for table in tables)


def is_elementwise(kind: type[Op]) -> bool:
    """Whether it computes each element from those at the same place in its inputs."""
    return any(base in ELEMENTWISE or base in _TYPED for base in kind.__mro__)


def formula(node: Node, inputs: Sequence[TypedExpression]) -> Expression:
    """The numbers of the output of an elementwise or a reducing node."""
    op, x, out = node.op, inputs[0], node.outputs[0].type
    if reducing := find(REDUCTIONS, node.kind):
        return reducing(op, out, x, Along(op, x.type))
    if isinstance(op, Reshaping):
        return x.numbers
    if typed := find(_TYPED, node.kind):
        return typed(op, out, *inputs)
    if x.type.is_quantized and not x.type.channels and not out.channels:
        if x.type.dtype.itemsize == 1 and (fixed := find(quantized.FIXED_POINT, node.kind)):
            return fixed(op, out, *inputs)
        if len(inputs) == 1 and not isinstance(op, Conversion | Clamp):
            return quantized.tabulated(op, out, x)
    real = find(ELEMENTWISE, node.kind)
    assert real is not None
    activation = getattr(op, "activation", getattr(op, "fuse_code", FuseCode.NONE))
    return from_real(real(op, *(each.real for each in inputs)), out, activation)
