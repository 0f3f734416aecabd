"""A small graph, or several, for each operator that the loader translates."""

import numpy as np
from flatbuffers import flexbuffers

from tests.formats.flatbuffer import Graph, Operator, const, given, result, table, variable

RANDOM = np.random.default_rng(4)
VALID, RELU, RELU6, TANH = 1, 1, 3, 4
INT4, INT32, INT64 = 17, 2, 4


def normal(*shape):
    return RANDOM.standard_normal(shape)


def x(*shape):
    return given(normal(*shape))


def w(*shape):
    return const(normal(*shape) / 2)


def positive(*shape):
    return given(RANDOM.uniform(0.1, 3, shape))


def truths(*shape):
    return given(normal(*shape) > 0)


def steps(shape, dtype="int8"):
    bounds = np.iinfo(dtype)
    return RANDOM.integers(bounds.min + 1, bounds.max, shape, dtype)


def q(*shape, dtype="int8", scale=0.05, zero_point=3):
    return given(steps(shape, dtype), scale=scale, zero_point=zero_point)


def w8(*shape, axis=None):
    scale = 0.004 if axis is None else RANDOM.uniform(0.002, 0.005, shape[axis])
    return const(steps(shape), scale=scale, axis=axis or 0)


def op(name, *inputs, out="float32", options=None, **fields):
    """`out` is a dtype, a tensor or a list of those. `options` names the table of `fields`."""
    outputs = out if isinstance(out, list) else [out]
    outputs = [result(each) if isinstance(each, str) else each for each in outputs]
    if isinstance(options, str):
        options = table(options + "Options", **fields)
    return Operator(name, list(inputs), outputs, options)


def elementwise():
    for name in [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "HARD_SWISH",
        "LOGISTIC",
        "LOG_SOFTMAX",
        "NEG",
        "RELU",
    ]:
        yield op(name, x(2, 5))
    for name in [
        "RELU6",
        "RELU_N1_TO_1",
        "RELU_0_TO_1",
        "ROUND",
        "SIGN",
        "SIN",
        "SQUARE",
        "TANH",
        "ZEROS_LIKE",
    ]:
        yield op(name, given(3 * normal(2, 5)))
    for name in ("LOG", "SQRT", "RSQRT"):
        yield op(name, positive(2, 3))
    for name in ["FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE"]:
        yield op(name, x(2, 3, 4), x(3, 1))
    for name in ["EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"]:
        yield op(name, given([[1, 2, 3], [3, 2, 1]]), given([2]), out="bool")
    for name in ("ADD", "SUB", "MUL", "DIV"):
        yield op(name, x(2, 3), x(3), options=name.title(), fusedActivationFunction=RELU)
        yield op(name, given([7, -7, 7, -7, 0]), given([2, 2, -2, -2, 5]), out="int32")
    yield op("ADD", given([1 << 40, 2], "int64"), const(3, "int64"), out="int64", options="Add")
    yield op("ADD", q(2, 3), q(3, scale=0.02), out=result("int8", 0.06, -4), options="Add")
    yield op("ADD_N", x(4), x(4), x(4))
    yield op("ATAN2", x(6), x(6))
    yield op("POW", positive(2, 3), x(3))
    yield op("LOGICAL_AND", truths(2, 4), truths(4), out="bool")
    yield op("LOGICAL_OR", truths(2, 4), truths(4), out="bool")
    yield op("LOGICAL_NOT", truths(6), out="bool")
    yield op("SELECT", given([True, False, True]), x(3, 3), x(3, 3))
    yield op("SELECT_V2", given([True, False, True]), x(3, 3), x(1))
    yield op("LEAKY_RELU", x(8), options="LeakyRelu", alpha=0.3)
    yield op("GELU", x(8), options="Gelu")
    yield op("GELU", x(8), options="Gelu", approximate=True)
    yield op("GELU", q(40), out=result("int8", 0.03, -100), options="Gelu")
    yield op("RELU_0_TO_1", q(40), out=result("int8", 0.01, -100))
    yield op("SOFTMAX", x(2, 2, 5), options="Softmax", beta=0.7)
    yield op("CAST", given(9 * normal(6)), out="int32")
    yield op("CAST", given([0, 200], "uint8"), out="float32")
    yield op("CAST", truths(5), out="int64")
    yield op("QUANTIZE", x(9), out=result("uint8", 0.02, 120))
    yield op("QUANTIZE", q(9), out=result("int16", 0.001))
    yield op("DEQUANTIZE", q(9))
    yield op("DEQUANTIZE", given(normal(5), "float16"))
    for name in ("REAL", "IMAG", "COMPLEX_ABS"):
        yield op(name, given(normal(4) + 1j * normal(4), "complex64"))
    yield op("RFFT2D", x(2, 3, 6), const([4, 8]), out="complex64")


