"""The feature levels that elementwise and data-moving operations ask for."""

import numpy as np
import pytest

from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.ir.spec import ModelSpec
from nnapi_py.ops.activation import Gelu, Tanh
from nnapi_py.ops.arithmetic import Add, Div, Mul, Sub
from nnapi_py.ops.conversion import Cast, Dequantize, Quantize
from nnapi_py.ops.joining import Concatenation, Pack
from nnapi_py.ops.padding import MirrorPad, Pad
from nnapi_py.ops.rearrangement import Reverse
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.softmax import Softmax
from nnapi_py.ops.unary import Rsqrt
from tests.support import add_operation, type_of

FLOAT, INT, LONG = (type_of(dtype, (2, 2)) for dtype in (np.float32, np.int32, np.int64))
BYTE, SHIFTED = type_of(np.uint8, (2, 2), 1), type_of(np.uint8, (2, 2), 1, 9)
ANY_FLOAT, FLOAT_3D, FLOAT_5D = (FLOAT.with_shape(shape) for shape in (None, (1,) * 3, (1,) * 5))
MARGINS = ((1, 1), (1, 1))


@pytest.mark.parametrize(
    ("op", "operands", "level"),
    [
        (Add(), (BYTE, BYTE, BYTE), 1),
        (Add(), (INT, INT, INT), 4),
        (Add(), (LONG, LONG, LONG), BEYOND_NNAPI),
        (Add(), (FLOAT_5D, FLOAT, ANY_FLOAT), BEYOND_NNAPI),
        (Add(), (FLOAT_5D, ANY_FLOAT, ANY_FLOAT), 1),
        (Sub(), (FLOAT, FLOAT, FLOAT), 2),
        (Sub(), (BYTE, BYTE, BYTE), 3),
        (Mul(), (BYTE, BYTE, BYTE), BEYOND_NNAPI),
        (Div(), (BYTE, BYTE, BYTE), BEYOND_NNAPI),
        (Tanh(), (BYTE, BYTE), 3),
        (Rsqrt(), (BYTE, BYTE), 7),
        (Gelu(), (FLOAT, FLOAT), BEYOND_NNAPI),
        (Softmax(), (FLOAT, FLOAT), 1),
        (Softmax(), (FLOAT_3D, FLOAT_3D), 3),
        (Softmax(axis=0), (FLOAT, FLOAT), 3),
        (Cast(), (FLOAT, BYTE), 3),
        (Cast(), (INT, FLOAT_3D), BEYOND_NNAPI),
        (Dequantize(), (BYTE, FLOAT), 1),
        (Quantize(), (BYTE, SHIFTED), BEYOND_NNAPI),
        (Reshape(shape=(2, 2)), (INT, INT), 6),
        (Concatenation(), (BYTE, BYTE), 1),
        (Concatenation(), (BYTE, SHIFTED), 3),
        (Pack(), (FLOAT, FLOAT_3D), 6),
        (Pack(), (FLOAT, FLOAT), BEYOND_NNAPI),
        (Pad(paddings=MARGINS), (BYTE, BYTE), 2),
        (Pad(paddings=MARGINS), (SHIFTED, SHIFTED), 3),
        (MirrorPad(paddings=MARGINS), (FLOAT, ANY_FLOAT), 7),
        (MirrorPad(paddings=MARGINS), (FLOAT_3D, ANY_FLOAT), BEYOND_NNAPI),
        (Reverse(axes=(0,)), (FLOAT, FLOAT), 7),
        (Reverse(axes=(0, 1)), (FLOAT, FLOAT), BEYOND_NNAPI),
    ],
)
def test_level(op, operands, level):
    spec = ModelSpec()
    *inputs, output = map(spec.add_operand, operands)
    add_operation(spec, op, inputs, [output])
    assert spec.need(spec.operations[0]).level == level
