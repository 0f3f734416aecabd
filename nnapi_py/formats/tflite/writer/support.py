"""What LiteRT's kernels compute correctly, and the operator version that each case needs."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_RANK
from nnapi_py.core.types import OperandType
from nnapi_py.formats.files import TFLITE_IDENTIFIER
from nnapi_py.formats.tflite.schema import schema_for
from nnapi_py.formats.tflite.writer.records import OperatorRecord

# The type of a variable's handle, which no operand has.
RESOURCE = OperandType(OperandCode.MODEL)

_ELEMENTS = {
    "f32": "FLOAT32",
    "f16": "FLOAT16",
    "f64": "FLOAT64",
    "c64": "COMPLEX64",
    "bool": "BOOL",
    **{f"i{bits}": f"INT{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"UINT{bits}" for bits in (8, 16, 32, 64)},
}


class KernelSupport(NamedTuple):
    """`versions` has the first version for each element type of input number `main`.

    With `alike`, the quantised inputs need the first output's scale and zero point.
    """

    versions: Mapping[str, int]
    main: int = 0
    max_rank: int = MAX_RANK
    alike: bool = False


def _kernels(
    operators: str, elements: str, *, main: int = 0, rank: int = MAX_RANK, alike: bool = False
) -> dict[str, KernelSupport]:
    """Each of the `elements` may have a version after a colon."""
    pairs = (element.partition(":")[::2] for element in elements.split())
    versions = {_ELEMENTS[element]: int(version or 1) for element, version in pairs}
    return dict.fromkeys(operators.split(), KernelSupport(versions, main, rank, alike))


_ANY = " ".join(_ELEMENTS)
_REALS = "f32 u8 i8:2"
_NUMBERS = f"{_REALS} i32 i64"

# fmt: off
_KERNELS = {
    # Layers
    **_kernels("CONV_2D", "f32 u8 i8:3 i16:4"),
    **_kernels("DEPTHWISE_CONV_2D", "f32 u8 i8:3 i16:5"),
    **_kernels("TRANSPOSE_CONV", "f32 u8 i8:2 i16:2", main=2),
    **_kernels("FULLY_CONNECTED", "f32 u8 i8:4 i16:7"),
    **_kernels("BATCH_MATMUL", "f32 i8:2 i16:3", rank=5),
    **_kernels("CONV_3D L2_POOL_2D", "f32"),
    **_kernels("EMBEDDING_LOOKUP", "f32 i32 u8 i8", main=1),
    **_kernels("HASHTABLE_LOOKUP", "f32 i32 u8", main=2),
    **_kernels("LSH_PROJECTION", "f32"),
    **_kernels("AVERAGE_POOL_2D MAX_POOL_2D", f"{_REALS} i16:3", alike=True),
    **_kernels("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", f"{_REALS} i16:4", alike=True),

    # Element by element
    **_kernels("ADD", f"{_REALS} i16:3 i32 i64:4", rank=6),
    **_kernels("SUB", f"{_REALS} i16:5 i32 i64:4", rank=6),
    **_kernels("MUL", f"{_REALS} i16:4 i32 i64:5", rank=6),
    **_kernels("DIV", "f32", rank=8),
    **_kernels("FLOOR_DIV", "f32:2 i32", rank=8),
    **_kernels("FLOOR_MOD", "f32 i32 i64", rank=8),
    **_kernels("POW", "f32 i32", rank=8),
    **_kernels("MAXIMUM MINIMUM", f"{_NUMBERS} i16:4", rank=8, alike=True),
    **_kernels("SQUARED_DIFFERENCE", "f32 i32 i8:2", rank=8),
    **_kernels("PRELU", "f32 u8 i8", rank=8),
    **_kernels("EQUAL NOT_EQUAL", "f32 i32 i64 bool", rank=8),
    **_kernels("GREATER GREATER_EQUAL LESS LESS_EQUAL", "f32 i32 i64", rank=8),
    **_kernels("LOGICAL_AND LOGICAL_OR", "bool", rank=8),
    **_kernels("LOGICAL_NOT", "bool"),
    **_kernels("SELECT SELECT_V2", "f32 u8 i8 i16 i32 i64 bool", main=1, rank=8, alike=True),
    **_kernels("ABS", "f32 i8:2 i16:3 i32:5"),
    **_kernels("NEG", "f32 i32 i64"),
    **_kernels("SIGN", "f32 i32:2"),
    **_kernels("ATAN2 CEIL COS ELU FLOOR LOG ROUND RSQRT SIN SQRT SQUARE", "f32"),
    **_kernels("EXP", "f32 i8:2"),
    **_kernels("RELU", "f32 u8:2 i8:2 i16:3"),
    **_kernels("RELU6", f"{_REALS} i16:3", alike=True),
    **_kernels("RELU_N1_TO_1 HARD_SWISH", "f32 u8 i8"),
    **_kernels("LEAKY_RELU", "f32 u8 i8 i16:2"),
    **_kernels("LOGISTIC TANH", f"{_REALS} i16:3"),
    **_kernels("GELU", "f32 u8:2 i8:2"),
    **_kernels("COMPLEX_ABS IMAG REAL", "c64"),
    **_kernels("CAST", "f32 i16 i32 i64 u8 bool c64 u32:2 i8:3 u16:4 f16:5 f64:5"),
    **_kernels("QUANTIZE", "f32 u8 i8 i16"),
    **_kernels("DEQUANTIZE", "u8 i8:2 i16:3 f16:3"),

    # Along axes
    **_kernels("SOFTMAX", f"{_REALS} i16:3"),
    **_kernels("LOG_SOFTMAX", "f32"),
    **_kernels("MEAN", f"{_NUMBERS} i16:3"),
    **_kernels("SUM", "f32 i32 i64 i8:2"),
    **_kernels("REDUCE_PROD CUMSUM", "f32 i32 i64"),
    **_kernels("REDUCE_MAX REDUCE_MIN", f"{_NUMBERS} i16:3", alike=True),
    **_kernels("REDUCE_ALL REDUCE_ANY", "bool"),
    **_kernels("ARG_MAX ARG_MIN", f"{_REALS} i32"),
    **_kernels("TOPK_V2", f"{_NUMBERS} i16:3"),
    **_kernels("L2_NORMALIZATION", _REALS, rank=4),
    **_kernels("LOCAL_RESPONSE_NORMALIZATION RFFT2D", "f32"),

    # Movement
    **_kernels("RESHAPE SQUEEZE EXPAND_DIMS SHAPE RANK", _ANY, rank=8),
    **_kernels("TRANSPOSE", f"{_NUMBERS} bool:3 i16:5", rank=6),
    **_kernels("REVERSE_V2", "f32 u8 i16 i32 i64 bool:2 i8:3", rank=8),
    **_kernels("TILE", "f32 u8 i32 i64 bool i8:3"),
    **_kernels("BROADCAST_TO", "f32:2 u8:2 i32:2 i64:2 bool:2 c64:2 i8:3 i16:3", rank=8),
    **_kernels("SLICE", f"{_NUMBERS} bool i16:4", rank=5),
    **_kernels("STRIDED_SLICE", f"{_NUMBERS} i16 bool:3", rank=5),
    **_kernels("PAD PADV2", f"{_NUMBERS} i16:3", rank=5),
    **_kernels("MIRROR_PAD", f"{_NUMBERS} i16:3"),
    **_kernels("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", f"{_NUMBERS} i16:4", rank=4),
    **_kernels("SPACE_TO_DEPTH DEPTH_TO_SPACE", _NUMBERS),
    **_kernels("CONCATENATION", f"{_NUMBERS} bool i16:3", alike=True),
    **_kernels("PACK", f"{_NUMBERS} i16:3", alike=True),
    **_kernels("UNPACK", "f32 i32 u8:2 i8:2 bool:3 i16:4"),
    **_kernels("SPLIT", f"{_REALS} i32:3 i16:4", main=1),
    **_kernels("SPLIT_V", f"{_NUMBERS} i16"),
    **_kernels("GATHER", f"{_NUMBERS} bool:3 i16:4"),
    **_kernels("GATHER_ND", "f32 u8 i8 i32 i64 i16:3 bool:5"),
    **_kernels("SCATTER_ND", "f32 i32 i64", main=1),
    **_kernels("DYNAMIC_UPDATE_SLICE", "f32 i8 i32 i64 bool i16:4"),

    # New tensors
    **_kernels("ONE_HOT", "f32 u8 i8 i32 i64 bool", main=2),
    **_kernels("FILL", "f32 i32 i64 bool:2 i8:3 i16:3", main=1),
    **_kernels("MATRIX_DIAG", "f32 i32 i64"),
    **_kernels("RANGE", "f32 i32 i64:2"),
    **_kernels("WHERE", "bool f32:2 i32:2 i64:2"),

    # Recurrent layers, control flow and custom operators
    **_kernels("""RNN SVDF LSTM UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN
               BIDIRECTIONAL_SEQUENCE_LSTM CUSTOM:TFLite_Detection_PostProcess""", "f32"),
    **_kernels("UNIDIRECTIONAL_SEQUENCE_LSTM", "f32 i8"),
    **_kernels("IF WHILE", _ANY),
}
# fmt: on


def _input(operator: OperatorRecord, position: int) -> OperandType:
    tensor = operator.inputs[position]
    assert tensor is not None
    return tensor.type


def _option(*names: str, above: int = 0) -> Callable[[OperatorRecord], bool]:
    return lambda operator: any(operator.options[name] > above for name in names)


def _rank_above(rank: int) -> Callable[[OperatorRecord], bool]:
    return lambda operator: _rank(operator) > rank


def _is_grouped(conv: OperatorRecord) -> bool:
    return (_input(conv, 0).shape or (None,))[-1] != (_input(conv, 1).shape or (None,))[-1]


def _output_is(element: str) -> Callable[[OperatorRecord], bool]:
    return lambda operator: element_of(operator.outputs[0].type) == element


# What else raises an operator's version, and to which.
_FEATURES: dict[str, dict[int, Callable[[OperatorRecord], object]]] = {
    "CONV_2D": {6: _is_grouped},
    "DEPTHWISE_CONV_2D": {2: _option("dilationWFactor", "dilationHFactor", above=1)},
    "TRANSPOSE_CONV": {3: lambda x: len(x.inputs) > 3, 4: _option("fusedActivationFunction")},
    "FULLY_CONNECTED": {5: _option("keepNumDims")},
    "RESIZE_BILINEAR": {3: _option("halfPixelCenters")},
    "RESIZE_NEAREST_NEIGHBOR": {3: _option("halfPixelCenters", "alignCorners")},
    "MUL": {3: lambda x: _input(x, 0).scale * _input(x, 1).scale >= x.outputs[0].type.scale > 0},
    "DIV": {2: _rank_above(4)},
    **{name: {3: _rank_above(4)} for name in ("SUB", "MAXIMUM", "MINIMUM", "SELECT")},
    "CAST": {3: _output_is("INT8"), 4: _output_is("UINT16"), 5: _output_is("FLOAT16")},
    "QUANTIZE": {2: _output_is("INT16")},
    "DEQUANTIZE": {5: lambda x: _input(x, 0).channels},
    "TRANSPOSE": {4: _rank_above(4), 6: _rank_above(5)},
    "SLICE": {5: _rank_above(4)},
    "STRIDED_SLICE": {4: _rank_above(4), 6: _option("ellipsisMask", "newAxisMask")},
    **{name: {4: _rank_above(4)} for name in ("PAD", "PADV2")},
    **{name: {3: lambda x: _rank(x) == 3} for name in ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND")},
    "GATHER": {5: lambda x: x.options["batchDims"]},
    "DYNAMIC_UPDATE_SLICE": {2: lambda x: element_of(_input(x, 2)) == "INT64"},
}


def element_of(tensor: OperandType) -> str:
    """Return the schema's name for a tensor's elements."""
    if tensor is RESOURCE:
        return "RESOURCE"
    if tensor.extension or tensor.dtype.kind == "V":
        raise BadDataError(f"an operand is {tensor}, for which the format has no type")
    return tensor.dtype.name.upper()


def element_number(tensor: OperandType) -> int:
    """Return the schema's number for a tensor's elements, which Circle's has too."""
    return schema_for(TFLITE_IDENTIFIER).number("TensorType", element_of(tensor))


def _rank(operator: OperatorRecord) -> int:
    return max(len(x.type.shape or ()) for x in (*operator.inputs, *operator.outputs) if x)


def version_of(operator: OperatorRecord) -> int:
    """Return the version that an operator needs, or raise if LiteRT cannot compute it."""
    if (kernel := _KERNELS.get(operator.name)) is None:
        raise BadDataError("LiteRT has no such operator")
    main, output = _input(operator, kernel.main), operator.outputs[0].type
    if (version := kernel.versions.get(element_of(main))) is None:
        raise BadDataError(f"LiteRT's {operator.name} does not take {main.code.name}")
    if (rank := _rank(operator)) > kernel.max_rank:
        raise BadDataError(f"it has rank {rank}; LiteRT's takes {kernel.max_rank} at most")
    quantized = (x.type for x in operator.inputs if x and x.type.is_quantized)
    if kernel.alike and any(x.quantization != output.quantization for x in quantized):
        raise BadDataError("LiteRT's needs one scale and zero point for its inputs and output")
    features = _FEATURES.get(operator.name, {})
    return max([version, *(later for later, applies in features.items() if applies(operator))])
