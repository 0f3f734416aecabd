"""The operator table: which operation each operator of .tflite and .circle files is."""

from nnapi_py.formats.tflite import (
    control_flow,
    custom,
    integers,
    layers,
    mathematics,
    movement,
    recurrent,
    sampling,
    stablehlo,
)
from nnapi_py.formats.tflite.rows import Options, Reader, Row, options
from nnapi_py.ops import BY_NAME

# These have the name of their operation, its tensors for inputs, and no options.
_NAMESAKES = """
    ATAN2 BITWISE_XOR CEIL COMPLEX_ABS COS DYNAMIC_UPDATE_SLICE ELU EQUAL EXP FLOOR FLOOR_MOD
    GREATER GREATER_EQUAL HARD_SWISH HASHTABLE_LOOKUP IMAG LESS LESS_EQUAL LOG LOGICAL_AND
    LOGICAL_NOT LOGICAL_OR LOGISTIC LOG_SOFTMAX MATRIX_SET_DIAG MAXIMUM MINIMUM NOT_EQUAL POW PRELU
    REAL RELU RELU6 RIGHT_SHIFT ROUND RSQRT SHAPE SIGN SIN SQRT TANH UNIQUE WHERE
"""

_FUSED = {"activation": "fusedActivationFunction"}
_WINDOW = {"padding": "padding", "stride": ("strideW", "strideH"), **_FUSED}
_DILATED = {**_WINDOW, "dilation": ("dilationWFactor", "dilationHFactor")}
_CONV_3D = options(
    "Conv3D",
    padding="padding",
    stride=("strideD", "strideH", "strideW"),
    dilation=("dilationDFactor", "dilationHFactor", "dilationWFactor"),
    **_FUSED,
)
_POOL = options("Pool2D", size=("filterWidth", "filterHeight"), **_WINDOW)
_RESIZE = {"align_corners": "alignCorners", "half_pixel_centers": "halfPixelCenters"}
_REDUCER = options("Reducer", keep_dims="keepDims")
_STRIDED = {
    "begin_mask": "beginMask",
    "end_mask": "endMask",
    "shrink_axis_mask": "shrinkAxisMask",
    "ellipsis_mask": "ellipsisMask",
    "new_axis_mask": "newAxisMask",
    "end_is_offset": "offset",
}
_CELL = {"cell_clip": "cellClip", "projection_clip": "projClip", **_FUSED}
_WRAPS = integers.wrapping()
_WRAPPING_REDUCTION = integers.wrapping(mathematics.reduction)
_SEQUENCE = {"time_major": "timeMajor"}
_BOTH_WAYS = {"merge_outputs": "mergeOutputs", **_SEQUENCE}


def _row(
    operator: str,
    inputs: str = "",
    options: Options = Options(),  # noqa: B008
    *,
    kind: str = "",
    read: Reader | None = None,
) -> Row:
    """Return the row of an operator whose operation has the same name, or else `kind`."""
    return Row(operator, BY_NAME[kind or operator], tuple(inputs.split()), options, read)


