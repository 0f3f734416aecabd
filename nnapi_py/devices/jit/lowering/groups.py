"""Turns a group of nodes into stages, and keeps track of what quantised numbers stand for."""

import math
import operator
from collections.abc import Sequence

import numpy as np

from nnapi_py.core import quantization
from nnapi_py.core.codes import FuseCode
from nnapi_py.core.types import Array, OperandType
from nnapi_py.devices.jit.codegen import maths
from nnapi_py.devices.jit.emitters.expressions import Apply, Expression, Head, Load, Number, Rounded
from nnapi_py.devices.jit.emitters.store import Store
from nnapi_py.devices.jit.emitters.views import View, step_size
from nnapi_py.devices.jit.lowering.assembly import Assembly
from nnapi_py.devices.jit.lowering.formulas import find, formula
from nnapi_py.devices.jit.lowering.fusion import Group
from nnapi_py.devices.jit.lowering.layers import LAYERS, Arrange
from nnapi_py.devices.jit.lowering.lookups import LOOKUPS
from nnapi_py.devices.jit.lowering.moves import MOVES
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops.arithmetic import Mul
from nnapi_py.ops.conversion import Cast
from nnapi_py.ops.lookup import EmbeddingLookup
from nnapi_py.ops.rearrangement import Rearrangement
from nnapi_py.ops.reshaping import Reshaping

_ONE = np.ones(1)


def lower_group(assembly: Assembly, group: Group) -> None:
    """Add the stages that compute the outputs of a group's last node."""
    first, last = group.nodes[0], group.nodes[-1]
    assembly.operations = [node.index for node in group.nodes]
    if not any(value.type.size for value in last.outputs):
        return
    if isinstance(last.op, Reshaping):
        assembly.alias(last.outputs[0], assembly.view(last.reads[0]))
    elif isinstance(last.op, Rearrangement) and find(MOVES, last.kind) is not None:
        _move(assembly, last.op, last)
    elif layer := find(LAYERS, first.kind):

        def epilogue(scale: Array, arrange: Arrange, sums: Expression | None = None) -> Store:
            formulas = _Formulas(assembly, group, arrange)
            formulas.define(first, sums or Head(), scale)
            return formulas.store(group.nodes[1:])

        layer(assembly, first.op, first, epilogue)
    else:
        store = _Formulas(assembly, group, lambda view: view).store(group.nodes)
        assembly.evaluate(store.expression, store.destination)


def _move(assembly: Assembly, op: Rearrangement, node: Node) -> None:
    moves, output = find(MOVES, node.kind), node.outputs[0].type
    assert moves is not None
    views = ([assembly.view(value) for value in values] for values in (node.reads, node.outputs))
    for position, source, destination in moves(op, *views):
        if position is None or source is None:
            assembly.fill(op.fill(output) - output.zero_point, destination)
        elif (given := node.reads[position].type).quantization == output.quantization:
            assembly.copy(source, destination)
        else:
            steps = Apply(
                operator.mul, Load(source[np.newaxis]), Number(given.scale / output.scale)
            )
            assembly.evaluate(_limited(steps, FuseCode.NONE, output), destination[np.newaxis])


def _limited(steps: Expression, activation: FuseCode, output: OperandType) -> Expression:
    """As a tensor of this type holds it, after an activation."""
    low, high = quantization.activation_range(activation, output)
    if output.is_quantized:
        return Rounded(steps, low - output.zero_point, high - output.zero_point)
    if activation is FuseCode.NONE:
        return steps
    return Apply(lambda x: maths.clamp(x, low, high), steps)


class _Formulas:
    """The steps of each value of a group. Results are rounded even where they are not stored."""

    def __init__(self, assembly: Assembly, group: Group, arrange: Arrange) -> None:
        self._assembly, self._group, self._arrange = assembly, group, arrange
        self._steps: dict[Value, Expression] = {}

    def define(self, node: Node, numbers: Expression, scale: Array) -> None:
        """`numbers` times `scale` are the node's real results, before its activation."""
        output = node.outputs[0]
        activation = getattr(node.op, "activation", getattr(node.op, "fuse_code", FuseCode.NONE))
        steps = self._times(numbers, scale / step_size(output.type))
        self._steps[output] = _limited(steps, activation, output.type)

    def store(self, nodes: Sequence[Node]) -> Store:
        """Define these nodes, and write the group's output."""
        for node in nodes:
            x = node.reads[1 if isinstance(node.op, EmbeddingLookup) else 0]
            if lookup := find(LOOKUPS, node.kind):
                steps = lookup(self._assembly, node.op, node, self._assembly.view(x))
                if (
                    isinstance(steps, Load)
                    and x.type.quantization == node.outputs[0].type.quantization
                ):
                    self._steps[node.outputs[0]] = steps
                else:
                    self.define(node, steps, step_size(x.type))
            elif isinstance(node.op, Cast):
                stored = Apply(operator.add, self._steps_of(x), Number(x.type.zero_point))
                self.define(node, stored, _ONE)
            elif isinstance(node.op, Mul):  # one product does for all three step sizes
                product = Apply(operator.mul, *map(self._steps_of, node.reads))
                self.define(
                    node,
                    product,
                    np.multiply(*(step_size(v.type) for v in node.reads), dtype=float),
                )
            else:
                inputs = [self._times(self._steps_of(v), step_size(v.type)) for v in node.reads]
                self.define(node, formula(node, inputs), _ONE)
        output, shape = self._group.nodes[-1].outputs[0], self._group.space
        if output.type.size != math.prod(shape):
            shape = tuple(1 if i in self._group.reduced else size for i, size in enumerate(shape))
        return Store(self._spread(self._assembly.view(output).reshape(*shape)), self._steps[output])

    def _spread(self, view: View) -> View:
        space = self._group.space
        return self._arrange(view.reshape(*view.shape[-len(space) :]).broadcast_to(space))

    def _steps_of(self, value: Value) -> Expression:
        if value not in self._steps:
            if value.data is not None and value.type.size == 1:
                self._steps[value] = Number(float(value.data.item()) - value.type.zero_point)
            else:
                self._steps[value] = Load(self._spread(self._assembly.view(value)))
        return self._steps[value]

    def _times(self, numbers: Expression, factors: Array) -> Expression:
        first = float(factors.flat[0])
        if (factors != first).any():
            table = self._spread(View.constant(factors.astype(np.float32)))
            return Apply(operator.mul, numbers, Load(table))
        return numbers if first == 1 else Apply(lambda x: x * first, numbers)
