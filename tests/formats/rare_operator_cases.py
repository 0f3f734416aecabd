"""Small graphs for the operators, types and weight formats that are far from NNAPI's."""

import numpy as np

from tests.formats.flatbuffer import Graph, const, given, result, table, variable
from tests.formats.operator_cases import RANDOM, RELU, TANH, VALID, normal, op, q, steps, w, w8, x

INT4, BFLOAT16, INT2 = 17, 18, 19


def integers(*shape, dtype="int32"):
    return given(steps(shape, dtype), dtype)


def packed(values, bits, scale=None, **fields):
    """A constant of 4- or 2-bit integers."""
    flat = np.pad(np.ravel(values), (0, -np.size(values) % (8 // bits))) % 2**bits
    data = (flat.reshape(-1, 8 // bits) << np.arange(0, 8, bits)).sum(1)
    element = {4: INT4, 2: INT2}[bits]
    return const(data, "uint8", scale, type=element, shape=list(np.shape(values)), **fields)


def narrow(*shape, bits=4):
    values = RANDOM.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)
    return packed(values, bits, RANDOM.uniform(0.02, 0.05, shape[0]))


def in_blocks(name, inputs, values, scales, size, **fields):
    """A graph whose operator takes `inputs` and then blockwise weights. Tensor 0 has the scales."""
    details = table("BlockwiseQuantization", scales=0, zeroPoints=-1, blockSize=size)
    blocks = table("QuantizationParameters", detailsType=2, details=details)
    graph = Graph(op(name, *inputs, packed(values, 4, quantization=blocks), **fields))
    graph.tensors.insert(0, const(scales, "float16"))
    return [graph]


def blockwise():
    values, scales = RANDOM.integers(-8, 8, (4, 64)), RANDOM.uniform(0.01, 0.1, (4, 2))
    yield in_blocks("FULLY_CONNECTED", [x(2, 64)], values, scales, 32, options="FullyConnected")
    yield in_blocks("EMBEDDING_LOOKUP", [given([2, 0, 2])], values, scales, 32)


def weights():
    dense, window = {"options": "FullyConnected"}, {"options": "Conv2D", "strideW": 1, "strideH": 1}
    out = result("int8", 0.02, -3)
    for bits in (4, 2):
        yield op("FULLY_CONNECTED", q(2, 8), narrow(5, 8, bits=bits), None, out=out, **dense)
        yield op("EMBEDDING_LOOKUP", given([3, 0]), narrow(4, 8, bits=bits))
    yield op("DEQUANTIZE", narrow(3, 5))
    bias = const([9, -9, 0], scale=[0.0] * 3)
    yield op("CONV_2D", q(1, 3, 3, 2), narrow(3, 2, 2, 2), bias, out=out, **window)
    channels = {"scale": [0.1, 0.02, 0.3], "zero_point": [3, 200, 128], "axis": 1}
    yield op("DEQUANTIZE", given(steps((2, 3), "uint8"), **channels))
    for asymmetric in (False, True):
        hybrid = {"asymmetricQuantizeInputs": asymmetric}
        yield op("FULLY_CONNECTED", x(3, 8), w8(5, 8, axis=0), w(5), **dense, **hybrid)
        yield op(
            "BATCH_MATMUL", x(2, 4, 3), w8(4, 5), options="BatchMatMul", adjointLhs=True, **hybrid
        )
    for axis in (None, 0):
        yield op("CONV_2D", x(2, 3, 3, 2), w8(4, 2, 2, 2, axis=axis), w(4), **window)


def numbers():
    for dtype in ("int8", "uint16", "uint32"):
        yield op("BITWISE_XOR", integers(2, 3, dtype=dtype), integers(3, dtype=dtype), out=dtype)
        yield op("RIGHT_SHIFT", integers(4, dtype=dtype), given([0, 1, 7, 99], dtype), out=dtype)
        yield op("CAST", integers(6, dtype="int64"), out=dtype)
    for name in ("Add", "Mul"):
        pair = integers(8, dtype="int16"), integers(8, dtype="int16")
        yield op(name.upper(), *pair, out="int16", options=name)
    for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM", "AND"):
        yield op(
            f"STABLEHLO_{name}", integers(8, dtype="int8"), integers(8, dtype="int8"), out="int8"
        )
    for name in ("MAXIMUM", "MINIMUM", "AND"):
        pair = given([False, False, True, True]), given([False, True, False, True])
        yield op(f"STABLEHLO_{name}", *pair, out="bool")
    yield op(
        "STABLEHLO_SHIFT_LEFT", integers(3, dtype="int16"), given([0, 3, 15], "int16"), out="int16"
    )
    yield op("BITCAST", x(2, 3), out="int16")
    yield op("BITCAST", integers(2, 4, dtype="uint8"), out="uint32")
    yield op("FLOOR_DIV", given([1.0, 0.3, -0.7]), const([0.1]))
    yield op("ATAN2", given(normal(3), "float64"), given(normal(3), "float64"), out="float64")
    yield op("CAST", given(normal(3) + 1j, "complex64"))
    yield op("COMPLEX_ABS", given(normal(3) + 1j, "complex128"), out="float64")
    yield op("QUANTIZE", given([-90_000, 5, 70_000], scale=1e-4), out=result("int8", 0.06, 4))
    yield op("QUANTIZE", q(5, dtype="int16", zero_point=0), out=result("int32", 1e-3))
    yield op("FAKE_QUANT", x(9), options="FakeQuant", min=-0.7, max=1.1, numBits=3)
    yield op(
        "BUCKETIZE",
        given([-2.0, 0, 0.5, 1, 7]),
        out="int32",
        options="Bucketize",
        boundaries=[0, 1, 1, 3],
    )


def segments():
    yield op("SEGMENT_SUM", x(4, 2), given([0, 0, 1, 2]))
    for name in ("SUM", "PROD", "MIN", "MAX"):
        yield op(f"UNSORTED_SEGMENT_{name}", x(2, 2, 3), given([[3, 0], [-1, 3]]), const(4))
    for combiner in range(3):
        bags = given([1, 3, 0]), given([[0, 0, 0], [1, 1, 0], [1, 1, 1]]), const([2, 2, 2])
        fields = {"options": "EmbeddingLookupSparse", "combiner": combiner}
        yield op("EMBEDDING_LOOKUP_SPARSE", *bags, given([1.0, 2, 4]), w(4, 3), **fields)
    lists = [const(values, "int64") for values in ((2, 3), (2, 1), (1, 2))]
    for function in range(1, 5):
        yield op(
            "REDUCE_WINDOW",
            x(5, 7),
            const(0.5),
            *lists,
            options="ReduceWindow",
            reduceFunction=function,
        )
    corners = RANDOM.uniform(0, 1, (30, 2))
    boxes = given(np.hstack([corners + 0.4, corners])), given(RANDOM.uniform(0, 1, 30))
    limits = const(20), const(0.4), given(0.2)
    yield op("NON_MAX_SUPPRESSION_V4", *boxes, *limits, out=["int32"] * 2)
    outputs = ["int32", "float32", "int32"]
    yield op("NON_MAX_SUPPRESSION_V5", *boxes, *limits, const(0.3), out=outputs)


def movement():
    yield op("DYNAMIC_UPDATE_SLICE", x(4, 5), x(2, 2), given([-1, 9]))
    yield op("MATRIX_SET_DIAG", x(2, 3, 4), x(2, 3))
    yield op(
        "REVERSE_SEQUENCE", x(4, 2, 3), given([4, 0, 2]), options="ReverseSequence", batchDim=2
    )
    yield op(
        "SPARSE_TO_DENSE",
        given([[0, 1], [2, 0]]),
        const([3, 2]),
        x(2),
        const(7.0),
        options="SparseToDense",
    )
    yield op("UNIQUE", given([5, 2, 5, 9, 2]), out=["int32"] * 2, options="Unique")
    yield op("DILATE", x(2, 3), given([3, 2]), const(7.0))
    yield op("BROADCAST_ARGS", given([3, 1, 2]), given([4, 1]), out="int32")
    yield op("PADV2", x(2, 3), const([[1, 0], [0, 2]]), given(7.0))
    yield op(
        "PADV2", integers(2, dtype="int64"), const([[1, 1]]), const(2**40, "int64"), out="int64"
    )
    yield op("EXPAND_DIMS", x(2, 3), given(-2))
    yield op("ARG_MAX", x(2, 3), given([1]), out="int32", options="ArgMax", outputType=2)
    yield op("SPLIT", given(1), x(2, 4), out=["float32"] * 2, options="Split", numSplits=2)
    yield op("GATHER", x(4, 2), given([3, 0], "int16"), options="Gather")
    yield op("TOPK_V2", x(2, 5), const(2), out=["float32", "int16"])
    yield op(
        "REDUCE_MAX",
        given([[True, False], [False, False]]),
        const([1]),
        out="bool",
        options="Reducer",
    )
    ranges = const([-3, 9]), const([2, 2]), const([1, 1])
    yield op("STRIDED_SLICE", x(4, 5), *ranges, options="StridedSlice", beginMask=2, offset=True)
    edges = {"edgePaddingLow": [-1, 2], "edgePaddingHigh": [3, -2], "interiorPadding": [2, 1]}
    yield op("STABLEHLO_PAD", x(3, 4), const(7.0), options="StablehloPad", **edges)
    yield op(
        "STABLEHLO_GATHER",
        x(3, 4, 2),
        given([[[0, 0], [1, 0], [2, 1]], [[0, 1], [1, 1], [0, 9]]], "int64"),
        out=result(shape=(2, 3, 2, 2)),
        options="StablehloGather",
        offsetDims=[2, 3],
        collapsedSliceDims=[0],
        startIndexMap=[1, 0],
        indexVectorDim=2,
        sliceSizes=[1, 2, 2],
    )


def sampling():
    seeds = {"options": "Random", "seed": 87654321, "seed2": -5}
    yield op("RANDOM_UNIFORM", const([2, 3]), **seeds)
    yield op("RANDOM_STANDARD_NORMAL", const([2, 3]), **seeds)
    yield op("MULTINOMIAL", x(2, 6), const(5), out="int64", **seeds)
    for algorithm, words, dtype in ((1, 2, "uint32"), (1, 3, "uint64"), (2, 2, "int32")):
        state = given([2**63 + 12345, 2**32 - 1, 77][:words], "uint64")
        outputs = [result("uint64", shape=(words,)), result(dtype, shape=(3, 3))]
        fields = {"options": "StablehloRngBitGenerator", "algorithm": algorithm}
        yield op("STABLEHLO_RNG_BIT_GENERATOR", state, out=outputs, **fields)


def layers():
    steps_3d = {"strideD": 2, "strideH": 1, "strideW": 3, "dilationHFactor": 2}
    for padding, shape in ((0, (1, 4, 3, 5, 2)), (VALID, (1, 6, 5, 6, 2))):
        tensors = const(shape), w(3, 2, 2, 2, 4), x(1, 2, 3, 2, 4), w(2)
        fields = {"padding": padding, "fusedActivationFunction": RELU, **steps_3d}
        yield op("CONV_3D_TRANSPOSE", *tensors, options="Conv3D", **fields)
    time_weights = const(steps((4, 3), "int16") // 8, scale=2.0**-12)
    filters = w8(4, 3), time_weights, const([900, -900], scale=2.0**-24)
    state, out = variable(2, 12, dtype="int16", scale=2.0**-12), result("int8", 0.03, -128)
    yield op(
        "SVDF",
        q(2, 3),
        *filters,
        state,
        out=out,
        options="SVDF",
        rank=2,
        fusedActivationFunction=RELU,
    )

    tanh = {"options": "LSTM", "fusedActivationFunction": TANH}
    hidden, cell = {"dtype": "int8", "scale": 2.0**-7}, {"dtype": "int16", "scale": 2.0**-11}
    matrices = [w8(5, columns) for columns in (3, 5) for _ in range(4)]
    biases = [const(steps(5, "int16") // 8, "int32", 0.05 * 0.004) for _ in range(4)]
    states = variable(2, 5, **hidden), variable(2, 5, **cell)
    inputs = q(2, 3), *matrices, *[None] * 3, *biases, None, None, *states, *[None] * 4
    lstm = op("LSTM", *inputs, out=result(**hidden), **tanh)
    lstm.intermediates = [*(result("int16", 2.0**-12) for _ in range(4)), result(**hidden)]
    yield lstm

    basic = {"kernelType": 1, **tanh}
    yield op(
        "LSTM",
        x(2, 3),
        variable(2, 4),
        w(16, 7),
        w(16),
        variable(2, 4),
        out=["float32"] * 4,
        **basic,
    )
    unit = {"dtype": "uint8", "scale": 2.0**-7, "zero_point": 128}
    matrix = const(steps((16, 7), "uint8"), scale=2.0**-8, zero_point=120)
    bias = const(steps(16, "int16"), "int32", 2.0**-15)
    inputs = q(2, 3, **unit), q(2, 4, **unit), matrix, bias, q(2, 4, zero_point=0, **cell)
    outputs = [result(**unit), result(**cell), result(**unit), result("int16", 2.0**-12)]
    yield op("LSTM", *inputs, out=outputs, **basic)


def with_bodies():
    def body(name):
        arguments = [given(0.0), given(0.0)]
        return (
            Graph(op(name, *arguments)) if name else Graph(inputs=arguments, outputs=arguments[1:])
        )

    for name in ("STABLEHLO_ADD", "STABLEHLO_MAXIMUM", None):
        scatter = op(
            "STABLEHLO_SCATTER",
            x(3, 4, 2),
            given([[[0, 2], [1, 0], [2, 1]], [[0, 1], [1, 0], [3, 0]]]),
            x(2, 3, 2, 2),
            options="StablehloScatter",
            updateWindowDims=[2, 3],
            insertedWindowDims=[0],
            scatterDimsToOperandDims=[1, 0],
            indexVectorDim=2,
            updateComputationSubgraphIndex=1,
        )
        yield [Graph(scatter), body(name)]
    window = op(
        "STABLEHLO_REDUCE_WINDOW",
        x(3, 4),
        const(0.5),
        options="StablehloReduceWindow",
        windowDimensions=[2, 2],
        windowStrides=[1, 2],
        baseDilations=[2, 1],
        windowDilations=[1, 3],
        padding=[2, 1, -1, 3],
        bodySubgraphIndex=1,
    )
    yield [Graph(window), body("STABLEHLO_ADD")]
    for index in (0, 1, 2, 3, -1):
        fields = {"options": "StablehloCase", "branchSubgraphIndices": [1, 2, 3]}
        case = op("STABLEHLO_CASE", given(index), x(2, 3), **fields)
        yield [Graph(case), *(Graph(op(name, x(2, 3))) for name in ("NEG", "EXP", "SIN"))]


def widened():
    halves = op(
        "CAST", given([1.00390625, 1.01171875, -3.3e38, 3.4e38, 1e-3]), out=result(type=BFLOAT16)
    )
    yield [Graph(halves, op("CAST", *halves.outputs))]
    yield [Graph(op("CAST", const([0x3F80, 0xC049], "uint16", type=BFLOAT16)))]
    rows = op(
        "GATHER",
        packed([[1, -8], [7, 0]], 4, 0.5),
        given([1, 1, 0]),
        out=result(scale=0.5, type=INT4),
        options="Gather",
    )
    yield [Graph(rows, op("DEQUANTIZE", *rows.outputs))]
    nibbles = op("QUANTIZE", given([-9.0, -1.1, 0.3, 9]), out=result(scale=0.5, type=INT4))
    yield [Graph(nibbles, op("DEQUANTIZE", *nibbles.outputs))]


_FAMILIES = weights, numbers, segments, movement, sampling, layers
RARE_CASES = [
    *([Graph(operator)] for family in _FAMILIES for operator in family()),
    *blockwise(),
    *with_bodies(),
    *widened(),
]
