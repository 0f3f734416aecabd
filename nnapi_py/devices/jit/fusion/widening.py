"""Stores bytes in 16 bits where their readers would widen them, which saves a pass."""

from collections.abc import Sequence

from nnapi_py.devices.jit.emitters.products import PAIR_PRODUCT
from nnapi_py.devices.jit.expressions.views import Encoding, Storage, View
from nnapi_py.devices.jit.fusion.groups import Group
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.lowering.tables import LAYERS, find
from nnapi_py.ir.graph import Graph, Node, Value
from nnapi_py.ops.arithmetic import Arithmetic
from nnapi_py.ops.convolution import Conv2D


def widen_for_products(scope: Scope, graph: Graph, groups: Sequence[Group]) -> None:
    """For the results of layers that convolutions read, if they stay in the cache."""
    target = scope.builder.target
    if target.has_byte_dot:
        return
    readers = graph.readers()
    for group in (each for each in groups if find(LAYERS, each.nodes[0].kind)):
        (value,) = group.nodes[-1].outputs
        is_small = value.type.dtype.itemsize == 1 and value.type.size <= target.cache_bytes // 2
        is_free = value not in scope.views and value not in graph.outputs
        if value.type.is_quantized and is_small and is_free and _pays(value, readers[value]):
            wide = Encoding.of(value.type).stored_as(PAIR_PRODUCT.activations)
            scope.views[value] = View.new(value.type.dims, wide, Storage.ARENA)


def _pays(value: Value, readers: Sequence[Node]) -> bool:
    """Arithmetic, as in a residual connection, reads any encoding as quickly."""
    others = [node for node in readers if not isinstance(node.op, Arithmetic)]
    return bool(others) and all(x.kind is Conv2D and value not in x.reads[1:] for x in others)
