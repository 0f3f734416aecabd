"""SOFTMAX and LOG_SOFTMAX."""

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, in_float32
from nnapi_py.declare.dtypes import FLOATS, QUANT8S, QUANT16_SYMM, beyond, typings
from nnapi_py.declare.op import Limit
from nnapi_py.declare.rules import up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, real, scalar
from nnapi_py.ops.activation import ACTIVATION_TYPES, PROBABILITY_OUTPUT
from nnapi_py.ops.axis import AlongAxis


def _is_2d_or_4d(inputs: OperandTypes, _: OperandTypes) -> str | None:
    is_odd = len(inputs[0].shape or ()) % 2
    return f"the input {inputs[0]} is not of rank 2 or 4" if is_odd else None


class Distribution(AlongAxis):
    """Weighs each element along `axis` by exp(beta * x)."""

    beta: float = 1.0


_LAST_AXIS = Form((INPUT_UP_TO_4D, real("beta")))


class Softmax(Distribution, code=OperationCode.SOFTMAX):
    """exp(beta * x), divided by its sum along `axis`."""

    forms = (_LAST_AXIS, _LAST_AXIS.extended(scalar("axis"), level=3))
    types = ACTIVATION_TYPES
    limits = (Limit(_is_2d_or_4d, lifted_at=3),)
    android_checks = (up_to_4d, PROBABILITY_OUTPUT)
    accepts_empty = True
    output_range = (0, 1)

    def infer(self, x: OperandType) -> Dims:
        require(self.beta > 0, f"beta is {self.beta:g}; expected more than 0")
        return super().infer(x)


class LogSoftmax(Distribution, code=OperationCode.LOG_SOFTMAX, level=3):
    """The logarithm of SOFTMAX."""

    forms = (Form((INPUT, real("beta"), scalar("axis"))),)
    types = (*typings(*FLOATS), *beyond(*QUANT8S, QUANT16_SYMM))
    output_range = (-16, 0)

    def infer(self, x: OperandType) -> Dims:
        is_valid = self.beta > 0 or not x.is_quantized
        require(is_valid, f"beta is {self.beta:g}; expected more than 0 with a quantised input")
        return super().infer(x)

    @decomposition()
    @in_float32
    def without_beta(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if self.beta == 1:
            return None
        # The greatest comes off first, or the product's rounding would swamp the differences.
        below = b.sub(x, b.reduce_max(x, axes=(self.axis,), keep_dims=True))
        return b.log_softmax(b.mul(below, self.beta), axis=self.axis)
