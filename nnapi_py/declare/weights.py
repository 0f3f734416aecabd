"""The types of the operations that multiply by weights: convolutions and matrix products."""

from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.types import OperandTypes
from nnapi_py.declare.dtypes import (
    FLOAT32,
    INT32,
    INT64,
    PER_CHANNEL,
    QUANT8_SYMM,
    QUANT8S,
    QUANT16_SYMM,
    typings,
)
from nnapi_py.declare.op import Rule

# What model files hold and NNAPI may not: 8-bit weights of any kind beside any activations.
MIXED_TYPINGS = tuple(
    typing
    for weights in (PER_CHANNEL, QUANT8_SYMM, *QUANT8S)
    for typing in (
        *typings(FLOAT32, *QUANT8S, W=weights, level=BEYOND_NNAPI),
        *typings(QUANT16_SYMM, W=weights, B=INT32, level=BEYOND_NNAPI),
        *typings(QUANT16_SYMM, W=weights, B=INT64, level=BEYOND_NNAPI),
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
