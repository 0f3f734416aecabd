"""Rules about operand types that several families of operations share."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.op import Rule
from nnapi_py.declare.sizes import wrong_shape


def require_rank(operand: OperandType, role: str, rank: int) -> None:
    """Fail the computation unless `operand` has this rank."""
    if operand.rank != rank:
        complaint = f"the {role} is {operand}, of rank {operand.rank}; expected {rank}"
        raise wrong_shape(operand, (None,) * rank, complaint)


def require_dims(operand: OperandType, role: str, dims: Sequence[int]) -> None:
    """Fail the computation unless `operand` has this shape."""
    if operand.dims != tuple(dims):
        complaint = f"the {role} is {operand}; expected the shape {list(dims)}"
        raise wrong_shape(operand, tuple(dims), complaint)


def up_to_4d(inputs: OperandTypes, _: OperandTypes) -> str | None:
    """No input has more than four dimensions."""
    for position, operand in enumerate(inputs):
        if len(operand.shape or ()) > 4:
            return f"input {position} is {operand}; expected rank 4 at most"
    return None


def output_quantization(scale: float, zero_point: int) -> Rule:
    """A quantised output has this scale, and this zero point counted from its least value."""

    def rule(_: OperandTypes, outputs: OperandTypes) -> str | None:
        output = outputs[0]
        if not output.is_quantized:
            return None
        zero = np.iinfo(output.dtype).min + zero_point
        if (output.scale, output.zero_point) != (scale, zero):
            expected = f"the scale 1/{1 / scale:g} and the zero point {zero}"
            return f"the output is {output}; expected {expected}"
        return None

    return rule


def same_quantization(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    """The outputs have the first input's scale and zero point."""
    for position, output in enumerate(outputs):
        if output.is_quantized and output.quantization != inputs[0].quantization:
            return f"output {position} is {output}; expected the quantisation of {inputs[0]}"
    return None


def output_scale_above_product(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    """The output's steps are coarser than those of the product of the first two inputs."""
    product = inputs[0].scale * inputs[1].scale
    if outputs[0].is_quantized and outputs[0].scale <= product:
        return (
            f"the output's scale is {outputs[0].scale:.7g}; expected more than {product:.7g},"
            " the product of the scales of inputs 0 and 1"
        )
    return None
