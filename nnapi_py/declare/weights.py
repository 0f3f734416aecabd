"""Types and rules of the operations that multiply by weights: convolutions and matrix products."""

from nnapi_py.core.dynamic_quantization import InputQuantization
from nnapi_py.core.errors import require
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare import dtypes
from nnapi_py.declare.dtypes import FLOAT32, QUANT8_SYMM, QUANT8S, QUANT16_SYMM, beyond
from nnapi_py.declare.op import Rule
from nnapi_py.declare.slots import scalar

# Scales arrive as float32, so a product computed elsewhere differs in its last digits.
_SCALE_TOLERANCE = 1e-6

QUANTIZED_WEIGHTS = (*WEIGHT_FORMATS, QUANT8_SYMM, *QUANT8S, QUANT16_SYMM)
# What model files hold and NNAPI may not: quantised weights of any kind beside any activations.
MIXED_TYPINGS = tuple(
    typing
    for weights in QUANTIZED_WEIGHTS
    for typing in (
        *beyond(dtypes.FLOAT32, *QUANT8S, W=weights),
        *beyond(QUANT16_SYMM, W=weights, B=dtypes.INT32),
        *beyond(QUANT16_SYMM, W=weights, B=dtypes.INT64),
    )
)
INPUT_QUANTIZATION = scalar("input_quantization", parse=InputQuantization)


def require_hybrid(mode: InputQuantization, x: OperandType) -> None:
    """Fail the computation if a layer is to quantise an input that is not float32."""
    require(
        mode is InputQuantization.NONE or x.code is FLOAT32,
        f"the input is {x}; expected TENSOR_FLOAT32, since it is quantised at the run",
    )


def scales_along(axis: int) -> Rule:
    """Weights with a scale for each channel, which are the second input, have them on `axis`."""

    def rule(inputs: OperandTypes, _: OperandTypes) -> str | None:
        channels = inputs[1].channels
        if inputs[1].blocks and inputs[0].is_quantized:
            return f"the input is {inputs[0]}; expected a float, as the weights are in blocks"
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