def reductions():
    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        yield op(name, x(2, 3, 4), const([0, -1]), options="Reducer", keepDims=True)
        yield op(name, x(2, 3), given([1, 0]), options="Reducer")
    yield op("MEAN", q(2, 5, 3), const(1), out=result("int8", 0.03, -9), options="Reducer")
    for name in ("REDUCE_ALL", "REDUCE_ANY"):
        yield op(name, truths(8, 2), const([1]), out="bool", options="Reducer")
    yield op("ARG_MAX", x(3, 4), const(1), out="int64", options="ArgMax", outputType=INT64)
    yield op("ARG_MIN", x(3, 4), const([0]), out="int32", options="ArgMin", outputType=INT32)
    yield op("CUMSUM", x(3, 4), const(1), options="Cumsum", exclusive=True)
    yield op("CUMSUM", x(3, 4), const(0), options="Cumsum", reverse=True)
    for k in (const(3), given(3)):
        ties = given([[1.0, 5, 1, 5, 1], [2, 2, 2, 2, 2]])
        yield op("TOPK_V2", ties, k, out=["float32", "int32"])


def movement():
    yield op("RESHAPE", x(2, 6), const([3, -1]))
    yield op("RESHAPE", x(2, 6), given([4, 3]))
    yield op("RESHAPE", x(2, 6), options="Reshape", newShape=[-1, 2, 2])
    yield op("RESHAPE", x(1, 1), options="Reshape", newShape=[0])
    yield op("SQUEEZE", x(1, 3, 1), options="Squeeze")
    yield op("SQUEEZE", x(1, 3, 1), options="Squeeze", squeezeDims=[-1])
    yield op("EXPAND_DIMS", x(2, 3), const(-1))
    yield op("TRANSPOSE", x(2, 3, 1, 2, 4), const([4, 0, 3, 2, 1]))
    yield op("REVERSE_V2", x(2, 3), const([1]))
    yield op("TILE", x(2, 3), const([2, 3], "int64"))
    yield op("BROADCAST_TO", x(3, 1), given([2, 3, 2], "int64"))
    yield op("SLICE", x(4, 5), const([1, 2]), given([2, -1]))
    for masks in (
        {"beginMask": 1, "shrinkAxisMask": 2},
        {"ellipsisMask": 1},
        {"newAxisMask": 2, "endMask": 1},
    ):
        vectors = const([1, 1]), const([3, 4]), const([1, 2 - ("shrinkAxisMask" in masks)])
        yield op("STRIDED_SLICE", x(5, 6, 7), *vectors, options="StridedSlice", **masks)
    yield op("STRIDED_SLICE", x(5, 6), *vectors, options="StridedSlice", offset=True)
    yield op("PAD", q(2, 3), const([[1, 0], [2, 1]], "int64"), out=result("int8", 0.05, 3))
    yield op("PADV2", x(2, 3), const([[1, 0], [2, 1]]), const(2.5))
    fill = const([-7], "int8", 0.05, 3)
    yield op("PADV2", q(2, 3), const([[1, 0], [2, 1]]), fill, out=result("int8", 0.05, 3))
    for mode in (0, 1):
        yield op("MIRROR_PAD", x(3, 3), const([[1, 0], [2, 1]]), options="MirrorPad", mode=mode)
    yield op("SPACE_TO_BATCH_ND", x(1, 3, 4, 2), const([2, 2]), const([[1, 0], [0, 2]]))
    yield op("BATCH_TO_SPACE_ND", x(4, 2, 3, 2), const([2, 2]), const([[0, 0], [0, 0]]))
    yield op("BATCH_TO_SPACE_ND", x(4, 3, 2), const([2]), const([[1, 2]]))
    yield op("SPACE_TO_DEPTH", x(1, 4, 2, 3), options="SpaceToDepth", blockSize=2)
    yield op("DEPTH_TO_SPACE", x(1, 2, 1, 8), options="DepthToSpace", blockSize=2)
    yield op("CONCATENATION", x(2, 3), w(2, 1), x(2, 2), options="Concatenation", axis=-1)
    yield op("PACK", x(2, 3), x(2, 3), options="Pack", valuesCount=2, axis=-2)
    yield op("UNPACK", x(3, 2), out=["float32"] * 2, options="Unpack", num=2, axis=-1)
    yield op("SPLIT", const(1), x(2, 6), out=["float32"] * 3, options="Split", numSplits=3)
    parts = x(2, 6), const([1, -1]), const(1)
    yield op("SPLIT_V", *parts, out=["float32"] * 2, options="SplitV", numSplits=2)
    yield op("GATHER", x(3, 4), given([[3, 0], [1, 1]], "int64"), options="Gather", axis=1)
    yield op("GATHER", x(2, 4), given([[3, 0], [1, 1]]), options="Gather", axis=1, batchDims=1)
    yield op("GATHER_ND", x(3, 4, 2), given([[2, 3], [0, 1]]))
    yield op("SCATTER_ND", given([[2], [0], [2]]), x(3, 2), const([4, 2]))
    yield op("ONE_HOT", given([2, 0, 5]), const(4), const(2.0), const(-1.0), options="OneHot")
    yield op("WHERE", truths(3, 4), out="int64")
    yield op("FILL", given([2, 3]), const(1.5))
    yield op("FILL", const([2, 3]), given(7, "int64"), out="int64")
    yield op("RANGE", const(2), given(11), const(3), out="int32")
    yield op("SHAPE", x(2, 3), out="int32", options="Shape", outType=INT32)
    yield op("MATRIX_DIAG", x(2, 3))
    yield op("MATRIX_DIAG", given([4, -5]), out="int32")
    yield op("RANK", x(2, 3, 1), out="int32")


