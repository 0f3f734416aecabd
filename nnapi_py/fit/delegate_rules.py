"""Which operators TensorFlow Lite's NNAPI delegate hands over to NNAPI, and from which level on.

The facts are those of the delegate in tflite-support 0.4.4, when no accelerator is named.
"""

from collections.abc import Collection
from typing import NamedTuple


class DelegateRule(NamedTuple):
    """The least feature level, the main tensor's dtypes, and the newest operator version."""

    level: int
    dtypes: Collection[str] | None  # None if the delegate does not check them
    version: int = 1


_FLOAT = ("float32",)
_REAL = (*_FLOAT, "uint8", "int8")
_NUMBER = (*_REAL, "int32")
_OR_HALF = (*_NUMBER, "float16")

_GROUPS = {
    "ADD": DelegateRule(1, _NUMBER, 2),
    "MUL": DelegateRule(1, _NUMBER, 3),
    "SUB": DelegateRule(2, _NUMBER, 3),
    "DIV": DelegateRule(2, _FLOAT),
    "SQUARED_DIFFERENCE": DelegateRule(2, _NUMBER, 2),
    "CONV_2D FULLY_CONNECTED": DelegateRule(1, None, 5),
    "DEPTHWISE_CONV_2D": DelegateRule(1, None, 3),
    "TRANSPOSE_CONV": DelegateRule(3, None, 4),
    "BATCH_MATMUL": DelegateRule(6, ("float32", "int8", "int32"), 2),
    "AVERAGE_POOL_2D MAX_POOL_2D SPACE_TO_DEPTH DEPTH_TO_SPACE": DelegateRule(1, _REAL, 2),
    "CONCATENATION": DelegateRule(1, (*_REAL, "float16"), 2),
    "RELU RELU6 RELU_N1_TO_1 LOGISTIC TANH SOFTMAX": DelegateRule(1, _REAL, 2),
    "HARD_SWISH": DelegateRule(1, _REAL),
    "RESHAPE": DelegateRule(1, _NUMBER),
    "RESIZE_BILINEAR": DelegateRule(1, _REAL, 3),
    "RESIZE_NEAREST_NEIGHBOR": DelegateRule(3, _REAL, 3),
    "L2_POOL_2D RNN EMBEDDING_LOOKUP HASHTABLE_LOOKUP": DelegateRule(1, _FLOAT),
    "FLOOR LOCAL_RESPONSE_NORMALIZATION LSH_PROJECTION": DelegateRule(1, None),
    "L2_NORMALIZATION": DelegateRule(1, None, 2),
    "DEQUANTIZE": DelegateRule(1, ("uint8", "int8"), 2),
    "QUANTIZE": DelegateRule(3, _REAL, 2),
    "CAST": DelegateRule(3, _NUMBER),
    "SVDF": DelegateRule(2, _FLOAT),
    "LSTM": DelegateRule(2, None, 3),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": DelegateRule(3, None, 2),
    "UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_LSTM": DelegateRule(3, None),
    "PAD MEAN STRIDED_SLICE": DelegateRule(2, _REAL, 2),
    "PADV2 REDUCE_MIN REDUCE_MAX RSQRT": DelegateRule(3, _REAL, 2),
    "SQUEEZE": DelegateRule(2, None),
    "TRANSPOSE SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND": DelegateRule(2, None, 2),
    "ABS EXP LOG SQRT POW SIN LOG_SOFTMAX SUM REDUCE_PROD": DelegateRule(3, _FLOAT),
    "PRELU LEAKY_RELU": DelegateRule(3, _REAL),
    "NEG": DelegateRule(3, ("float32", "int32"), 2),
    "SLICE SELECT TOPK_V2": DelegateRule(3, _NUMBER, 2),
    "GATHER ARG_MAX ARG_MIN": DelegateRule(3, _OR_HALF, 2),
    "MAXIMUM MINIMUM SPLIT": DelegateRule(3, _NUMBER, 3),
    "TILE": DelegateRule(3, _NUMBER),
    "EXPAND_DIMS": DelegateRule(3, _OR_HALF),
    "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL": DelegateRule(3, (*_NUMBER, "bool"), 2),
    "LOGICAL_AND LOGICAL_OR LOGICAL_NOT": DelegateRule(3, ("bool",)),
    "REDUCE_ANY": DelegateRule(3, None, 2),
    "ELU": DelegateRule(4, _FLOAT),
    "FILL": DelegateRule(4, ("float32", "int32", "int64")),
    "SPLIT_V PACK": DelegateRule(4, _NUMBER, 2),
    "UNPACK": DelegateRule(4, ("float32", "int8"), 2),
    "MIRROR_PAD REVERSE_V2": DelegateRule(7, _NUMBER, 3),
}
RULES = {name: rule for names, rule in _GROUPS.items() for name in names.split()}
# The level from which an operator has a dtype, where that is later than the operator's own.
_DTYPE_LEVELS = {
    **{(name, "int32"): 4 for name in ("ADD", "SUB", "MUL", "SQUARED_DIFFERENCE")},
    ("RESHAPE", "int32"): 6,
    ("RSQRT", "uint8"): 7,
    ("RSQRT", "int8"): 7,
}


def declines(operator: str, dtype: str, level: int, version: int = 1) -> str | None:
    """Return why the delegate keeps an operator whose main tensor has this dtype on the CPU."""
    if (rule := RULES.get(operator)) is None:
        return "the delegate lacks it"
    if rule.dtypes is not None and dtype not in rule.dtypes:
        return f"the delegate lacks it in {dtype}"
    needed = max(rule.level, _DTYPE_LEVELS.get((operator, dtype), 3 if dtype == "int8" else 1))
    if level < needed:
        return f"it needs feature level {needed}"
    return f"the delegate lacks its version {version}" if version > rule.version else None
