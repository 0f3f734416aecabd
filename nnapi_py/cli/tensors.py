"""A tensor's type in a report, and as text."""

from nnapi_py.cli.terminal import Report
from nnapi_py.core import shapes
from nnapi_py.core.types import OperandType


def tensor_facts(operand: OperandType, name: str) -> Report:
    """What `nn.Tensor` tells of it."""
    return {
        "name": name,
        "dtype": operand.dtype.name,
        "shape": operand.shape,
        "scale": operand.scale,
        "zero_point": operand.zero_point,
    }


def type_text(facts: Report) -> str:
    """'uint8[1, 8] (scale 0.5, zero point 128)'."""
    quantization = " (scale {scale:.7g}, zero point {zero_point})".format_map(facts)
    return f"{facts['dtype']}{shapes.describe(facts['shape'])}{quantization * bool(facts['scale'])}"