# fmt: off
_ROWS = (
    *map(_row, _NAMESAKES.split()),

    # Layers
    _row("CONV_2D", "", options("Conv2D", **_DILATED), read=layers.conv),
    _row("CONV_3D", "", _CONV_3D),
    _row("CONV_3D_TRANSPOSE", "output_shape filter input bias", _CONV_3D),
    _row("DEPTHWISE_CONV_2D", "",
         options("DepthwiseConv2D", multiplier="depthMultiplier", **_DILATED),
         read=layers.depthwise_conv),
    _row("TRANSPOSE_CONV", "output_shape filter input bias", options("TransposeConv", **_WINDOW),
         kind="TRANSPOSE_CONV_2D", read=layers.transpose_conv),
    _row("FULLY_CONNECTED", "", options("FullyConnected", keep_dims="keepNumDims", **_FUSED),
         read=layers.fully_connected),
    _row("BATCH_MATMUL", "",
         options("BatchMatMul", transpose_a="adjointLhs", transpose_b="adjointRhs"),
         read=layers.batch_matmul),
    _row("EMBEDDING_LOOKUP", read=layers.embedding_lookup),
    _row("EMBEDDING_LOOKUP_SPARSE", "lookups indices shape weights values",
         options("EmbeddingLookupSparse", combiner="combiner")),
    _row("LSH_PROJECTION", "", options("LSHProjection"), read=layers.lsh_projection),
    _row("AVERAGE_POOL_2D", "", _POOL),
    _row("MAX_POOL_2D", "", _POOL),
    _row("L2_POOL_2D", "", _POOL),
    _row("RESIZE_BILINEAR", "input size", options("ResizeBilinear", **_RESIZE), read=layers.resize),
    _row("RESIZE_NEAREST_NEIGHBOR", "input size", options("ResizeNearestNeighbor", **_RESIZE),
         read=layers.resize),

    # Element by element
    _row("ADD", "", options("Add", **_FUSED), read=_WRAPS),
    _row("SUB", "", options("Sub", **_FUSED), read=_WRAPS),
    _row("MUL", "", options("Mul", **_FUSED), read=_WRAPS),
    _row("DIV", "", options("Div", **_FUSED), read=integers.wrapping(mathematics.divide)),
    *(_row(name, read=_WRAPS) for name in (
        "ABS", "NEG", "FLOOR_DIV", "SQUARE", "SQUARED_DIFFERENCE")),
    Row("ADD_N", read=mathematics.add_all),
    _row("RELU_N1_TO_1", kind="RELU1"),
    Row("RELU_0_TO_1", read=mathematics.relu_0_to_1),
    _row("LEAKY_RELU", "", options("LeakyRelu", alpha="alpha")),
    _row("GELU", "", options("Gelu", approximate="approximate")),
    _row("DEQUANTIZE", read=mathematics.dequantize),
    _row("QUANTIZE", read=integers.quantize),
    _row("CAST", read=integers.cast),
    _row("BITCAST", read=integers.bitcast),
    _row("FAKE_QUANT", "", options("FakeQuant", low="min", high="max", bits="numBits")),
    _row("BUCKETIZE", "", options("Bucketize", boundaries="boundaries")),
    _row("SELECT_V2", kind="SELECT"),
    Row("SELECT", read=mathematics.select_rows),

    # Along axes
    _row("SOFTMAX", "", options("Softmax", beta="beta")),
    *(_row(name, "input axes", _REDUCER) for name in ("MEAN", "REDUCE_ALL", "REDUCE_ANY")),
    *(_row(name, "input axes", _REDUCER, read=mathematics.reduction) for name in (
        "REDUCE_MAX", "REDUCE_MIN")),
    _row("SUM", "input axes", _REDUCER, kind="REDUCE_SUM", read=_WRAPPING_REDUCTION),
    _row("REDUCE_PROD", "input axes", _REDUCER, read=_WRAPPING_REDUCTION),
    _row("ARG_MAX", "input axis", options("ArgMax"), kind="ARGMAX"),
    _row("ARG_MIN", "input axis", options("ArgMin"), kind="ARGMIN"),
    _row("CUMSUM", "input axis", options("Cumsum", exclusive="exclusive", reverse="reverse")),
    _row("TOPK_V2", "input k", read=mathematics.top_k),
    Row("SEGMENT_SUM", read=mathematics.segment_sum),
    *(_row(f"UNSORTED_SEGMENT_{name}", "input ids count", kind="SEGMENT_REDUCE",
           read=mathematics.unsorted_segments) for name in ("SUM", "PROD", "MIN", "MAX")),
    _row("REDUCE_WINDOW", "input initial window strides dilations", options("ReduceWindow"),
         read=stablehlo.reduce_window),
    _row("NON_MAX_SUPPRESSION_V5", "boxes scores limit iou_threshold score_threshold sigma",
         kind="NON_MAX_SUPPRESSION"),
    Row("NON_MAX_SUPPRESSION_V4", read=mathematics.non_max_suppression),
    _row("RFFT2D", "input fft_length"),
    _row("L2_NORMALIZATION", "", options("L2Norm")),
    _row("LOCAL_RESPONSE_NORMALIZATION", "", options(
        "LocalResponseNormalization", radius="radius", bias="bias", alpha="alpha", beta="beta")),
    Row("INSTANCE_NORM", read=mathematics.instance_norm),
    Row("RMS_NORM", read=mathematics.rms_norm),

    # Movement
    _row("RESHAPE", "input shape", read=movement.reshape),
    _row("SQUEEZE", "", options("Squeeze", axes="squeezeDims")),
    _row("EXPAND_DIMS", "input axis"),
    _row("TRANSPOSE", "input axes"),
    _row("REVERSE_V2", "input axes", kind="REVERSE"),
    _row("TILE", "input multiples"),
    _row("BROADCAST_TO", "input shape"),
    _row("SLICE", "input begin size"),
    _row("STRIDED_SLICE", "input begin end strides", options("StridedSlice", **_STRIDED)),
    _row("PAD", "input paddings", read=movement.pad),
    _row("PADV2", "input paddings value", kind="PAD_V2", read=movement.pad),
    _row("MIRROR_PAD", "input paddings", options("MirrorPad", mode="mode")),
    _row("SPACE_TO_BATCH_ND", "input block_shape paddings"),
    _row("BATCH_TO_SPACE_ND", "input block_shape crops", read=movement.batch_to_space),
    _row("SPACE_TO_DEPTH", "", options("SpaceToDepth", block_size="blockSize")),
    _row("DEPTH_TO_SPACE", "", options("DepthToSpace", block_size="blockSize")),
    _row("CONCATENATION", "", options("Concatenation", axis="axis"), read=movement.join),
    _row("PACK", "", options("Pack", axis="axis"), read=movement.join),
    _row("UNPACK", "", options("Unpack", axis="axis", count="num"), read=movement.split),
    _row("SPLIT", "axis input", options("Split", count="numSplits"), read=movement.split),
    _row("SPLIT_V", "input sizes axis", options("SplitV")),
    _row("GATHER", "", options("Gather", axis="axis", batch_dims="batchDims"),
         read=movement.gather),
    _row("GATHER_ND", read=movement.gather),
    _row("SCATTER_ND", "indices updates shape"),
    _row("SPARSE_TO_DENSE", "indices shape values default", options("SparseToDense")),
    _row("REVERSE_SEQUENCE", "", options("ReverseSequence", axis="seqDim", batch_axis="batchDim")),
    Row("DILATE", read=movement.dilate),

    # New tensors
    _row("ONE_HOT", "indices depth on off", options("OneHot", axis="axis")),
    _row("FILL", "shape value", read=movement.fill),
    _row("MATRIX_DIAG"),
    _row("RANGE", "start limit delta"),
    _row("RANK", read=movement.rank),
    Row("ZEROS_LIKE", read=movement.zeros_like),
    Row("DENSIFY", read=movement.densify),
    _row("BROADCAST_ARGS", "a b"),
    _row("RANDOM_UNIFORM", "shape", options("Random"), read=sampling.draw),
    _row("RANDOM_STANDARD_NORMAL", "shape", options("Random"), read=sampling.draw),
    _row("MULTINOMIAL", "logits sample_count", options("Random"), read=sampling.draw),

    # StableHLO
    *(_row(f"STABLEHLO_{name}", kind=kind, read=stablehlo.elementwise) for name, kind in (
        ("ADD", "ADD"), ("MULTIPLY", "MUL"), ("MAXIMUM", "MAXIMUM"), ("MINIMUM", "MINIMUM"),
        ("AND", "BITWISE_AND"))),
    _row("STABLEHLO_SHIFT_LEFT", kind="LEFT_SHIFT"),
    _row("STABLEHLO_PAD", "", options(
        "StablehloPad", before="edgePaddingLow", after="edgePaddingHigh",
        between="interiorPadding"), kind="INTERIOR_PAD", read=stablehlo.pad),
    Row("STABLEHLO_REDUCE_WINDOW", read=stablehlo.padded_reduce_window),
    _row("STABLEHLO_GATHER", "", options(
        "StablehloGather", window_axes="offsetDims", collapsed_axes="collapsedSliceDims",
        indexed_axes="startIndexMap", vector_axis="indexVectorDim", sizes="sliceSizes"),
         kind="GATHER_SLICES"),
    _row("STABLEHLO_SCATTER", "", options(
        "StablehloScatter", window_axes="updateWindowDims", collapsed_axes="insertedWindowDims",
        indexed_axes="scatterDimsToOperandDims", vector_axis="indexVectorDim"),
         kind="SCATTER_SLICES", read=stablehlo.scatter),
    _row("STABLEHLO_RNG_BIT_GENERATOR", "",
         options("StablehloRngBitGenerator", algorithm="algorithm"),
         kind="RNG_BIT_GENERATOR", read=sampling.bits),
    Row("STABLEHLO_CASE", read=control_flow.case),

    # Recurrent layers
    _row("RNN", "", options("RNN", **_FUSED), read=recurrent.step),
    _row("SVDF", "", options("SVDF", rank="rank", **_FUSED), read=recurrent.step),
    _row("LSTM", "", options("LSTM", **_CELL), read=recurrent.lstm),
    _row("UNIDIRECTIONAL_SEQUENCE_RNN", "", options("SequenceRNN", **_FUSED, **_SEQUENCE),
         read=recurrent.sequence),
    _row("UNIDIRECTIONAL_SEQUENCE_LSTM", "",
         options("UnidirectionalSequenceLSTM", **_CELL, **_SEQUENCE), read=recurrent.sequence_lstm),
    _row("BIDIRECTIONAL_SEQUENCE_RNN", "",
         options("BidirectionalSequenceRNN", **_FUSED, **_BOTH_WAYS), read=recurrent.sequence),
    _row("BIDIRECTIONAL_SEQUENCE_LSTM", "",
         options("BidirectionalSequenceLSTM", **_CELL, **_BOTH_WAYS), read=recurrent.sequence),

    # Control flow, and custom operators
    _row("IF", "", options("If"), read=control_flow.if_),
    _row("WHILE", "", options("While"), read=control_flow.while_),
    Row("CUSTOM:Convolution2DTransposeBias", read=custom.transpose_conv_with_bias),
    Row("CUSTOM:MaxPoolingWithArgmax2D", read=custom.max_pool_with_argmax),
    Row("CUSTOM:MaxUnpooling2D", read=custom.max_unpool),
    Row("CUSTOM:TFLite_Detection_PostProcess", read=custom.detection_postprocess),
)
# fmt: on
OPERATORS = {row.operator: row for row in _ROWS}
