"""Changes of element type."""

from collections.abc import Sequence

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare import dtypes
from nnapi_py.declare.decomposition import REAL, Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import (
    BOOL8,
    FLOATS,
    INT32,
    QUANT8,
    QUANT8_SYMM,
    QUANT8S,
    QUANTIZED,
    Typing,
    typings,
)
from nnapi_py.declare.op import Limit, arguments
from nnapi_py.declare.rules import up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, R, tensor
from nnapi_py.ops.arithmetic import NUMBERS, Elementwise

_RESULT = (tensor("output", R),)
_16_BITS = (dtypes.FLOAT16, dtypes.QUANT16, dtypes.QUANT16_SYMM)


def conversions(
    sources: Sequence[OperandCode], results: Sequence[OperandCode], level: int = 1
) -> tuple[Typing, ...]:
    """A typing from each of `sources` to each of `results`."""
    return tuple(each for result in results for each in typings(*sources, R=result, level=level))


class Conversion(Elementwise):
    """An operation whose output's declared type says what to convert to."""

    forms = (Form((INPUT,), _RESULT),)


def _keeps_shape(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    (x,), (output,) = inputs, outputs
    if x.shape and output.shape and output.is_static and x.shape != output.shape:
        return f"the output is {output}; expected the input's shape {shapes.describe(x.shape)}"
    return None


_CASTABLE = (*FLOATS, dtypes.INT32, QUANT8)
_CASTABLE_BEYOND = (*NUMBERS, BOOL8, dtypes.QUANT16)


class Cast(Conversion, code=OperationCode.CAST, level=3):
    """The stored numbers in another type, with no regard to scales and zero points.

    Fractions are cut off, and what a quantised type cannot hold becomes its nearest limit.
    """

    types = (
        *conversions(_CASTABLE, _CASTABLE),
        *(typings(code, R=code, level=4)[0] for code in (BOOL8, *QUANTIZED) if code is not QUANT8),
        *conversions(_CASTABLE_BEYOND, _CASTABLE_BEYOND, BEYOND_NNAPI),
        *conversions((QUANT8_SYMM,), (INT32,), BEYOND_NNAPI),
    )
    limits = (Limit(_keeps_shape),)
    method = arguments("dtype")

    def output_type(
        self, role: str, code: OperandCode, inputs: Sequence[OperandType | None]
    ) -> OperandType:
        return OperandType(code, scale=1.0)

    @decomposition(exact=always)
    def as_select(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        return (
            b.select(x, b.constant([1], out), b.constant([0], out))
            if x.type.code is BOOL8
            else None
        )

    @decomposition(exact=always)
    def as_comparison(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        return b.not_equal(x, 0) if out.code is BOOL8 else None


class Quantize(Conversion, code=OperationCode.QUANTIZE, level=3):
    """The nearest numbers that the output can stand for. Beyond NNAPI it also requantises."""

    types = (
        *conversions(FLOATS, QUANT8S),
        *conversions((*FLOATS, *QUANTIZED), QUANTIZED, BEYOND_NNAPI),
    )
    accepts_empty = True
    method = arguments("dtype", "quantization")

    @decomposition()
    def through_float32(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        return b.quantize(b.convert(x, REAL), out=out)


class Dequantize(Conversion, code=OperationCode.DEQUANTIZE):
    """The real numbers that the input stands for. Beyond NNAPI it also widens float16."""

    forms = (Form((INPUT_UP_TO_4D,), _RESULT),)
    types = (
        *conversions((*QUANT8S, dtypes.QUANT8_SYMM, dtypes.PER_CHANNEL), FLOATS),
        *conversions(_16_BITS, (dtypes.FLOAT32,), BEYOND_NNAPI),
    )
    android_checks = (up_to_4d,)
    accepts_empty = True
    method = arguments("dtype", dtype="float32")
