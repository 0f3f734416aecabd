"""Normalisations: each element is scaled by a statistic of its neighbours."""

from functools import reduce

from nnapi_py.core.codes import Layout, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.decomposition import Builder, Symbol, decomposition, in_float32
from nnapi_py.declare.dtypes import FLOATS, QUANT8S, typings
from nnapi_py.declare.op import Limit
from nnapi_py.declare.rules import output_quantization, up_to_4d
from nnapi_py.declare.slots import LAYOUT, UP_TO_4D, Form, Slot, real, scalar, tensor
from nnapi_py.declare.vectors import with_axis
from nnapi_py.ops.axis import AlongAxis
from nnapi_py.ops.window import ImageOp

# A quantised unit vector always has this many steps to 1, and 0 in the middle of its range.
UNIT_STEPS = 128
# A shorter vector is scaled as if it were this long.
LEAST_LENGTH = 1e-6
_MAX_UNROLLED_RADIUS = 32


def _forms(*parameters: Slot) -> tuple[Form, Form]:
    plain = Form((tensor("input", ranks=UP_TO_4D), *parameters))
    return plain, plain.extended(scalar("axis"), level=3)


def _is_image(inputs: OperandTypes, _: OperandTypes) -> str | None:
    return None if len(inputs[0].shape or ()) == 4 else f"the input {inputs[0]} is not of rank 4"


class AxisNormalization(AlongAxis):
    """A normalisation along one axis."""

    limits = (Limit(_is_image, lifted_at=3),)


class L2Normalization(AxisNormalization, code=OperationCode.L2_NORMALIZATION):
    """Scales each vector along `axis` to a length of 1."""

    forms = _forms()
    types = (*typings(*FLOATS), *typings(*QUANT8S, level=3))
    checks = (output_quantization(1 / UNIT_STEPS, UNIT_STEPS),)
    android_checks = (up_to_4d,)
    output_range = (-1, 1)


class LocalResponseNormalization(
    AxisNormalization, code=OperationCode.LOCAL_RESPONSE_NORMALIZATION
):
    """x / (bias + alpha * s) ** beta, where s sums the squares within `radius` along `axis`."""

    radius: int
    bias: float = 1.0
    alpha: float = 1.0
    beta: float = 0.5

    forms = _forms(scalar("radius"), real("bias"), real("alpha"), real("beta"))
    types = typings(*FLOATS)
    android_checks = (up_to_4d,)

    def infer(self, x: OperandType) -> Dims:
        require(self.radius >= 0, f"the radius is {self.radius}; expected 0 or more")
        return super().infer(x)

    @decomposition()
    @in_float32
    def as_shifted_sums(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        dims, axis = x.type.dims, self.axis % x.type.rank
        if (radius := min(self.radius, dims[axis] - 1)) > _MAX_UNROLLED_RADIUS:
            return None
        margins = tuple((radius, radius) if each == axis else (0, 0) for each in range(len(dims)))
        squares = b.pad(b.mul(x, x), paddings=margins)
        begins = (with_axis((0,) * len(dims), axis, at) for at in range(2 * radius + 1))
        total = reduce(b.add, (b.slice(squares, begin=begin, size=dims) for begin in begins))
        return b.mul(x, b.pow(b.add(b.mul(total, self.alpha), self.bias), -self.beta))


class InstanceNormalization(ImageOp, code=OperationCode.INSTANCE_NORMALIZATION, level=3):
    """Gives each channel of each image the mean `beta` and the standard deviation `gamma`."""

    gamma: float = 1.0
    beta: float = 0.0
    epsilon: float = 1e-5

    forms = (Form((tensor("input"), real("gamma"), real("beta"), real("epsilon"), LAYOUT)),)
    types = typings(*FLOATS)

    def infer(self, x: OperandType) -> Dims:
        self.image(x)
        return x.dims

    @decomposition()
    @in_float32
    def as_means(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        def mean(image: Symbol) -> Symbol:
            return b.mean(
                image, axes=(1, 2) if self.layout is Layout.NHWC else (2, 3), keep_dims=True
            )

        deviation = b.sub(x, mean(x))
        factor = b.rsqrt(b.add(mean(b.mul(deviation, deviation)), self.epsilon))
        return b.add(b.mul(deviation, b.mul(factor, self.gamma)), self.beta)
