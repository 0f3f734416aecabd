"""What TensorFlow Lite's NNAPI delegate checks of one operator in a file, and what it does not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.types import ELEMENTS
from nnapi_py.declare.slots import T
from nnapi_py.fit import delegate_rules
from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.reader import ABSENT, Operator, StoredTensor
from nnapi_py.formats.tflite.tensors import is_constant

# The position of the tensor whose type the delegate checks, where that is not the first.
_MAIN_INPUT = {
    **dict.fromkeys(("SPLIT", "SELECT", "FILL", "EMBEDDING_LOOKUP"), 1),
    **dict.fromkeys(("HASHTABLE_LOOKUP", "TRANSPOSE_CONV"), 2),
}


class _Use(NamedTuple):
    """An operator's tensors and options, on an Android of some level. `x` is its main input."""

    x: StoredTensor
    inputs: Sequence[StoredTensor]
    output: StoredTensor
    options: dict[str, Any]
    level: int

    @classmethod
    def of(cls, operator: Operator, tensors: Sequence[StoredTensor], level: int) -> _Use:
        inputs = [tensors[index] for index in operator.inputs if index != ABSENT]
        x = inputs[min(_MAIN_INPUT.get(operator.name, 0), len(inputs) - 1)]
        return cls(x, inputs, tensors[operator.outputs[0]], operator.options, level)

    @property
    def is_hybrid(self) -> bool:
        return self.x.element == "FLOAT32" and any("INT8" in w.element for w in self.inputs[1:3])

    @property
    def rank(self) -> int:
        return max(len(tensor.shape) for tensor in (*self.inputs, self.output))

    def option(self, *names: str) -> Any:
        """Return the greatest of these options."""
        return max(self.options.get(name, 0) for name in names)


