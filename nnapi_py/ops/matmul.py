"""Matrix products."""

import math

import numpy as np

from nnapi_py.core.codes import FuseCode, OperationCode
from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.errors import require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.shapes import Dims, broadcast
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare import dtypes
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import (
    FLOAT32,
    FLOATS,
    INT32,
    PER_CHANNEL,
    QUANT8_SIGNED,
    QUANT8S,
    QUANT16_SYMM,
    beyond,
    typings,
)
from nnapi_py.declare.op import Limit, Op, arguments
from nnapi_py.declare.rules import output_scale_above_product, require_dims, require_rank
from nnapi_py.declare.slots import ACTIVATION, B, Form, R, W, flag, tensor
from nnapi_py.declare.weights import (
    INPUT_QUANTIZATION,
    MIXED_TYPINGS,
    bias_scale_is_product,
    require_hybrid,
    scales_along,
)

_ANDROID_RANKS = range(2, 5)
_MAX_UNROLLED_MATRICES = 64
_FULLY_CONNECTED = Form(
    (tensor("input"), tensor("weights", W), tensor("bias", B), ACTIVATION), (tensor("output", R),)
)
_BATCH_MATMUL = Form((tensor("a"), tensor("b", W), flag("transpose_a"), flag("transpose_b")))


def _shapes_fit(inputs: OperandTypes, _: OperandTypes) -> str | None:
    x, weights, bias = inputs[:3]
    if not (x.shape and weights.shape and bias.shape):
        return None  # Android looks only once it knows all three ranks
    if len(x.shape) not in _ANDROID_RANKS:
        return f"the input is {x}, of rank {len(x.shape)}; expected 2, 3 or 4"
    if (len(weights.shape), len(bias.shape)) != (2, 1):
        return f"the weights are {weights} and the bias is {bias}; expected ranks 2 and 1"
    units, depth = weights.shape
    if depth and math.prod(size or 0 for size in x.shape) % depth:
        return f"the input is {x}; expected a multiple of {depth} elements, for {weights}"
    if units and bias.shape[0] not in (units, None):
        return f"the bias is {bias}; expected the shape [{units}], for {weights}"
    return None


class FullyConnected(Op, code=OperationCode.FULLY_CONNECTED):
    """input @ weights.T + bias, for weights [units, depth] and an input cut into rows of `depth`.

    The result is [rows, units]. With `keep_dims`, `units` replaces the input's last dimension.
    `input_quantization` rounds each row of a float input to int8 first, as in a hybrid layer.
    """

    activation: FuseCode = FuseCode.NONE
    keep_dims: bool = False
    input_quantization: InputQuantization = InputQuantization.NONE

    forms = (
        _FULLY_CONNECTED,
        _FULLY_CONNECTED.extended(flag("keep_dims"), level=BEYOND_NNAPI),
        _FULLY_CONNECTED.extended(flag("keep_dims"), INPUT_QUANTIZATION, level=BEYOND_NNAPI),
    )
    types = (
        *typings(*FLOATS, *QUANT8S),
        *MIXED_TYPINGS,
        *beyond(*QUANT8S, R=QUANT16_SYMM),
        *beyond(QUANT8_SIGNED, W=PER_CHANNEL, R=QUANT16_SYMM),
    )
    checks = (scales_along(0),)
    limits = (
        Limit(_shapes_fit),
        Limit(scales_along(0)),
        Limit(output_scale_above_product, lifted_at=3),
    )
    android_checks = (_shapes_fit, bias_scale_is_product)
    accepts_empty = True
    method = arguments(quantization=None)

    def infer(self, x: OperandType, weights: OperandType, bias: OperandType) -> Dims:
        require_hybrid(self.input_quantization, x)
        require_rank(weights, "weight matrix", 2)
        require(weights.size, f"the weight matrix is {weights}; expected at least one element")
        units, depth = weights.dims
        require_dims(bias, "bias", [units])
        if self.keep_dims:
            require_dims(x, "input", [*x.dims[:-1], depth])
            return (*x.dims[:-1], units)
        require(
            x.size % depth == 0,
            f"the input is {x}; expected a multiple of {depth} elements, for {weights}",
        )
        return x.size // depth, units

    def multiply_adds(self, inputs: OperandTypes, output: OperandType) -> int:
        return output.size * inputs[1].dims[1]

    @decomposition(exact=always)
    def on_rows(
        self, b: Builder, x: Symbol, weights: Symbol, bias: Symbol, out: OperandType
    ) -> Symbol:
        rows = b.reshape(x, shape=(-1, weights.type.dims[1]))
        return b.fully_connected(rows, weights, bias, out=out, **vars(self) | {"keep_dims": False})

    @decomposition()
    def as_1x1_convolution(
        self, b: Builder, x: Symbol, weights: Symbol, bias: Symbol, out: OperandType
    ) -> Symbol | None:
        if not x.type.is_quantized:
            return None
        units, depth = weights.type.dims
        pixels = b.reshape(x, shape=(1, 1, -1, depth))
        filters = b.reshape(weights, shape=(units, 1, 1, depth))
        return b.conv_2d(pixels, filters, bias, activation=self.activation, out=out)


