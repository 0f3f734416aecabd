"""Finds the nodes that one kernel can do together, with nothing stored in between.

No pattern is named: hard swish, GELU and layer normalisation, however a converter spells them out,
are just elementwise operations and reductions over one space.
"""

from __future__ import annotations

from dataclasses import dataclass

from nnapi_py.core.shapes import Dims, extend_rank
from nnapi_py.devices.jit.lowering.along import reduced_axes
from nnapi_py.devices.jit.lowering.lookups import LOOKUPS
from nnapi_py.devices.jit.lowering.reductions import REDUCTIONS
from nnapi_py.devices.jit.lowering.tables import LAYERS, find, is_elementwise
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ops.matmul import BatchMatmul
from nnapi_py.ops.reshaping import Reshaping

# Keeps a kernel's code small enough to compile quickly.
_MAX_NODES = 24
# Each is a pass that computes the elements anew.
_MAX_REDUCTIONS = 2
_MIN_EPILOGUE_CHANNELS = 4


@dataclass(eq=False)
class Group:
    """Nodes in their order, of which only the last has an output that others read.

    They are evaluated over `space`. A layer can only be the first; the others are its epilogue.
    """

    nodes: list[Node]
    space: Dims
    reduced: tuple[int, ...] = ()
    is_open: bool = True

    @classmethod
    def ending_in(cls, node: Node) -> Group:
        """The group of one node."""
        if find(REDUCTIONS, node.kind):
            return cls(
                [node],
                node.reads[0].type.dims or (1,),
                reduced_axes(node.op, node.reads[0].type.rank),
            )
        is_open = is_elementwise(node.kind) or bool(find(LOOKUPS, node.kind))
        return cls([node], node.outputs[0].type.dims or (1,), is_open=is_open)

    def take(self, node: Node) -> bool:
        """Put a node in front, if it fits. Only this group reads its output."""
        if not self.is_open or len(self.nodes) >= _MAX_NODES or len(node.outputs) != 1:
            return False
        dims = self._aligned(node.outputs[0])
        if find(LAYERS, node.kind):
            fits = dims == self.space and self._can_be_epilogue(node)
            self.is_open = not fits
        elif find(REDUCTIONS, node.kind):
            axes = reduced_axes(node.op, node.reads[0].type.rank)
            keeps_rank = node.outputs[0].type.rank == len(self.space)
            count = sum(find(REDUCTIONS, member.kind) is not None for member in self.nodes)
            is_alike = keeps_rank and node.reads[0].type.dims == self.space
            fits = is_alike and count < _MAX_REDUCTIONS and self._reduces(axes)
        elif find(LOOKUPS, node.kind):
            fits = node.outputs[0].type.dims == self.space
        elif isinstance(node.op, Reshaping):
            x, out = node.reads[0], node.outputs[0]
            is_same = self._aligned(x) == dims and x.type.quantization == out.type.quantization
            fits = is_same and self._is_computed_once(dims)
        else:
            fits = is_elementwise(node.kind) and self._is_computed_once(dims)
        if fits:
            self.nodes.insert(0, node)
        return fits

    def _aligned(self, value: Value) -> Dims:
        dims = value.type.dims
        while len(dims) > len(self.space) and dims[0] == 1:
            dims = dims[1:]
        return extend_rank(dims, len(self.space))

    def _reduces(self, axes: tuple[int, ...]) -> bool:
        """All the reductions of a group have the same axes; the first one sets them."""
        self.reduced = self.reduced or axes
        return self.reduced == axes

    def _is_computed_once(self, dims: Dims) -> bool:
        """A smaller result is, if it is the same throughout the inner loops."""
        if dims == self.space:
            return True
        same = next(i for i, size in enumerate(self.space) if dims[i : i + 1] != (size,))
        return set(dims[same:]) == {1} and self._reduces(tuple(range(same, len(self.space))))

    def _can_be_epilogue(self, layer: Node) -> bool:
        """A layer may cut its output into other rows, so operands go by channel or by element."""
        if any(find(LOOKUPS, node.kind) for node in self.nodes):
            return False
        # Few channels fill few lanes, but by itself the group runs over pixels and channels alike.
        if self.space[-1] < _MIN_EPILOGUE_CHANNELS:
            return False
        if isinstance(layer.op, BatchMatmul):
            # It can normalise whole rows too, so that attention's scores stay in the cache.
            keeps_rows = self.nodes[-1].outputs[0].type.dims == self.space
            return not self.reduced or (keeps_rows and self.reduced == (len(self.space) - 1,))
        operands = (self._aligned(value) for node in self.nodes for value in node.reads)
        is_regular = all(dims == self.space or set(dims[:-1]) <= {1} for dims in operands)
        return is_regular and not self.reduced


def fuse(graph: Graph) -> list[Group]:
    """Groups in an order in which they can run."""
    readers, outputs = graph.readers(), set(graph.outputs)
    group_of: dict[Node, Group] = {}
    groups = []
    for node in reversed(graph.nodes):
        result = node.outputs[0]
        wanting = {group_of[reader] for reader in readers[result]}
        # A lookup reads its inputs at other places than where it writes.
        is_private = result not in outputs and not any(
            find(LOOKUPS, reader.kind) for reader in readers[result]
        )
        if is_private and len(wanting) == 1 and (group := wanting.pop()).take(node):
            group_of[node] = group
        else:
            groups.append(group_of.setdefault(node, Group.ending_in(node)))
    return groups[::-1]
