"""What LiteRT's kernels compute correctly, and the operator version that each case needs."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from nnapi_py.core.errors import BadDataError
from nnapi_py.core.limits import MAX_RANK
from nnapi_py.declare.dtypes import FLOAT16
from nnapi_py.formats.tflite.writer.elements import element_of
from nnapi_py.formats.tflite.writer.records import OperatorRecord
from nnapi_py.formats.tflite.writer.versions import feature_version

_ELEMENTS = {
    "f32": "FLOAT32",
    "f16": "FLOAT16",
    "f64": "FLOAT64",
    "c64": "COMPLEX64",
    "c128": "COMPLEX128",
    "bool": "BOOL",
    **{f"i{bits}": f"INT{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"u{bits}": f"UINT{bits}" for bits in (8, 16, 32, 64)},
}


class KernelSupport(NamedTuple):
    """`versions` has the first version for each element type of input number `main`.

    With `alike`, all its quantised tensors need one scale and zero point.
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


_ANY = " ".join(name for name in _ELEMENTS if name not in ("i2", "i4"))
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
    **_kernels("CONV_3D_TRANSPOSE", "f32", main=2),
    **_kernels("EMBEDDING_LOOKUP_SPARSE", "f32", main=4),
    **_kernels("EMBEDDING_LOOKUP", "f32 i32 u8 i8 i4:4 i2:5", main=1),
    **_kernels("HASHTABLE_LOOKUP", "f32 i32 u8", main=2),
    **_kernels("LSH_PROJECTION", "f32 f16 i32 u8", main=1),
    **_kernels("AVERAGE_POOL_2D MAX_POOL_2D", f"{_REALS} i16:3", alike=True),
    **_kernels("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", f"{_REALS} i16:4", alike=True),

    # Element by element
    **_kernels("ADD", f"{_REALS} i16:3 i32 i64:4", rank=6),
    **_kernels("SUB", f"{_REALS} i16:5 i32 i64:4", rank=6),
    **_kernels("MUL", f"{_REALS} i16:4 i32 i64:5 c64:6 u32:7", rank=6),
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
    **_kernels("SIGN", "f32 i32:2 f64"),
    **_kernels("ATAN2", "f32 f64"),
    **_kernels("CEIL COS ELU FLOOR LOG ROUND RSQRT SIN SQRT SQUARE", "f32"),
    **_kernels("EXP", "f32 i8:2"),
    **_kernels("RELU", "f32 u8:2 i8:2 i16:3"),
    **_kernels("RELU6", f"{_REALS} i16:3", alike=True),
    **_kernels("RELU_N1_TO_1 HARD_SWISH", "f32 u8 i8"),
    **_kernels("LEAKY_RELU", "f32 u8 i8 i16:2"),
    **_kernels("LOGISTIC TANH", f"{_REALS} i16:3"),
    **_kernels("GELU", "f32 u8:2 i8:2"),
    **_kernels("COMPLEX_ABS IMAG REAL", "c64 c128"),
    **_kernels("BITWISE_XOR RIGHT_SHIFT", "u8 i8 u16 i16 u32 i32"),
    **_kernels("STABLEHLO_AND STABLEHLO_SHIFT_LEFT", "i8 i16 i32 i64"),
    **_kernels("BUCKETIZE", "f32 f64 i32 i64"),
    **_kernels("FAKE_QUANT", "f32"),
    **_kernels("CAST", "f32 i16 i32 i64 u8 bool c64 u32:2 i8:3 u16:4 f16:5 f64:5"),
    **_kernels("QUANTIZE", "f32 u8 i8 i16 i32"),
    **_kernels("DEQUANTIZE", "u8 i8:2 i16:3 f16:3 i4:6 i2:7"),

    # Along axes
    **_kernels("SOFTMAX", f"{_REALS} i16:3"),
    **_kernels("LOG_SOFTMAX", "f32"),
    **_kernels("MEAN", f"{_NUMBERS} i16:3"),
    **_kernels("SUM", "f32 i32 i64 i8:2"),
    **_kernels("REDUCE_PROD CUMSUM", "f32 i32 i64"),
    **_kernels("REDUCE_MAX REDUCE_MIN", f"{_NUMBERS} i16:3", alike=True),
    **_kernels("REDUCE_ALL REDUCE_ANY", "bool"),
    **_kernels("ARG_MAX ARG_MIN", f"{_REALS} i32 bool:3"),
    **_kernels("TOPK_V2", f"{_NUMBERS} i16:3"),
    **_kernels("L2_NORMALIZATION", _REALS, rank=4),
    **_kernels("LOCAL_RESPONSE_NORMALIZATION RFFT2D NON_MAX_SUPPRESSION_V5", "f32"),
    **_kernels(" ".join(f"UNSORTED_SEGMENT_{x}" for x in ("SUM", "PROD", "MIN", "MAX")), "f32 i32"),
    **_kernels("REDUCE_WINDOW", "f32 f64 u8 i8 i16 i32 i64"),
    **_kernels("UNIQUE", "f32 u8 i8 i16 i32 i64"),

    # Movement
    **_kernels("RESHAPE SQUEEZE EXPAND_DIMS SHAPE RANK BITCAST", _ANY, rank=8),
    **_kernels("DILATE STABLEHLO_PAD STABLEHLO_SCATTER", _ANY, rank=6),
    **_kernels("STABLEHLO_GATHER", _ANY.replace("c128", ""), rank=6),
    **_kernels("REVERSE_SEQUENCE", "f32 u8 i16 i32 i64"),
    **_kernels("SPARSE_TO_DENSE", "f32 i32 i64:2 u8:3 i8:3", main=2),
    **_kernels("TRANSPOSE", f"{_NUMBERS} bool:3 i16:5", rank=6),
    **_kernels("REVERSE_V2", "f32 u8 i16 i32 i64 bool:2 i8:3", rank=8),
    **_kernels("TILE", "f32 u8 i32 i64 bool i8:3"),
    **_kernels("BROADCAST_TO", "f32:2 u8:2 i32:2 i64:2 bool:2 c64:2 i8:3 i16:3 u32:2", rank=8),
    **_kernels("SLICE", f"{_NUMBERS} bool i16:4 u32:6", rank=5),
    **_kernels("STRIDED_SLICE", f"{_NUMBERS} i16 bool:3 u32:7", rank=5),
    **_kernels("PAD PADV2", f"{_NUMBERS} i16:3", rank=5),
    **_kernels("MIRROR_PAD", f"{_NUMBERS} i16:3"),
    **_kernels("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", f"{_NUMBERS} i16:4", rank=4),
    **_kernels("SPACE_TO_DEPTH DEPTH_TO_SPACE", _NUMBERS),
    **_kernels("CONCATENATION", f"{_NUMBERS} bool i16:3 u32:4", alike=True),
    **_kernels("PACK", f"{_NUMBERS} i16:3 u32:4", alike=True),
    **_kernels("UNPACK", "f32 i32 u8:2 i8:2 bool:3 i16:4", alike=True),
    **_kernels("SPLIT", f"{_REALS} i32:3 i16:4", main=1, alike=True),
    **_kernels("SPLIT_V", f"{_NUMBERS} i16", alike=True),
    **_kernels("GATHER", f"{_NUMBERS} bool:3 i16:4"),
    **_kernels("GATHER_ND", "f32 u8 i8 i32 i64 i16:3 bool:5"),
    **_kernels("SCATTER_ND", "f32 i32 i64 bool u8 i8", main=1),
    **_kernels("DYNAMIC_UPDATE_SLICE", "f32 i8 i32 i64 bool i16:4"),

    # New tensors
    **_kernels("ONE_HOT", "f32 u8 i8 i32 i64 bool", main=2),
    **_kernels("FILL", "f32 i32 i64 bool:2 i8:3 i16:3", main=1),
    **_kernels("MATRIX_DIAG MATRIX_SET_DIAG", "f32 u8 i8 i32 i64"),
    **_kernels("BROADCAST_ARGS RANDOM_UNIFORM RANDOM_STANDARD_NORMAL", "i32 i64"),
    **_kernels("MULTINOMIAL", "f32"),
    **_kernels("STABLEHLO_RNG_BIT_GENERATOR", "u64"),
    **_kernels("RANGE", "f32 i32 i64:2"),
    **_kernels("WHERE", "bool f32:2 i32:2 i64:2 u8:2 i8:2 u32:2"),

    # Recurrent layers, control flow and custom operators
    **_kernels("""RNN LSTM UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN
               BIDIRECTIONAL_SEQUENCE_LSTM CUSTOM:TFLite_Detection_PostProcess""", "f32"),
    **_kernels("UNIDIRECTIONAL_SEQUENCE_LSTM", "f32 i8"),
    **_kernels("SVDF", "f32 i8:3"),
    **_kernels("IF WHILE", _ANY),
}
# fmt: on


