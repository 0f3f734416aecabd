"""The schema's name and number for the elements of an operand."""

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.types import OperandType
from nnapi_py.formats.files import TFLITE_IDENTIFIER
from nnapi_py.formats.tflite.schema import schema_for
from nnapi_py.formats.tflite.tensors import PACKED_CODES

# The type of a variable's handle, which no operand has.
RESOURCE = OperandType(OperandCode.MODEL)
_PACKED_ELEMENTS = {code: element for element, code in PACKED_CODES.items()}


def element_of(tensor: OperandType) -> str:
    """Return the schema's name for a tensor's elements."""
    if tensor is RESOURCE:
        return "RESOURCE"
    if tensor.extension or tensor.dtype.kind == "V":
        raise BadDataError(f"an operand is {tensor}, for which the format has no type")
    return _PACKED_ELEMENTS.get(tensor.code) or tensor.dtype.name.upper()


def element_number(tensor: OperandType) -> int:
    """Return the schema's number for a tensor's elements, which Circle's has too."""
    return schema_for(TFLITE_IDENTIFIER).number("TensorType", element_of(tensor))
