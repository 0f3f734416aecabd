"""The operations of nnfw's NeuralNetworksEx.h, which are older spellings of the others.

Each inherits its meaning and its kernel. TRANSPOSE_CONV_EX is with the convolutions.
"""

import numpy as np

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.declare.dtypes import BOOL8, FLOATS, INT32, QUANT8, QUANT8S, typings
from nnapi_py.declare.op import Limit
from nnapi_py.declare.slots import ANY, INPUT, Form, T, real, scalar, tensor, vector
from nnapi_py.declare.vectors import row, single
from nnapi_py.ops import activation, arithmetic, comparison, indexing, joining, reduction, unary
from nnapi_py.ops.arithmetic import OPERANDS
from nnapi_py.ops.conversion import Cast, conversions
from nnapi_py.ops.indexing import INDICES
from nnapi_py.ops.joining import AXIS, COUNT, INPUTS

_NUMBERS = (*FLOATS, INT32, *QUANT8S)
_TYPES = typings(*_NUMBERS)


def _are_tensors(inputs: OperandTypes, outputs: OperandTypes) -> str | None:
    for operand in (*inputs, *outputs):
        if operand.code not in (*_NUMBERS, BOOL8):
            return f"an operand is {operand}; expected a tensor of numbers or truth values"
    return None


class Untyped(arithmetic.Elementwise):
    """nnfw's clients had no BOOL8, so a tensor of any type may hold truth values, as 0 and 1."""

    limits = (Limit(_are_tensors),)
    checks = (_are_tensors,)


_TRUTH = (tensor("output", ANY),)


class ComparisonEx(Untyped, comparison.Comparison):
    """A comparison whose output may be declared as any type."""

    forms = (Form(OPERANDS, _TRUTH),)


class EqualEx(ComparisonEx, comparison.Equal, code=OperationCode.EQUAL_EX):
    """a == b."""


class NotEqualEx(ComparisonEx, comparison.NotEqual, code=OperationCode.NOT_EQUAL_EX):
    """a != b."""


class GreaterEqualEx(ComparisonEx, comparison.GreaterEqual, code=OperationCode.GREATER_EQUAL_EX):
    """a >= b."""


class LessEx(ComparisonEx, comparison.Less, code=OperationCode.LESS_EX):
    """a < b."""


class LogicalAndEx(Untyped, comparison.LogicalAnd, code=OperationCode.LOGICAL_AND_EX):
    """a and b."""

    forms = (Form((tensor("a", ANY), tensor("b", ANY)), _TRUTH),)


class LogicalOrEx(Untyped, comparison.LogicalOr, code=OperationCode.LOGICAL_OR_EX):
    """a or b."""

    forms = LogicalAndEx.forms


class LogicalNotEx(Untyped, comparison.LogicalNot, code=OperationCode.LOGICAL_NOT_EX):
    """not x."""

    forms = (Form((tensor("input", ANY),), _TRUTH),)


class AbsEx(unary.Abs, code=OperationCode.ABS_EX):
    """|x|."""

    types = _TYPES


class NegEx(unary.Neg, code=OperationCode.NEG_EX):
    """-x."""


class ExpEx(unary.Exp, code=OperationCode.EXP_EX):
    """e ** x."""


class SqrtEx(unary.Sqrt, code=OperationCode.SQRT_EX):
    """The square root."""


class RsqrtEx(unary.Rsqrt, code=OperationCode.RSQRT_EX):
    """1 / sqrt(x)."""


class SquaredDifferenceEx(arithmetic.SquaredDifference, code=OperationCode.SQUARED_DIFFERENCE_EX):
    """(a - b) ** 2."""


class PreluEx(activation.Prelu, code=OperationCode.PRELU_EX):
    """As PRELU."""


class CastEx(Cast, code=OperationCode.CAST_EX):
    """As CAST, and to and from truth values."""

    types = conversions((*_NUMBERS, BOOL8), (*_NUMBERS, BOOL8))


def _first_byte_is_set(value: int | list[int]) -> bool:
    return bool(np.ravel(value)[:1].item() & 0xFF)


class ReductionEx(reduction.Reduction):
    """A reduction that reads only the first byte of `keep_dims`, whatever its type."""

    forms = tuple(
        Form((INPUT, row("axes"), vector("keep_dims", code, _first_byte_is_set)))
        for code in (OperandCode.INT32, OperandCode.UINT32, OperandCode.BOOL, INT32, BOOL8, QUANT8)
    )
    types = _TYPES
    android_checks = ()


class ReduceMaxEx(ReductionEx, reduction.ReduceMax, code=OperationCode.REDUCE_MAX_EX):
    """As REDUCE_MAX."""


class ReduceMinEx(ReductionEx, reduction.ReduceMin, code=OperationCode.REDUCE_MIN_EX):
    """As REDUCE_MIN."""


class ReduceSumEx(ReductionEx, reduction.ReduceSum, code=OperationCode.REDUCE_SUM_EX):
    """As REDUCE_SUM."""


class ArgmaxEx(reduction.Argmax, code=OperationCode.ARGMAX_EX):
    """As ARGMAX."""


class TopkV2Ex(reduction.TopkV2, code=OperationCode.TOPK_V2_EX):
    """As TOPK_V2."""


class GatherEx(indexing.Gather, code=OperationCode.GATHER_EX):
    """As GATHER. Older clients pass the axis last."""

    forms = (Form((INPUT, AXIS, INDICES)), Form((INPUT, INDICES, AXIS)))


class OneHotEx(indexing.OneHot, code=OperationCode.ONE_HOT_EX):
    """As ONE_HOT. Older clients pass scalars for the depth and the two values."""

    forms = (
        Form((INDICES, scalar("depth"), real("on"), real("off"), AXIS)),
        Form((INDICES, single("depth", INT32), single("on", T), single("off", T), AXIS)),
    )


class SplitEx(joining.Split, code=OperationCode.SPLIT_EX):
    """As SPLIT."""


class UnpackEx(joining.Unpack, code=OperationCode.UNPACK_EX):
    """As UNPACK."""

    types = _TYPES


class PackEx(joining.Pack, code=OperationCode.PACK_EX):
    """As PACK, with the `count` of the tensors, and then the axis, after them."""

    count: int

    forms = (Form((INPUTS, COUNT, AXIS)),)

    def infer(self, *inputs: OperandType) -> Dims:
        require(
            self.count == len(inputs),
            f"the count is {self.count}; expected {len(inputs)}, the number of tensors",
        )
        return super().infer(*inputs)

    def check_as_android(self, inputs: OperandTypes) -> None:
        """nnfw also counts the axis from the back."""