def _broadcasts(operator: OperatorRecord) -> bool:
    return operator.input_type(0).shape != operator.input_type(1).shape


def _has_other_axes(operator: OperatorRecord) -> bool:
    shape, blocks = operator.input_type(0).shape, operator.input_type(1).shape
    return bool(shape and blocks and blocks[0] not in (None, len(shape) - 2))


def _clamps_rare_type(operator: OperatorRecord) -> bool:
    is_rare = element_of(operator.input_type(0)) in ("COMPLEX64", "UINT32")
    return is_rare and bool(operator.options["fusedActivationFunction"])


# What else a kernel cannot do, and the words for it.
_GAPS: dict[str, tuple[Callable[[OperatorRecord], object], str]] = {
    **dict.fromkeys(("ATAN2", "STABLEHLO_AND", "STABLEHLO_SHIFT_LEFT"), (_broadcasts, "broadcast")),
    **dict.fromkeys(
        ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"), (_has_other_axes, "leave out a spatial axis")
    ),
    "MUL": (_clamps_rare_type, "have an activation in this type"),
    "PRELU": (lambda x: x.input_type(0).shape != x.outputs[0].type.shape, "broadcast its input"),
    "CAST": (lambda x: element_of(x.outputs[0].type) == "UINT64", "give UINT64"),
    "ONE_HOT": (lambda x: x.options["axis"] < -1, "count axes from the back"),
    "REVERSE_SEQUENCE": (lambda x: min(x.options.values()) < 0, "count axes from the back"),
    "SCATTER_ND": (
        lambda x: x.input_type(0).dtype.itemsize > 4 or x.outputs[0].type.zero_point,
        "take INT64 indices, or a zero point",
    ),
}


def version_of(operator: OperatorRecord) -> int:
    """Return the version that an operator needs, or raise if LiteRT cannot compute it."""
    name = operator.name
    if (kernel := _KERNELS.get(name)) is None:
        raise BadDataError("LiteRT has no such operator")
    main = operator.input_type(kernel.main)
    for tensor in (main, *(x for x in operator.types if x.code is FLOAT16)):
        if element_of(tensor) not in kernel.versions:
            raise BadDataError(f"LiteRT's {name} does not take {tensor.code.name}")
    if operator.rank > kernel.max_rank:
        raise BadDataError(f"it has rank {operator.rank}; LiteRT's takes {kernel.max_rank} at most")
    if kernel.alike and len({x.quantization for x in operator.types if x.is_quantized}) > 1:
        raise BadDataError(f"LiteRT's {name} needs one scale and zero point for all its tensors")
    if name in _GAPS and _GAPS[name][0](operator):
        raise BadDataError(f"LiteRT's {name} does not {_GAPS[name][1]}")
    return max(kernel.versions[element_of(main)], feature_version(operator))
