"""Types and rules of the operations that multiply by weights: convolutions and matrix products."""

from nnapi_py.core.types import OperandTypes
from nnapi_py.declare import dtypes
from nnapi_py.declare.dtypes import QUANT8S, QUANT16_SYMM, beyond
from nnapi_py.declare.op import Rule

# Scales arrive as float32, so a product computed elsewhere differs in its last digits.
_SCALE_TOLERANCE = 1e-6

# What model files hold and NNAPI may not: 8-bit weights of any kind beside any activations.
MIXED_TYPINGS = tuple(
    typing
    for weights in (dtypes.PER_CHANNEL, dtypes.QUANT8_SYMM, *QUANT8S)
    for typing in (
        *beyond(dtypes.FLOAT32, *QUANT8S, W=weights),
        *beyond(QUANT16_SYMM, W=weights, B=dtypes.INT32),
        *beyond(QUANT16_SYMM, W=weights, B=dtypes.INT64),
    )
)


def scales_along(axis: int) -> Rule:
    """Weights with a scale for each channel, which are the second input, have them on `axis`."""

    def rule(inputs: OperandTypes, _: OperandTypes) -> str | None:
        channels = inputs[1].channels
        if channels is not None and channels.axis != axis:
            return f"the weights' scales run along dimension {channels.axis}; expected {axis}"
        return None

    return rule


def bias_scale_is_product(inputs: OperandTypes, _: OperandTypes) -> str | None:
    """The bias, which is the third input, counts in the steps of input times weights."""
    x, weights, bias = inputs[:3]
    if not x.is_quantized or weights.channels is not None:
        return None
    product = x.scale * weights.scale
    if abs(product - bias.scale) > _SCALE_TOLERANCE * min(product, bias.scale):
        return (
            f"the bias's scale is {bias.scale:.7g}; expected {product:.7g}, the input's"
            f" {x.scale:.7g} times the weights' {weights.scale:.7g}"
        )
    return None
