"""Normalisations: each element is scaled by a statistic of its neighbours."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, normalize_axis
from nnapi_py.core.types import OperandType
from nnapi_py.ops.base import Limit, Op
from nnapi_py.ops.slots import (
    FLOATS,
    LAYOUT,
    QUANT8S,
    UP_TO_4D,
    Form,
    Slot,
    real,
    scalar,
    tensor,
    typings,
)
from nnapi_py.ops.window import ImageOp

# A quantised unit vector always has this many steps to 1, and 0 in the middle of its range.
UNIT_STEPS = 128


def _forms(*parameters: Slot) -> tuple[Form, Form]:
    plain = Form((tensor("input", ranks=UP_TO_4D), *parameters))
    return plain, plain.extended(scalar("axis"), level=3)


def _is_image(inputs: Sequence[OperandType], _: Sequence[OperandType]) -> str | None:
    return None if len(inputs[0].shape or ()) == 4 else f"the input {inputs[0]} is not of rank 4"


def _up_to_4d(inputs: Sequence[OperandType], _: Sequence[OperandType]) -> str | None:
    return None if inputs[0].rank <= 4 else f"the input is {inputs[0]}; expected rank 4 at most"


def _spans_unit_range(_: Sequence[OperandType], outputs: Sequence[OperandType]) -> str | None:
    (output,) = outputs
    if not output.is_quantized:
        return None
    middle = np.iinfo(output.dtype).min + UNIT_STEPS
    if (output.scale, output.zero_point) != (1 / UNIT_STEPS, middle):
        return f"the output is {output}; expected the scale 1/128 and the zero point {middle}"
    return None


class AxisNormalization(Op):
    """A normalisation along one axis."""

    axis: int = -1

    limits = (Limit(_is_image, lifted_at=3),)

    def infer(self, x: OperandType) -> Dims:
        normalize_axis(self.axis, x.rank)
        return x.dims


class L2Normalization(AxisNormalization, code=OperationCode.L2_NORMALIZATION):
    """Scales each vector along `axis` to a length of 1."""

    forms = _forms()
    types = (*typings(*FLOATS), *typings(*QUANT8S, level=3))
    checks = (_spans_unit_range,)
    android_checks = (_up_to_4d,)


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
    android_checks = (_up_to_4d,)

    def infer(self, x: OperandType) -> Dims:
        require(self.radius >= 0, f"the radius is {self.radius}; expected 0 or more")
        return super().infer(x)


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
