"""Changes of element type."""

from collections.abc import Sequence

import numpy as np

from nnapi_py.core import shapes
from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.quantization import round_half_away
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare import dtypes
from nnapi_py.declare.decomposition import REAL, Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import (
    BOOL8,
    COMPLEX64,
    FLOAT32,
    FLOATS,
    INT32,
    INTEGERS,
    QUANT8,
    QUANT8_SYMM,
    QUANT8S,
    QUANT16,
    QUANT16_SYMM,
    QUANTIZED,
    UNSIGNED,
    Typing,
    typings,
)
from nnapi_py.declare.op import Limit, Op, arguments
from nnapi_py.declare.rules import up_to_4d
from nnapi_py.declare.slots import INPUT, INPUT_UP_TO_4D, Form, R, S, real, scalar, tensor
from nnapi_py.ops.arithmetic import NUMBERS, RARE_NUMBERS, Elementwise

_RESULT = (tensor("output", R),)
_16_BITS = (dtypes.FLOAT16, dtypes.QUANT16, dtypes.QUANT16_SYMM)
_PER_CHANNEL = [code for code, row in WEIGHT_FORMATS.items() if row.bits >= 8]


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


_CASTABLE = (*FLOATS, INT32, QUANT8)
_EVERY_TYPE = (*NUMBERS, *RARE_NUMBERS, BOOL8, QUANT16, COMPLEX64)
# NNAPI has no plain integers of 8 or 16 bits, so quantised types stand in for them.
STORED_INTEGERS = (*INTEGERS, *UNSIGNED, *QUANT8S, QUANT16, QUANT16_SYMM)


class Cast(Conversion, code=OperationCode.CAST, level=3):
    """The stored numbers in another type, with no regard to scales and zero points.

    Fractions are cut off, and what a quantised type cannot hold becomes its nearest limit.
    So does a float that no integer type holds; NaN gives 0. A complex number gives its real part.
    """

    types = (
        *conversions(_CASTABLE, _CASTABLE),
        *(typings(code, R=code, level=4)[0] for code in (BOOL8, *QUANTIZED) if code is not QUANT8),
        *conversions(_EVERY_TYPE, _EVERY_TYPE, BEYOND_NNAPI),
        *conversions((QUANT8_SYMM,), (INT32,), BEYOND_NNAPI),
    )
    limits = (Limit(_keeps_shape),)
    method = arguments("dtype")

    def output_type(
        self, role: str, code: OperandCode, inputs: Sequence[OperandType | None]
    ) -> OperandType:
        return OperandType(code, scale=1.0)

    @decomposition(exact=always)
    def of_real_part(self, b: Builder, x: Symbol, out: OperandType) -> Symbol | None:
        if x.type.code is not COMPLEX64 or out.code in (COMPLEX64, BOOL8):
            return None
        return b.cast(b.real(x), out=out)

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
        *conversions((FLOAT32,), _PER_CHANNEL, BEYOND_NNAPI),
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
        *conversions((*_16_BITS, *WEIGHT_FORMATS), (dtypes.FLOAT32,), BEYOND_NNAPI),
    )
    android_checks = (up_to_4d,)
    accepts_empty = True
    method = arguments("dtype", dtype="float32")


class WrappingCast(Conversion, name="WRAPPING_CAST"):
    """The low bits of each stored integer, as C converts to a type that cannot hold it."""

    types = conversions(STORED_INTEGERS, STORED_INTEGERS)
    method = None


class Requantize(Conversion, name="REQUANTIZE"):
    """Requantises stored integers in fixed point, by parameters and not by their types."""

    input_scale: float = 1
    output_scale: float = 1
    input_zero_point: int = 0
    output_zero_point: int = 0

    forms = (
        Form(
            (
                INPUT,
                real("input_scale"),
                real("output_scale"),
                scalar("input_zero_point"),
                scalar("output_zero_point"),
            ),
            _RESULT,
        ),
    )
    types = conversions((INT32, *QUANTIZED), (INT32, *QUANTIZED))
    method = None

    def infer(self, *inputs: OperandType) -> Dims:
        for scale in (self.input_scale, self.output_scale):
            require(0 < scale < np.inf, f"a scale is {scale:g}; expected more than 0")
        return inputs[0].dims


def _has_item_size(inputs: Sequence[OperandType], outputs: Sequence[OperandType]) -> str | None:
    if inputs[0].nbytes != outputs[0].nbytes:
        return f"the output is {outputs[0]}; expected the {inputs[0].nbytes} bytes of the input"
    return None


class Bitcast(Op, name="BITCAST"):
    """The same bytes as elements of `item_size` bytes. A last axis holds the parts of the wider."""

    item_size: int

    forms = (Form((INPUT, scalar("item_size")), _RESULT),)
    types = conversions(_EVERY_TYPE, [code for code in _EVERY_TYPE if code is not BOOL8])
    checks = (_has_item_size,)
    method = None

    def infer(self, x: OperandType) -> Dims:
        given = x.dtype.itemsize
        require(self.item_size > 0, f"the item size is {self.item_size}; expected 1 or more")
        if given >= self.item_size:
            return x.dims if given == self.item_size else (*x.dims, given // self.item_size)
        parts = self.item_size // given
        require(x.dims[-1:] == (parts,), f"the input is {x}; expected a last axis of {parts}")
        return x.dims[:-1]


class RoundToBfloat16(Elementwise, name="ROUND_TO_BFLOAT16"):
    """The nearest float32 that bfloat16 can hold, or the even one of two."""

    forms = (Form((INPUT,)),)
    types = typings(dtypes.FLOAT32)
    method = None


class AsScalar(Op, name="AS_SCALAR"):
    """A tensor's only element as a scalar operand, for a parameter that the model computes."""

    forms = (Form((INPUT,), (tensor("output", S),)),)
    types = typings(*INTEGERS, S=OperandCode.INT32)
    method = None

    def infer(self, x: OperandType) -> Dims:
        require(x.size == 1, f"the input is {x}; expected one element")
        return ()


class FakeQuant(Elementwise, name="FAKE_QUANT"):
    """x rounded to one of 2 ** bits levels from `low` to `high`, shifted so that 0 is a level."""

    low: float
    high: float
    bits: int = 8

    forms = (Form((INPUT, real("low"), real("high"), scalar("bits"))),)
    types = typings(FLOAT32)

    def infer(self, *inputs: OperandType) -> Dims:
        require(
            self.low < self.high and 0 < self.bits <= 16,
            f"it has {self.bits} bits from {self.low:g} to {self.high:g}; expected 1 to 16 bits"
            " and a rising range",
        )
        return inputs[0].dims

    @decomposition()
    def clamp_and_round(self, b: Builder, x: Symbol, out: OperandType) -> Symbol:
        last = 2**self.bits - 1
        step = (np.float32(self.high) - np.float32(self.low)) / last
        zero = round_half_away(np.clip(-np.float32(self.low) / step, 0, last))
        low, high = float(-zero * step), float((last - zero) * step)
        levels = b.mul(b.sub(b.minimum(b.maximum(x, low), high), low), float(1 / step))
        return b.add(b.mul(b.floor(b.add(levels, 0.5)), float(step)), low)
