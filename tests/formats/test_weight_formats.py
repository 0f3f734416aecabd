"""Packed, blockwise and channel-wise weights, against values worked out from their definitions."""

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.dynamic_quantization import InputQuantization, quantize_rows
from tests.formats.flatbuffer import Graph, const, flatbuffer, given, load, result, run
from tests.formats.operator_cases import op, x
from tests.formats.rare_operator_cases import INT4, in_blocks, packed

UINT4 = -1  # in Circle
DEVICES = pytest.mark.parametrize("device", ["nnapi-reference", None])


@pytest.mark.parametrize("bits", [4, 2])
def test_rows_of_odd_length_stay_packed(tmp_path, bits):
    values = np.arange(15).reshape(3, 5) % 2**bits - 2 ** (bits - 1)
    graph = Graph(op("EMBEDDING_LOOKUP", given([2, 1]), packed(values, bits, [1, 2, 4])))
    model = load(tmp_path, flatbuffer(graph))
    (table,) = (x.value for x in model._finished().operands if x.type.is_packed)
    assert table.nbytes == {4: 8, 2: 4}[bits]
    assert model.compile().run([2, 1])[0].tolist() == [[*values[2] * 4], [*values[1] * 2]]


@DEVICES
def test_each_block_has_its_scale(tmp_path, device):
    row = given([[255.0, 0, 0, 2]])  # int8 holds these exactly
    values, scales = [[1, 0, 5, -8], [0, 7, 0, 3]], [[0.5, 4], [1, -0.25]]
    graphs = in_blocks("FULLY_CONNECTED", [row], values, scales, 2, options="FullyConnected")
    (got,) = load(tmp_path, flatbuffer(*graphs)).compile(device).run(row.value)
    assert got.tolist() == [[255 * 0.5 - 16 * 4, 6 * -0.25]]


@pytest.mark.parametrize(
    ("size", "scales", "cause"),
    [
        (0, [[1]], "its block size is 0"),
        (3, [[1]], "expected a divisor of its 4 columns"),
        (2**31 - 1, [[1]], "expected a divisor of its 4 columns"),
        (2, [[1]], "its block scales have 2 bytes; expected 4"),
    ],
)
def test_absurd_blocks_are_refused(tmp_path, size, scales, cause):
    graphs = in_blocks("EMBEDDING_LOOKUP", [given([0])], [[1, 2, 3, 4]], scales, size)
    with pytest.raises(nn.Error, match=cause):
        load(tmp_path, flatbuffer(*graphs))


def test_blocks_with_zero_points_are_refused(tmp_path):
    (graph,) = in_blocks("EMBEDDING_LOOKUP", [given([0])], [[1, 2, 3, 4]], [[1]], 4)
    graph.tensors.append(const([[3]]))
    graph.operators[0].inputs[1].fields["quantization"].details.zeroPoints = len(graph.tensors) - 1
    with pytest.raises(nn.Error, match="INT4 with zeroPoints"):
        load(tmp_path, flatbuffer(graph))


@DEVICES
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
def test_ones_channel_wise_weights(tmp_path, device, name):
    image = given([[[[12, 7]]]], "uint8", 0.5, 10)  # 1 and -1.5
    channels = {"dtype": "uint8", "scale": [0.25, 2], "zero_point": [200, 1]}
    window = {"strideW": 1, "strideH": 1}
    # The weights stand for [[1, -2], [4, -2]], or for its diagonal.
    weights, fields, products = {
        "CONV_2D": ([[[[204, 192]]], [[[3, 0]]]], {"options": "Conv2D", **window}, [4, 7]),
        "DEPTHWISE_CONV_2D": ([[[[204, 0]]]], {"options": "DepthwiseConv2D", **window}, [1, 3]),
        "FULLY_CONNECTED": ([[204, 192], [3, 0]], {"options": "FullyConnected"}, [4, 7]),
    }[name]
    weights = const(weights, axis=3 * name.startswith("DEPTH"), **channels)
    bias = const([8, -1], scale=[0.125, 1])
    graph = Graph(op(name, image, weights, bias, out=result("uint8", 0.5, 100), **fields))
    (got,) = load(tmp_path, flatbuffer(graph, identifier=b"CIR0")).compile(device).run(image.value)
    assert ((got.ravel() - 100.0) * 0.5).tolist() == [products[0] + 1, products[1] - 1]


def test_unsigned_nibbles(tmp_path):
    weights = const([0xF0, 0x08], "uint8", 0.5, 8, type=UINT4, shape=[3])
    content = flatbuffer(Graph(op("DEQUANTIZE", weights)), identifier=b"CIR0")
    assert run(tmp_path, content, [])[0].tolist() == [-4, 3.5, 0]


def test_quantising_by_channel(tmp_path):
    out = result("uint8", [0.5, 2], [10, 250])
    graph = Graph(op("QUANTIZE", given([[1.0, -9], [4, 99]]), out=out))
    out.shape = (2, 2)
    assert run(tmp_path, flatbuffer(graph), graph.arrays)[0].tolist() == [[12, 0], [252, 255]]


def test_an_input_of_another_size_than_the_scales_is_refused(tmp_path):
    out = result("int8", [0.5, 2], shape=(2,))
    with pytest.raises(nn.Error, match="expected 2 along axis 0, one for each scale"):
        load(tmp_path, flatbuffer(Graph(op("QUANTIZE", x(3), out=out))))


def test_a_hybrid_layer_rounds_each_row_by_itself():
    rows = np.float32([[-254, 1, 100], [0, 0, 0], [1e-40, 0, 0], [-55, 200, 0.5]])
    steps, scales, _ = quantize_rows(rows[:3], InputQuantization.SYMMETRIC)
    assert steps.tolist() == [[-127, 1, 50], [0, 0, 0], [0, 0, 0]]
    assert scales.ravel().tolist() == [2, 1, 1]
    steps, scales, zero_points = quantize_rows(rows[3:], InputQuantization.ASYMMETRIC)
    assert (steps.tolist(), scales.item(), zero_points.item()) == ([[-128, 127, -73]], 1, -73)


def test_packed_weights_may_be_an_argument_of_if_or_an_output(tmp_path):
    weights = packed([[1, -8, 7]], 4, 0.5)
    choice = op(
        "IF", given([True]), weights, options="If", thenSubgraphIndex=1, elseSubgraphIndex=1
    )
    branch = Graph(op("DEQUANTIZE", given([[0, 0, 0]], "int8", 0.5, type=INT4)))
    content = flatbuffer(Graph(choice, outputs=[*choice.outputs, weights]), branch)
    reals, integers = run(tmp_path, content, [[True]])
    assert (reals.tolist(), integers.tolist()) == ([[0.5, -4, 3.5]], [[1, -8, 7]])
