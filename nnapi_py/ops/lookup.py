"""Looking rows up in tables, and hashing."""

from collections.abc import Sequence
from enum import IntEnum

from nnapi_py.core.codes import OperandCode, OperationCode
from nnapi_py.core.errors import require
from nnapi_py.core.shapes import Dims, Shape
from nnapi_py.core.types import OperandType, OperandTypes
from nnapi_py.core.weight_formats import WEIGHT_FORMATS
from nnapi_py.declare.decomposition import Builder, Symbol, always, decomposition
from nnapi_py.declare.dtypes import (
    BOOL8,
    FLOAT16,
    FLOAT32,
    FLOATS,
    INT32,
    INT64,
    QUANT8,
    QUANT8_SIGNED,
    QUANT8_SYMM,
    QUANT16_SYMM,
    beyond,
    typings,
)
from nnapi_py.declare.op import Op, Rule
from nnapi_py.declare.rules import require_rank, same_quantization
from nnapi_py.declare.sizes import Sizes
from nnapi_py.declare.slots import OUTPUT, Form, W, scalar, tensor

_LOOKUPS = tensor("lookups", INT32)
_VALUES = tensor("values")
_HASHED = (tensor("seeds", W), tensor("input"), tensor("weights", W, optional=True))
_SIGNS = tensor("output", INT32)


def _quantized_as_values(position: int) -> Rule:
    return lambda inputs, outputs: same_quantization(inputs[position:], outputs[:1])


class EmbeddingLookup(Op, code=OperationCode.EMBEDDING_LOOKUP):
    """values[lookups]. Beyond NNAPI, quantised values may give a float result."""

    forms = (Form((_LOOKUPS, tensor("values", W))),)
    types = (
        *typings(FLOAT32),
        *typings(INT32, QUANT8, level=3),
        *typings(FLOAT16, QUANT8_SIGNED, level=4),
        *beyond(QUANT8_SYMM, QUANT16_SYMM, INT64, BOOL8),
        *(typing for code in WEIGHT_FORMATS for typing in beyond(*FLOATS, W=code)),
    )
    android_checks = (_quantized_as_values(1),)

    def infer(self, lookups: OperandType, values: OperandType) -> Dims:
        require_rank(lookups, "list of lookups", 1)
        require(values.rank >= 2, f"the values tensor is {values}; expected rank 2 or more")
        return (*lookups.dims, *values.dims[1:])

    @decomposition(exact=always)
    def as_gather(self, b: Builder, lookups: Symbol, values: Symbol, out: OperandType) -> Symbol:
        return b.gather(values if values.type.code is out.code else b.convert(values, out), lookups)


def _hits_are_plain(_: OperandTypes, outputs: OperandTypes) -> str | None:
    if outputs[1].quantization[:2] != (1, 0):
        return f"the hits tensor is {outputs[1]}; expected scale 1 and zero point 0"
    return None


class HashtableLookup(Op, code=OperationCode.HASHTABLE_LOOKUP):
    """The row of values for each lookup among the ascending keys, or zeros; and 1 for a hit."""

    forms = (Form((_LOOKUPS, tensor("keys", INT32), _VALUES), (OUTPUT, tensor("hits", QUANT8))),)
    types = typings(FLOAT32, INT32, QUANT8)
    android_checks = (_quantized_as_values(2), _hits_are_plain)

    def infer(self, lookups: OperandType, keys: OperandType, values: OperandType) -> list[Shape]:
        require_rank(lookups, "list of lookups", 1)
        require_rank(keys, "list of keys", 1)
        require(
            values.rank and 0 < values.dims[0] <= keys.size,
            f"the values tensor is {values}; expected a row for each of the {keys.size} keys",
        )
        return [(*lookups.dims, *values.dims[1:]), lookups.dims]

    def output_type(
        self, role: str, code: OperandCode, inputs: Sequence[OperandType | None]
    ) -> OperandType:
        return super().output_type(role, code, () if role == "hits" else inputs)


class LshType(IntEnum):
    """How the sign bits of a locality-sensitive hash are given."""

    SPARSE_DEPRECATED = 1  # each function's bits as one number
    DENSE = 2  # each bit apart, of a weighted sum
    SPARSE = 3  # as the first, with each function's numbers in a range of their own


class LshProjection(Op, code=OperationCode.LSH_PROJECTION):
    """For each of the seeds [functions, bits], the sign of the sum of the input rows' hashes."""

    projection_type: LshType = LshType.SPARSE

    forms = (Form((*_HASHED, scalar("projection_type", parse=LshType)), (_SIGNS,)),)
    types = tuple(typing for code in FLOATS for typing in typings(*FLOATS, INT32, QUANT8, W=code))

    def infer(self, seeds: OperandType, x: OperandType, weights: OperandType | None) -> Dims:
        sizes = Sizes()
        sizes.match(seeds, "seeds", "functions", "bits")
        sizes.require_some("bits")
        require(sizes["bits"] <= 32, f"the seeds tensor is {seeds}; expected 32 bits at most")
        require(x.rank and x.size, f"the input is {x}; expected at least one row")
        is_dense = self.projection_type == LshType.DENSE
        require(
            (weights is not None) == is_dense,
            f"the weights are {weights or 'omitted'}; expected them with DENSE and only then",
        )
        if weights is not None:
            sizes["input rows"] = x.dims[0]
            sizes.match(weights, "weights", "input rows")
        return (seeds.size if is_dense else sizes["functions"],)