def _batches_of_first(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    a, b = inputs
    if a.rank != b.rank or a.rank not in _ANDROID_RANKS:
        return f"a is {a} and b is {b}; expected the same rank, of 2, 3 or 4"
    if outputs[0].dims[:-2] != a.dims[:-2]:
        return f"b is {b}; expected the batch dimensions of a, which is {a}"
    return None


class BatchMatmul(Op, code=OperationCode.BATCH_MATMUL, level=6):
    """a @ b over the last two dimensions, each transposed on request. The others broadcast."""

    transpose_a: bool = False
    transpose_b: bool = False
    input_quantization: InputQuantization = InputQuantization.NONE

    forms = (_BATCH_MATMUL, _BATCH_MATMUL.extended(INPUT_QUANTIZATION, level=BEYOND_NNAPI))
    types = (
        *typings(*FLOATS, QUANT8_SIGNED, dtypes.INT32),
        *beyond(QUANT16_SYMM),
        *beyond(FLOAT32, QUANT8_SIGNED, QUANT16_SYMM, W=dtypes.QUANT8_SYMM),
        *beyond(FLOAT32, QUANT16_SYMM, W=QUANT8_SIGNED),
        *beyond(FLOAT32, W=dtypes.PER_CHANNEL),
    )
    android_checks = (_batches_of_first,)
    method = arguments(quantization=None)

    def infer(self, a: OperandType, b: OperandType) -> Dims:
        require_hybrid(self.input_quantization, a)
        require(min(a.rank, b.rank) >= 2, f"a is {a} and b is {b}; expected rank 2 or more")
        rows, depth = _matrix(a, self.transpose_a)
        b_rows, columns = _matrix(b, self.transpose_b)
        require(
            depth == b_rows,
            f"b gives matrices of {b_rows} x {columns}; expected {depth} rows, since a gives"
            f" {rows} x {depth}",
        )
        return (*broadcast(a.dims[:-2], b.dims[:-2]), rows, columns)

    def multiply_adds(self, inputs: OperandTypes, output: OperandType) -> int:
        return output.size * _matrix(inputs[0], self.transpose_a)[1]

    @decomposition()
    def as_fully_connected(
        self, b: Builder, x: Symbol, y: Symbol, out: OperandType
    ) -> Symbol | None:
        is_shared, batches = math.prod(y.type.dims[:-2]) == 1, out.dims[:-2]
        count = 1 if is_shared else math.prod(batches)
        is_hybrid = x.type.code is not y.type.code or self.input_quantization
        if is_hybrid or count > _MAX_UNROLLED_MATRICES:
            return None

        def matrices(z: Symbol, transposes: bool) -> list[Symbol]:
            """Return `count` matrices, each with rows to be multiplied."""
            *own, rows, columns = z.type.dims
            if not is_shared and math.prod(own) != count:
                z = b.broadcast_to(z, shape=(*batches, rows, columns))
            if transposes:
                z = b.transpose(b.reshape(z, shape=(-1, rows, columns)), axes=(0, 2, 1))
            z = b.reshape(z, shape=(-1, rows if transposes else columns))
            return b.split(z, axis=0, count=count) if count > 1 else [z]

        sums = OperandType(INT32, scale=float(np.float32(x.type.scale * y.type.scale)))
        bias = b.constant(np.zeros(out.dims[-1]), sums if x.type.is_quantized else x.type)
        pairs = zip(matrices(x, self.transpose_a), matrices(y, not self.transpose_b), strict=True)
        products = [b.fully_connected(rows, weights, bias, out=out) for rows, weights in pairs]
        return b.concatenation(*products) if count > 1 else products[0]

    @decomposition(exact=always)
    def as_sum_of_products(
        self, b: Builder, x: Symbol, y: Symbol, out: OperandType
    ) -> Symbol | None:
        if out.code is not INT32:
            return None
        # Both become [..., rows, columns, depth], with 1 for the axis that they lack.
        rows, columns = _transposed(b, x, self.transpose_a), _transposed(b, y, not self.transpose_b)
        products = b.mul(b.expand_dims(rows, axis=-2), b.expand_dims(columns, axis=-3))
        return b.reduce_sum(products, axes=(-1,))


def _transposed(b: Builder, x: Symbol, transposes: bool) -> Symbol:
    *batch, rows, columns = range(x.type.rank)
    return b.transpose(x, axes=(*batch, columns, rows)) if transposes else x


def _matrix(operand: OperandType, transposed: bool) -> Dims:
    return operand.dims[:-3:-1] if transposed else operand.dims[-2:]
