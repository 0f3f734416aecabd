"""Multiplies a whole sequence by its weights before a loop, instead of one step on each turn.

One large product reads the weights once, where the small ones read them on every turn.
"""

from collections.abc import Mapping
from typing import cast

from nnapi_py.ir.control_flow import Loop
from nnapi_py.ir.graph import Node, Value
from nnapi_py.ops.indexing import Gather
from nnapi_py.ops.matmul import FullyConnected
from nnapi_py.ops.reshaping import Reshape, Reshaping
from nnapi_py.ops.slicing import Slicing
from nnapi_py.passes.loops.induction import Progressions
from nnapi_py.passes.loops.nodes import NodeList

_MAX_PRODUCT_BYTES = 64 << 20


def hoist_products(
    loop: Loop, initial: list[Value], known: Progressions, turns: int, prologue: NodeList
) -> None:
    """Hoist each FULLY_CONNECTED of a step of an invariant, out of a loop of `turns` turns."""
    body, carried = loop.body, len(loop.body.outputs)
    invariants = dict(zip(body.inputs[carried:], initial[carried:], strict=True))
    producers, replacements = body.producers(), {}
    for node in body.nodes:
        gather = _source(node, producers) if isinstance(node.op, FullyConnected) else None
        if gather is None or not _can_hoist(node, gather, turns):
            continue
        (sequence, step), (result,) = gather.reads, node.outputs
        if sequence not in invariants or step not in known:
            continue
        *outer, depth = sequence.type.dims
        rows = prologue.add(Reshape(shape=(-1, depth)), invariants[sequence])
        flat = Value(result.type.with_shape((rows.type.dims[0], result.type.dims[-1])))
        prologue.add(node.op, rows, *node.inputs[1:], output=flat)
        products = prologue.add(Reshape(shape=(*outer, -1)), flat)
        initial.append(products)
        loop.condition.inputs.append(Value(products.type))
        body.inputs.append(Value(products.type))

        nodes = replacements[node] = NodeList(gather)
        gathered = nodes.add(gather.op, body.inputs[-1], step)
        nodes.add(Reshape(shape=result.type.dims), gathered, output=result)
    body.nodes = [new for node in body.nodes for new in replacements.get(node, [node])]


def _can_hoist(product: Node, gather: Node, turns: int) -> bool:
    """Whether the GATHER takes whole rows of the product, and the loop uses most of them."""
    sequence, result = gather.reads[0].type, product.outputs[0].type
    if not (sequence.size and result.size and all(x.is_constant for x in product.reads[1:])):
        return False
    axis = cast("Gather", gather.op).axis % sequence.rank
    if axis == sequence.rank - 1 or sequence.dims[-1] != product.reads[1].type.dims[-1]:
        return False
    nbytes = result.with_shape((*sequence.dims[:-1], result.dims[-1])).nbytes
    return sequence.dims[axis] <= 2 * turns and nbytes <= _MAX_PRODUCT_BYTES


def _source(node: Node, producers: Mapping[Value, Node]) -> Node | None:
    """Return the GATHER whose result is the node's first input, perhaps in another shape."""
    x = node.reads[0]
    while (source := producers.get(x)) and source.is_resolved:
        if isinstance(source.op, Gather):
            is_same = source.reads[0].type.quantization == node.reads[0].type.quantization
            return source if is_same and not source.op.batch_dims else None
        if not (isinstance(source.op, Reshaping) or _takes_all(source)):
            break
        x = source.reads[0]
    return None


def _takes_all(node: Node) -> bool:
    """Whether it is a slice that leaves out nothing, and reverses nothing."""
    if not isinstance(node.op, Slicing) or node.outputs[0].type.size != node.reads[0].type.size:
        return False
    entries = node.op.subscript(node.reads[0].type.dims)
    return all((entry.step or 1) > 0 for entry in entries if isinstance(entry, slice))
