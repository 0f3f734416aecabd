"""What convolutions and matrix products share: their factors, and what becomes of their sums."""

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.fixed_point import INT32_MAX
from nnapi_py.core.quantization import layer_multiplier, scales
from nnapi_py.devices.jit.expressions.encoding import Read
from nnapi_py.devices.jit.expressions.fixed_point import rescale
from nnapi_py.devices.jit.expressions.ir import (
    FLOAT32,
    INT32,
    INT64,
    Accumulator,
    Expression,
    parameter,
)
from nnapi_py.devices.jit.expressions.views import DType, Encoding, View
from nnapi_py.devices.jit.lowering.hybrid import QuantizedRows, quantize_rows
from nnapi_py.devices.jit.lowering.numbers import clamped, from_real, steps_range
from nnapi_py.devices.jit.lowering.scope import Scope
from nnapi_py.devices.jit.scheduling import dense
from nnapi_py.ir.graph import Node
from nnapi_py.ops.matmul import FullyConnected
from nnapi_py.ops.window import ImageOp

# Float32 holds every integer up to this.
MAX_EXACT_FLOAT32 = 2**24


class WeightedSum:
    """The products of `source` and `weights`, which are [..., channels, rows, columns, depth].

    If the layer quantises its input at the run, `source` is the result of that.
    """

    def __init__(self, scope: Scope, node: Node, source: View, weights: View) -> None:
        self.source, self.weights = source, weights
        self._scope, self._node = scope, node
        self._x, self._w = (value.type for value in node.reads[:2])
        self._bias = scope.view(node.reads[2]) if node.reads[2:] else None
        self._rows = self._quantize_input()
        if self._x.is_quantized:
            self._bound = dense.largest_sums(source, weights).astype(np.float64)
            if bias := self._bias:
                self._bound = self._bound + (abs(bias.array * 1.0) if bias.is_constant else 2.0**63)

    def _quantize_input(self) -> QuantizedRows | None:
        op, builder = self._node.op, self._scope.builder
        if not (mode := getattr(op, "input_quantization", InputQuantization.NONE)):
            return None
        # An image is padded with zeros, and so has to be centered.
        row_rank = 3 if isinstance(op, ImageOp) else 1
        is_plain = row_rank == 1 and self.weights.is_constant and len(self.weights.shape) == 4
        as_bytes = is_plain and builder.target.has_byte_dot and not self._w.is_packed
        key = self._node.reads[0], self.source.shape, self.source.strides, row_rank, mode, as_bytes
        if key not in self._scope.derived:
            self._scope.derived[key] = quantize_rows(
                builder, self.source, row_rank, mode, as_bytes=as_bytes
            )
        rows: QuantizedRows = self._scope.derived[key]
        self.source = rows.steps
        return rows

    def take_start(self, total: DType) -> View | None:
        """The bias, if sums of type `total` can start from it. Otherwise `output` adds it."""
        if self._x.is_quantized:
            can_start = self._bound.max() <= (MAX_EXACT_FLOAT32 if total == FLOAT32 else INT32_MAX)
        else:
            can_start = not self._w.is_quantized
        if not self._bias or not can_start:
            return None
        start, self._bias = self._bias, None
        return self._scope.builder.converted(start, Encoding(total))

    def output(self, sums: Expression | DType) -> Expression:
        """The output's numbers from some sums, or from an accumulator of some type."""
        sums = sums if isinstance(sums, Expression) else Accumulator(sums)
        op, out = self._node.op, self._node.outputs[0].type
        activation = getattr(op, "activation", FuseCode.NONE)
        if self._x.is_quantized:
            sums = sums.cast(INT32 if self._bound.max() <= INT32_MAX else INT64)
        elif self._w.is_quantized:
            sums = self._dequantized(sums)
        if self._bias:
            sums += Read(self._bias).cast(sums.dtype)
        if not self._x.is_quantized:
            return from_real(sums, out, activation)
        # Android has no scales by channel there. TensorFlow Lite, which has, rounds only once.
        rounds_once = isinstance(op, FullyConnected) and self._w.channels is not None
        steps = rescale(
            sums,
            layer_multiplier(self._x, self._w, out),
            self._bound,
            rounds_twice=not rounds_once,
            is_rectified=steps_range(out, activation)[0] >= 0,
        )
        return clamped(steps, out, activation).cast(INT32)

    def _dequantized(self, sums: Expression) -> Expression:
        """The real value of a hybrid layer's sums."""
        if self._rows and self._rows.zero_point:
            steps = self.weights.array.sum((1, 2, 3), np.int64)
            steps -= self.weights.encoding.zero_point * self.weights.array[0].size
            sums -= self._by_row(self._rows.zero_point, sums) * parameter(steps, sums.dtype)
        sums = sums.cast(FLOAT32) if sums.dtype == INT32 else sums
        if not self._w.blocks:  # whose scales the kernel has applied
            sums *= parameter(scales(self._w).ravel(), sums.dtype)
        return sums * self._by_row(self._rows.scale, sums) if self._rows else sums

    def _by_row(self, view: View, like: Expression) -> Expression:
        if not isinstance(self._node.op, ImageOp):
            view = view.reshape(*self._node.outputs[0].type.dims[:-1], 1)
        return Read(view).cast(like.dtype)
