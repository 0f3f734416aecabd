"""SVDF in integers."""

from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import QUANT8_SIGNED, QUANT16_SYMM, typings
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import INPUT, OUTPUT, B, Form, W, scalar, tensor
from nnapi_py.ops.recurrent import Svdf


class IntegerSvdf(Op, name="INTEGER_SVDF"):
    """SVDF with 8-bit activations and features, and a 16-bit state and time weights.

    As in LiteRT, only the output's range limits the result.
    """

    rank: int = 1

    forms = (
        Form(
            (
                INPUT,
                tensor("feature weights"),
                tensor("time weights", W),
                tensor("bias", B, optional=True),
                tensor("state", W),
                scalar("rank"),
            ),
            (tensor("new state", W), OUTPUT),
        ),
    )
    types = typings(QUANT8_SIGNED, W=QUANT16_SYMM)
    method = None

    def infer(self, *tensors: OperandType) -> list[Shape]:
        return Svdf(rank=self.rank).infer(*tensors)