def layers():
    steps_3d = {"options": "Conv3D", "strideD": 2, "strideH": 1, "strideW": 3, "dilationHFactor": 2}
    yield op("CONV_3D", x(2, 5, 6, 7, 2), w(2, 3, 2, 2, 4), w(4), **steps_3d)
    yield op("CONV_3D", x(1, 4, 6, 4, 3), w(3, 2, 1, 3, 2), padding=VALID, **steps_3d)
    stride = {"strideW": 2, "strideH": 1}
    dilated = {"strideW": 1, "strideH": 1, "dilationWFactor": 2, "padding": VALID}
    conv = {"options": "Conv2D", **stride}
    yield op("CONV_2D", x(1, 5, 6, 3), w(4, 3, 2, 3), w(4), fusedActivationFunction=RELU6, **conv)
    yield op("CONV_2D", x(1, 5, 6, 3), w(4, 3, 2, 3), w(4), options="Conv2D", **dilated)
    yield op("CONV_2D", x(1, 5, 6, 4), w(6, 3, 2, 2), w(6), **conv)
    filters = w8(4, 3, 2, 3, axis=0)
    bias = const([90, -300, 0, 1000], scale=0.05 * filters.scale)
    yield op("CONV_2D", q(1, 5, 6, 3), filters, bias, out=result("int8", 0.06, -5), **conv)
    wide = q(1, 5, 6, 3, dtype="int16", scale=0.001, zero_point=0)
    bias = const([90, -300, 0, 1000], "int64", 0.001 * filters.scale)
    yield op("CONV_2D", wide, filters, bias, out=result("int16", 0.004), **conv)
    depthwise = {"options": "DepthwiseConv2D", "depthMultiplier": 7, **stride}  # it is really 2
    yield op("DEPTHWISE_CONV_2D", x(1, 5, 6, 3), w(1, 3, 2, 6), w(6), **depthwise)
    for padding, shape in ((0, [1, 3, 8, 2]), (0, [1, 3, 7, 2]), (VALID, [1, 5, 10, 2])):
        fields = {"options": "TransposeConv", "padding": padding, **stride}
        yield op("TRANSPOSE_CONV", const(shape), w(2, 3, 3, 3), x(1, 3, 4, 3), **fields)
        yield op("TRANSPOSE_CONV", given(shape), w(2, 3, 3, 3), x(1, 3, 4, 3), w(2), **fields)

    dense = {"options": "FullyConnected"}
    yield op("FULLY_CONNECTED", x(2, 3, 4), w(5, 4), None, **dense)
    yield op("FULLY_CONNECTED", x(2, 3, 4), w(5, 4), w(5), keepNumDims=True, **dense)
    yield op("FULLY_CONNECTED", q(2, 8), w8(5, 8), None, out=result("int8", 0.05, 1), **dense)
    nibbles = const(steps(20), scale=0.1, shape=[5, 8], type=INT4)
    yield op("FULLY_CONNECTED", q(2, 8), nibbles, None, out=result("int8", 0.1, 1), **dense)
    yield op("BATCH_MATMUL", x(2, 4, 3), x(5, 4), options="BatchMatMul", adjointLhs=1, adjointRhs=1)

    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
        yield op(name, x(1, 5, 6, 2), options="Pool2D", filterWidth=3, filterHeight=2, **stride)
    for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        options = name.title().replace("_", "")
        yield op(name, x(1, 3, 4, 2), const([5, 7]), options=options, alignCorners=True)
        yield op(name, x(1, 3, 4, 2), given([5, 7]), options=options, halfPixelCenters=True)
    yield op("L2_NORMALIZATION", x(2, 5), options="L2Norm")
    fields = {"options": "LocalResponseNormalization", "radius": 2, "alpha": 0.3, "beta": 0.6}
    yield op("LOCAL_RESPONSE_NORMALIZATION", x(1, 2, 2, 6), bias=2, **fields)
    for embeddings in (w(4, 3), w8(4, 3), w8(4, 3, axis=0)):
        yield op("EMBEDDING_LOOKUP", given([3, 0, 3]), embeddings)
    yield op("HASHTABLE_LOOKUP", given([9, 4]), const([2, 9]), w(2, 3), out=["float32", "uint8"])
    for kind, weights in ((1, []), (2, [w(4)])):
        fields = {"options": "LSHProjection", "type": kind}
        yield op(
            "LSH_PROJECTION",
            w(3, 2),
            given(steps((4, 2), "int32")),
            *weights,
            out="int32",
            **fields,
        )


