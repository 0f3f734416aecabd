"""Vendor and extension operations, whose operands NNAPI does not check."""

from nnapi_py.core.codes import OperationCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.shapes import Shape
from nnapi_py.core.types import OperandType
from nnapi_py.declare.dtypes import FLOAT32, typings
from nnapi_py.declare.op import Op
from nnapi_py.declare.slots import ANY, Form, tensor

ANY_INPUTS = (tensor("input", ANY, optional=True, many=True),)


class Opaque(Op):
    """Takes any operands. Only whoever defines it can tell the shapes of its results."""

    forms = (Form(ANY_INPUTS, (tensor("output", ANY, many=True),)),)
    types = typings(FLOAT32)
    accepts_empty = True
    sizes_depend_on_values = True
    is_pure = False
    method = None

    def infer(self, *inputs: OperandType | None) -> Shape | list[Shape]:
        raise OpFailedError("nothing here defines it")


class OemOperation(Opaque, code=OperationCode.OEM_OPERATION):
    """What vendors used before there were extensions. A model can hold it; no device runs it."""
