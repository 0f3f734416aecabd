"""Makes tensors from parameters or from another tensor's shape."""

import math

import numpy as np

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, broadcast, normalize_axis
from nnapi_py.core.types import OperandType
from nnapi_py.declare import dtypes
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import FLOAT32, FLOATS, INT32, INT64, INTEGERS, or_any_type, typings
from nnapi_py.declare.op import REQUIRED, Op, arguments
from nnapi_py.declare.slots import INPUT, Form, N, T, real, tensor
from nnapi_py.declare.vectors import checked_sizes, row, single
from nnapi_py.ops.comparison import Select


class Fill(Op, code=OperationCode.FILL, level=4):
    """A tensor of `shape` with `value` everywhere."""

    shape: tuple[int, ...]
    value: float = 0

    forms = (Form((row("shape"), real("value"))),)
    types = or_any_type(*typings(*FLOATS), *typings(INT32, S=OperandCode.INT32))
    method = arguments("shape", "value", "dtype", dtype="float32")

    def infer(self) -> Dims:
        return checked_sizes(self.shape, "shape")

    @decomposition(exact=always)
    def as_broadcast(self, b: Builder, out: OperandType) -> Symbol:
        return b.broadcast_to(
            b.constant(np.asarray(self.value).astype(out.dtype), out), shape=self.shape
        )


class Range(Op, name="RANGE"):
    """The numbers from `start` on, in steps of `delta`, that come before `limit`."""

    limit: float
    start: float = 0
    delta: float = 1

    forms = (Form((single("start", T), single("limit", T), single("delta", T))),)
    types = typings(FLOAT32, *INTEGERS)
    method = arguments("start", "limit", "delta", "dtype", start=REQUIRED, dtype="int32")

    def infer(self) -> Dims:
        steps = (self.limit - self.start) / self.delta if self.delta else math.nan
        require(
            0 <= steps < math.inf,
            f"steps of {self.delta:g} do not lead from {self.start:g} to {self.limit:g}",
        )
        # In float32, as TFLite counts them: 0.3 is then three steps of 0.1, and not a little more.
        return (math.ceil(steps if isinstance(self.delta, int) else np.float32(min(steps, 2**62))),)


class Rank(Op, code=OperationCode.RANK, level=4):
    """The number of the input's dimensions, as a scalar."""

    forms = (Form((INPUT,), (tensor("output", OperandCode.INT32),)),)
    types = or_any_type(
        *typings(*FLOATS, INT32, *dtypes.QUANTIZED, dtypes.PER_CHANNEL, dtypes.BOOL8)
    )
    reads_values = False

    def infer(self, x: OperandType) -> Dims:
        return ()


class Shape(Op, name="SHAPE"):
    """The input's dimensions."""

    forms = (Form((INPUT,), (tensor("output", N),)),)
    types = or_any_type()
    reads_values = False
    method = arguments("dtype", dtype="int32")

    def infer(self, x: OperandType) -> Dims:
        return (x.rank,)


class MatrixDiag(Op, name="MATRIX_DIAG"):
    """A square matrix for each row of the input, with the row on its diagonal and 0 elsewhere."""

    forms = (Form((INPUT,)),)
    types = Select.types

    def infer(self, x: OperandType) -> Dims:
        return (*x.dims, x.dims[normalize_axis(-1, x.rank)])

    @decomposition(exact=always)
    def as_select(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        places = np.arange(x.type.dims[-1])
        is_diagonal = b.equal(b.constant(places[:, np.newaxis]), b.constant(places))
        return b.select(is_diagonal, b.expand_dims(x, axis=-1), b.constant([0], x.type))


class BroadcastArgs(Op, name="BROADCAST_ARGS"):
    """The shape to which the shapes `a` and `b` broadcast."""

    a: tuple[int, ...]
    b: tuple[int, ...]

    forms = (Form((row("a"), row("b")), (tensor("output", N),)),)
    types = (*typings(INT32), *typings(INT64, N=INT64))
    method = None

    def infer(self) -> Dims:
        return (len(broadcast(self.a, self.b)),)