def _lstm_weights(size, units, width, make=w):
    """With peepholes, and a projection to `width`."""
    matrices = [make(units, columns) for columns in (size, width) for _ in range(4)]
    peepholes, biases = [make(units) for _ in range(3)], [w(units) for _ in range(4)]
    return [*matrices, *peepholes, *biases, make(width, units), w(width)]


def _lstm(x, make=w):
    return [x, *_lstm_weights(x.shape[-1], 5, 4, make), variable(2, 4), variable(2, 5)]


def _rnn_weights(make=w):
    return [make(4, 3), make(4, 4), w(4), variable(2, 4)]


def _integer_lstm():
    matrices = [w8(5, columns) for columns in (3, 5) for _ in range(4)]
    biases = [const(steps(5, "int16") // 8, "int32", 0.05 * 0.004) for _ in range(4)]
    hidden = {"dtype": "int8", "scale": 2.0**-7, "zero_point": -2}
    states = variable(2, 5, **hidden), variable(2, 5, dtype="int16", scale=2.0**-11)
    inputs = q(2, 4, 3), *matrices, *[None] * 3, *biases, None, None, *states, *[None] * 4
    fields = {"options": "UnidirectionalSequenceLSTM", "fusedActivationFunction": TANH}
    lstm = op("UNIDIRECTIONAL_SEQUENCE_LSTM", *inputs, out=result(**hidden), **fields)
    lstm.intermediates = [*(result("int16", 2.0**-12) for _ in range(4)), result(**hidden)]
    return lstm


def recurrent():
    tanh = {"fusedActivationFunction": TANH}
    yield op("RNN", x(2, 3), *_rnn_weights(), options="RNN", **tanh)
    filters = w(4, 3), w(4, 5), w(2), variable(2, 20)
    yield op("SVDF", x(2, 3), *filters, options="SVDF", rank=2, fusedActivationFunction=RELU)
    yield op("LSTM", *_lstm(x(2, 3)), options="LSTM", cellClip=0.4, projClip=0.5, **tanh)
    yield op("LSTM", *_lstm(x(2, 3)), *[w(5) for _ in range(4)], options="LSTM", **tanh)
    for time_major, shape in ((False, (2, 4, 3)), (True, (4, 2, 3))):
        fields = {"timeMajor": time_major, **tanh}
        name = "UNIDIRECTIONAL_SEQUENCE_"
        yield op(name + "RNN", x(*shape), *_rnn_weights(), options="SequenceRNN", **fields)
        yield op(name + "LSTM", *_lstm(x(*shape)), options="UnidirectionalSequenceLSTM", **fields)

        name = "BIDIRECTIONAL_SEQUENCE_"
        fields |= {"mergeOutputs": time_major, "out": ["float32"] * (2 - time_major)}
        inputs = x(*shape), *_rnn_weights(), *_rnn_weights(), *[None] * 3
        yield op(name + "RNN", *inputs, options="BidirectionalSequenceRNN", **fields)
        states = [variable(2, size) for size in (4, 5, 4, 5)]
        inputs = x(*shape), *_lstm_weights(3, 5, 4), *_lstm_weights(3, 5, 4), *states, *[None] * 9
        yield op(name + "LSTM", *inputs, options="BidirectionalSequenceLSTM", **fields)
    yield _integer_lstm()


def hybrid():
    """LiteRT quantises these layers' inputs as it goes, which we do only for some."""
    dense = {"options": "FullyConnected"}
    yield op("FULLY_CONNECTED", x(2, 8), w8(5, 8), w(5), **dense)
    yield op("FULLY_CONNECTED", x(2, 8), w8(5, 8, axis=0), w(5), **dense)
    yield op(
        "FULLY_CONNECTED", x(2, 8), const(steps((5, 8)).view("uint8"), scale=0.004), w(5), **dense
    )
    window = {"options": "Conv2D", "strideW": 1, "strideH": 1}
    yield op("CONV_2D", x(1, 3, 3, 2), w8(4, 2, 2, 2, axis=0), w(4), **window)
    tanh = {"fusedActivationFunction": TANH}
    yield op("RNN", x(2, 3), *_rnn_weights(w8), options="RNN", **tanh)
    yield op("LSTM", *_lstm(x(2, 3), w8), options="LSTM", **tanh)


def detection():
    anchors = const(np.column_stack([RANDOM.uniform(0, 1, (30, 2)), np.full((30, 2), 0.4)]))
    options = {
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
        "num_classes": 3,
        "max_detections": 5,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.25,
        "nms_iou_threshold": 0.3,
    }
    for columns, more in (
        (4, {}),
        (3, {}),
        (4, {"max_classes_per_detection": 2}),
        (4, {"use_regular_nms": True, "detections_per_class": 2}),
    ):
        scores = given(RANDOM.uniform(0, 1, (1, 30, columns)))
        encoded = bytes(flexbuffers.Dumps(options | more))
        name = "CUSTOM:TFLite_Detection_PostProcess"
        yield op(name, x(1, 30, 4), scores, anchors, out=["float32"] * 4, options=encoded)


def sparse():
    """[[1, 2, 0, 0], [0, 0, 0, 0], [0, 0, 3, 4]], in blocks of one by two."""
    compressed = {"format": 1}
    for role, values in (("Segments", [0, 1, 1, 2]), ("Indices", [0, 1])):
        compressed |= {f"array{role}Type": 1, f"array{role}": table("Int32Vector", values=values)}
    levels = [
        table("DimensionMetadata", **x) for x in ({"denseSize": 3}, compressed, {"denseSize": 2})
    ]
    layout = table("SparsityParameters", traversalOrder=[0, 1, 2], blockMap=[1], dimMetadata=levels)
    densify = op("DENSIFY", const([1.0, 2, 3, 4], shape=[3, 4], sparsity=layout))
    return [Graph(densify, op("MUL", x(3, 4), *densify.outputs, options="Mul"))]


def branches(condition):
    def branch(name):
        return Graph(op(name, x(2, 3)))

    choice = op(
        "IF", given([condition]), x(2, 3), options="If", thenSubgraphIndex=1, elseSubgraphIndex=2
    )
    return [Graph(choice), branch("NEG"), branch("EXP")]


def loop():
    """Doubles a tensor's length until a counter reaches 3."""

    def carried():
        return [given(0), given(normal(2), shapeSignature=[-1])]

    test, body = carried(), carried()
    count = op("ADD", body[0], const(1), out="int32", options="Add")
    grow = op("CONCATENATION", body[1], body[1], options="Concatenation")
    fields = {"options": "While", "condSubgraphIndex": 1, "bodySubgraphIndex": 2}
    return [
        Graph(op("WHILE", *carried(), out=["int32", "float32"], **fields)),
        Graph(op("LESS", test[0], const(3), out="bool"), inputs=test),
        Graph(count, grow, outputs=count.outputs + grow.outputs),
    ]


_FAMILIES = elementwise, reductions, movement, layers, recurrent, detection
# Each case is a list of subgraphs.
CASES = [
    *([Graph(operator)] for family in _FAMILIES for operator in family()),
    *(sparse(), branches(True), branches(False), loop()),
]
HYBRID_CASES = [[Graph(operator)] for operator in hybrid()]
