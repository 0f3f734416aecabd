"""What raises an operator's version, other than the type of its main input."""

from collections.abc import Callable

from nnapi_py.formats.tflite.writer.elements import element_of
from nnapi_py.formats.tflite.writer.records import OperatorRecord


def _option(*names: str, above: int = 0) -> Callable[[OperatorRecord], bool]:
    return lambda operator: any(operator.options[name] > above for name in names)


def _rank_above(rank: int) -> Callable[[OperatorRecord], bool]:
    return lambda operator: operator.rank > rank


def _is_grouped(conv: OperatorRecord) -> bool:
    return (conv.input_type(0).shape or (None,))[-1] != (conv.input_type(1).shape or (None,))[-1]


def _is_hybrid(layer: OperatorRecord) -> bool:
    return layer.input_type(1).is_quantized and not layer.input_type(0).is_quantized


def _is_hybrid_by_channel(layer: OperatorRecord) -> bool:
    return _is_hybrid(layer) and bool(layer.input_type(1).channels)


def _weights_are(element: str) -> Callable[[OperatorRecord], bool]:
    return lambda layer: element_of(layer.input_type(1)) == element


def _output_is(element: str) -> Callable[[OperatorRecord], bool]:
    return lambda operator: element_of(operator.outputs[0].type) == element


_FEATURES: dict[str, dict[int, Callable[[OperatorRecord], object]]] = {
    "CONV_2D": {2: _is_hybrid, 5: _is_hybrid_by_channel, 6: _is_grouped, 7: _weights_are("INT4")},
    "DEPTHWISE_CONV_2D": {
        2: _option("dilationWFactor", "dilationHFactor", above=1),
        7: _weights_are("INT4"),
    },
    "TRANSPOSE_CONV": {3: lambda x: len(x.inputs) > 3, 4: _option("fusedActivationFunction")},
    "FULLY_CONNECTED": {
        3: _is_hybrid,
        5: _option("keepNumDims"),
        9: _option("asymmetricQuantizeInputs"),
        10: _weights_are("INT4"),
        12: _is_hybrid_by_channel,
        14: _weights_are("INT2"),
    },
    "BATCH_MATMUL": {4: _option("asymmetricQuantizeInputs")},
    "EMBEDDING_LOOKUP": {4: lambda x: x.input_type(1).channels},
    "RESIZE_BILINEAR": {3: _option("halfPixelCenters")},
    "RESIZE_NEAREST_NEIGHBOR": {3: _option("halfPixelCenters", "alignCorners")},
    "MUL": {
        3: lambda x: x.input_type(0).scale * x.input_type(1).scale >= x.outputs[0].type.scale > 0
    },
    "DIV": {2: _rank_above(4)},
    **{name: {3: _rank_above(4)} for name in ("SUB", "MAXIMUM", "MINIMUM", "SELECT")},
    "CAST": {3: _output_is("INT8"), 4: _output_is("UINT16"), 5: _output_is("FLOAT16")},
    "QUANTIZE": {2: _output_is("INT16"), 3: lambda x: x.outputs[0].type.channels},
    "DEQUANTIZE": {5: lambda x: x.input_type(0).channels},
    "TRANSPOSE": {4: _rank_above(4), 6: _rank_above(5)},
    "SLICE": {5: _rank_above(4)},
    "STRIDED_SLICE": {
        4: _rank_above(4),
        6: _option("ellipsisMask", "newAxisMask"),
        8: _option("offset"),
    },
    **{name: {4: _rank_above(4)} for name in ("PAD", "PADV2")},
    **{name: {3: lambda x: x.rank == 3} for name in ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND")},
    "GATHER": {5: lambda x: x.options["batchDims"]},
    "DYNAMIC_UPDATE_SLICE": {2: lambda x: element_of(x.input_type(2)) == "INT64"},
}


def feature_version(operator: OperatorRecord) -> int:
    """Return the first version that has the operator's options, ranks and weights."""
    features = _FEATURES.get(operator.name, {})
    return max((version for version, applies in features.items() if applies(operator)), default=1)