_CONVOLUTIONS = "CONV_2D DEPTHWISE_CONV_2D"
_SEQUENCES = "UNIDIRECTIONAL_SEQUENCE_RNN UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM"
_RESIZES = "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR"
# Each is a reason to decline, the operators that it is about, and when it applies.
_CHECKS: list[tuple[str, str, Callable[[_Use], object]]] = [
    ("it is hybrid", f"RNN SVDF BATCH_MATMUL {_SEQUENCES}", lambda u: u.is_hybrid),
    (
        "hybrid needs feature level 3",
        f"{_CONVOLUTIONS} FULLY_CONNECTED LSTM",
        lambda u: u.is_hybrid and u.level < 3,
    ),
    (
        "its rank is above 4",
        "ADD SUB MUL DIV SQUARED_DIFFERENCE CONCATENATION SOFTMAX RESHAPE MEAN BATCH_MATMUL",
        lambda u: u.rank > 4,
    ),
    ("its rank is not 2 to 4", "UNPACK", lambda u: not 1 < len(u.x.shape) <= 4),
    (
        "its batches broadcast",
        "BATCH_MATMUL",
        lambda u: u.x.shape[:-2] != u.inputs[-1].shape[:-2],
    ),
    (
        "it has int32 and an activation",
        "ADD SUB MUL",
        lambda u: u.x.element == "INT32" and u.option("fusedActivationFunction"),
    ),
    (
        "the delegate lacks its output's type",
        "CAST ARG_MAX ARG_MIN SOFTMAX QUANTIZE FULLY_CONNECTED",
        lambda u: u.output.element not in ("FLOAT32", "INT32", "UINT8", "INT8"),
    ),
    ("it gives a scalar", "MEAN SUM REDUCE_PROD REDUCE_ANY", lambda u: not u.output.shape),
    ("its indices are a scalar", "GATHER", lambda u: not u.inputs[-1].shape),
    (
        "its indexes are not int32",
        "GATHER SLICE TILE EXPAND_DIMS SPLIT_V TOPK_V2",
        lambda u: any(each.element != "INT32" for each in u.inputs[1:]),
    ),
    (
        "it has a computed scalar",
        "MAXIMUM MINIMUM",
        lambda u: any(not each.shape and not is_constant(each) for each in u.inputs),
    ),
    (
        "its weights are computed",
        "TRANSPOSE_CONV",
        lambda u: not all(map(is_constant, u.inputs[:2])),
    ),
    ("its condition broadcasts", "SELECT", lambda u: u.inputs[0].shape != u.x.shape),
    (
        "packing along the last axis, or uint8, needs feature level 6",
        "PACK",
        lambda u: (
            u.level < 6 and (u.option("axis") in (-1, len(u.x.shape)) or u.x.element == "UINT8")
        ),
    ),
    ("it crops", "BATCH_TO_SPACE_ND", lambda u: u.inputs[-1].data.any()),
    ("it has no bias", "CONV_2D", lambda u: len(u.inputs) < 3),
    (
        "it is the basic kind, in float",
        "LSTM",
        lambda u: u.option("kernelType") and u.x.element != "UINT8",
    ),
    ("it has a scale for each channel", "QUANTIZE", lambda u: len(u.output.scales) > 1),
    (
        "its quantised window has over 256 elements",
        "AVERAGE_POOL_2D",
        lambda u: (
            u.x.element != "FLOAT32" and u.option("filterWidth") * u.option("filterHeight") > 256
        ),
    ),
    (
        "int8 needs feature level 4",
        "QUANTIZE",
        lambda u: u.level < 4 and u.output.element == "INT8",
    ),
    (
        "int8 with a zero point needs feature level 4",
        "DEQUANTIZE",
        lambda u: u.level < 4 and u.x.element == "INT8" and u.x.zero_points.any(),
    ),
    (
        "dilation needs feature level 3",
        _CONVOLUTIONS,
        lambda u: u.level < 3 and u.option("dilationWFactor", "dilationHFactor") > 1,
    ),
    (
        "keeping dimensions needs feature level 4",
        "FULLY_CONNECTED",
        lambda u: u.level < 4 and u.option("keepNumDims"),
    ),
    (
        "its sampling needs feature level 4",
        _RESIZES,
        lambda u: u.level < 4 and u.option("alignCorners", "halfPixelCenters"),
    ),
]
# The same, for what the delegate hands over and NNAPI then rejects.
_REJECTIONS: list[tuple[str, str, Callable[[_Use], object]]] = [
    (
        "with a scale for each channel",
        "FULLY_CONNECTED",
        lambda u: len(u.inputs[1].scales) > 1 and not u.is_hybrid,
    ),
    ("in hybrid form", "DEPTHWISE_CONV_2D TRANSPOSE_CONV", lambda u: u.is_hybrid),
    ("in float16", "CONCATENATION GATHER", lambda u: u.x.element == "FLOAT16"),
    (
        "with these weights",
        f"{_CONVOLUTIONS} FULLY_CONNECTED TRANSPOSE_CONV",
        lambda u: u.inputs[1].element not in ("FLOAT32", "UINT8", "INT8"),
    ),
    ("in groups", "CONV_2D", lambda u: u.x.shape[-1:] != u.inputs[1].shape[-1:]),
    ("with an input of this rank", "FULLY_CONNECTED", lambda u: not 1 < len(u.x.shape) <= 4),
    ("to or from int8", "CAST", lambda u: [u.x.element, u.output.element].count("INT8") == 1),
    ("with int64 paddings", "PAD PADV2 MIRROR_PAD", lambda u: u.inputs[1].element == "INT64"),
    ("along several axes", "REVERSE_V2", lambda u: u.inputs[1].shape != (1,)),
]


def declines(operator: Operator, tensors: Sequence[StoredTensor], level: int) -> str | None:
    """Return why the delegate keeps an operator on the CPU, or None if it hands it over."""
    if not (operator.outputs and set(operator.inputs) - {ABSENT}):
        return delegate_rules.declines("", "", level)
    use = _Use.of(operator, tensors, level)
    reason = delegate_rules.declines(operator.name, use.x.element.lower(), level, operator.version)
    return reason or _first(_CHECKS, operator.name, use)


def rejection(operator: Operator, tensors: Sequence[StoredTensor], level: int) -> str | None:
    """Return why NNAPI rejects an operator that the delegate hands over, or None."""
    use, reason = _Use.of(operator, tensors, level), None
    kind = OPERATORS[operator.name].kind
    if delegate_rules.RULES[operator.name].dtypes is None and kind and operator.name != "LSTM":
        codes = (typing.codes[T] for typing in kind.types if typing.level < BEYOND_NNAPI)
        names = {ELEMENTS[code].dtype.name for code in codes if ELEMENTS[code].level <= 4}
        reason = None if use.x.element.lower() in names else f"in {use.x.element.lower()}"
    if kind and kind.code is not None and kind.forms[0].inputs[0].ranks and len(use.x.shape) > 4:
        reason = "above rank 4"
    if len(use.inputs) > 1 or operator.name == "CAST":
        reason = reason or _first(_REJECTIONS, operator.name, use)
    return reason and f"NNAPI rejects {operator.name} {reason}"


def _first(
    table: Sequence[tuple[str, str, Callable[[_Use], object]]], operator: str, use: _Use
) -> str | None:
    found = (why for why, names, applies in table if operator in names.split() and applies(use))
    return next(found, None)
