"""Operations that make passes over a copy of their input: updates, scatters, scans and the FFT."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.ir import INT64, Expression, byte_offset, look_up
from nnapi_py.devices.jit.expressions.store import Store
from nnapi_py.devices.jit.lowering.along import widened
from nnapi_py.devices.jit.lowering.fourier import rfft
from nnapi_py.devices.jit.lowering.lookups import coordinates
from nnapi_py.devices.jit.lowering.numbers import TypedExpression, from_real
from nnapi_py.devices.jit.lowering.reductions import sum_output
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.scheduling.control import Jump, Label
from nnapi_py.ir.graph import Node
from nnapi_py.ops import Op
from nnapi_py.ops.indexing import DynamicUpdateSlice, ScatterNd
from nnapi_py.ops.reduction import Cumsum
from nnapi_py.ops.spectral import Rfft2D


def _update_slice(scope: Scope, _: DynamicUpdateSlice, node: Node) -> None:
    (output,), starts = node.outputs, scope.view(node.reads[2])
    x, update = (scope.view_as(value, output.type) for value in node.reads[:2])
    result = scope.view(output)
    scope.builder.copy(x, result)
    jumps = [
        (Read(starts[axis]).at_least(0).at_most(size - length), result.strides[axis])
        for axis, (size, length) in enumerate(zip(x.shape, update.shape, strict=True))
        if length < size
    ]
    corner = result[(np.newaxis, *map(slice, update.shape))]
    scope.builder.evaluate(Store(corner, Read(update), byte_offset(result, jumps)))


def _scatter(scope: Scope, op: ScatterNd, node: Node) -> None:
    """Adds one update after another, since several may go to the same place."""
    builder, (indexes, updates), out = scope.builder, map(scope.view, node.reads), node.outputs[0]
    length = indexes.shape[-1]
    rows = builder.reshaped(updates, -1, *op.shape[length:])

    def term(offset: Expression | None) -> Expression:
        real = TypedExpression(Read(rows[0], offset), node.reads[1].type).real
        return real if out.type.is_quantized else widened(real)

    totals = builder.computed(term(None).like(0), op.shape)
    places = byte_offset(totals, coordinates(scope, builder.reshaped(indexes, -1, length), totals))
    assert places
    offsets = builder.computed(places, (rows.shape[0], *[1] * (len(op.shape) - length)))
    counter, start, end = builder.computed(places.cast(INT64).like(0), ()), Label(), Label()
    row, first = Read(counter), totals[(np.newaxis, *[0] * length)]
    builder.add(start)
    builder.add(Jump(end, unless=builder.computed(row < rows.shape[0], ())))
    place = look_up(offsets.reshape(-1), row)
    builder.evaluate(Store(first, Read(first, place) + term(row * rows.strides[0]), place))
    builder.evaluate(Store(counter[np.newaxis], row + 1))
    builder.items += Jump(start), end
    builder.evaluate(Store(scope.view(out)[np.newaxis], from_real(Read(totals), out.type)))


def _cumsum(scope: Scope, op: Cumsum, node: Node) -> None:
    """Brent and Kung's scan, whose passes are all elementwise and take linear time together."""
    builder, (x,), (out,) = scope.builder, node.reads, node.outputs
    order = slice(None, None, -1 if op.reverse else 1)
    terms, result = (scope.view(value).along(op.axis, order) for value in (x, out))
    totals, size = builder.computed(widened(Read(terms)), terms.shape), terms.shape[op.axis]
    distances = [1 << bit for bit in range(size.bit_length() - 1)]
    passes = [(2 * d - 1, d) for d in distances] + [(3 * d - 1, d) for d in reversed(distances)]
    for first, distance in passes:
        later, earlier = (
            totals.along(op.axis, slice(first - back, size - back, 2 * distance))
            for back in (0, distance)
        )
        builder.evaluate(Store(later, Read(earlier) + Read(later)))
    if op.exclusive:
        builder.fill(0, result.along(op.axis, slice(1)))
        totals, result = totals.along(op.axis, slice(-1)), result.along(op.axis, slice(1, None))
    builder.evaluate(Store(result, from_real(sum_output(Read(totals), x.type, out.type), out.type)))


UPDATES: dict[type[Op], Callable[[Scope, Any, Node], None]] = {
    DynamicUpdateSlice: _update_slice,
    ScatterNd: _scatter,
    Cumsum: _cumsum,
    Rfft2D: rfft,
}
