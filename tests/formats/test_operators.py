"""Each translated operator gives what LiteRT's reference kernels give."""

import copy
import struct
from collections import defaultdict

import numpy as np
import pytest

from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.schema import schema_for
from tests.formats.flatbuffer import (
    Graph,
    const,
    flatbuffer,
    given,
    load,
    result,
    run,
    run_litert,
    variable,
)
from tests.formats.operator_cases import CASES, HYBRID_CASES, loop, op, w, x
from tests.formats.rare_operator_cases import RARE_CASES

# The second run of a recurrent layer starts from the state that the first left.
RUNS = 2
OPTIMISED = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
# The reference kernel of this normalisation leaves out the last neighbour, against its definition.
KERNELS = defaultdict(lambda: "BUILTIN_REF", LOCAL_RESPONSE_NORMALIZATION=OPTIMISED)


def first_operator(case):
    return case[0].operators[0].name


def assert_same(got, expected, tolerance=1e-5, has_scales=True):
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in expected]
    for ours, theirs in zip(got, expected, strict=True):
        if ours.dtype.kind in "fc":
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=tolerance)
        else:
            is_quantized = has_scales and ours.dtype.kind != "b" and ours.dtype.itemsize <= 2
            assert (
                np.abs(ours.ravel().astype(object) - theirs.ravel().astype(object)).max()
                <= is_quantized
            )


def with_unknown_batch(case):
    """Nothing can be inferred from these inputs as the file is loaded."""
    case = copy.deepcopy(case)
    for tensor in case[0].inputs:
        if tensor.shape:
            tensor.fields["shapeSignature"] = [-1, *tensor.shape[1:]]
    return case


@pytest.mark.parametrize("case", [*CASES, *RARE_CASES], ids=first_operator)
def test_an_operator_agrees_with_litert(tmp_path, case):
    arrays = case[0].arrays
    has_blocks = any("quantization" in tensor.fields for tensor in case[0].tensors)
    kernels = OPTIMISED if has_blocks else KERNELS[first_operator(case)]  # only those take blocks
    expected = run_litert(flatbuffer(*case), arrays, RUNS, kernels)
    has_scales = any(tensor.scale is not None for tensor in case[0].outputs)
    for variant in (case, with_unknown_batch(case)):
        assert_same(
            run(tmp_path, flatbuffer(*variant), arrays, RUNS), expected, has_scales=has_scales
        )


@pytest.mark.parametrize("case", HYBRID_CASES, ids=first_operator)
def test_a_hybrid_operator_is_near_litert(tmp_path, case):
    content, arrays = flatbuffer(*case), case[0].arrays
    assert_same(run(tmp_path, content, arrays, RUNS), run_litert(content, arrays, RUNS), 0.03)


@pytest.mark.parametrize("stored", [(1, 3, 8, 3), (1, 2, 4, 3)], ids=["as stored", "resized"])
def test_mediapipes_transposed_convolution_is_the_builtin_with_a_bias(tmp_path, stored):
    image, filters, bias, shape = x(1, 3, 4, 2), w(3, 3, 3, 2), w(3), (1, 3, 8, 3)
    options = struct.pack("<3i", 1, 2, 1)
    name = "CUSTOM:Convolution2DTransposeBias"
    custom = op(name, image, filters, bias, out=result(shape=stored), options=options)
    fields = {"options": "TransposeConv", "strideW": 2, "strideH": 1}
    builtin = op("TRANSPOSE_CONV", const(shape), filters, image, bias, **fields)
    expected = run_litert(flatbuffer(Graph(builtin)), [image.value])
    assert_same(run(tmp_path, flatbuffer(Graph(custom)), [image.value]), expected)


def test_circles_instance_norm(tmp_path):
    image, gamma, beta = x(2, 3, 4, 5), w(5), w(5)
    fields = {"options": "InstanceNorm", "epsilon": 0.1, "fusedActivationFunction": 1}
    graph = Graph(op("INSTANCE_NORM", image, gamma, beta, **fields))
    centered = image.value - image.value.mean((1, 2), keepdims=True)
    normal = centered / np.sqrt(image.value.var((1, 2), keepdims=True) + 0.1)
    got = run(tmp_path, flatbuffer(graph, identifier=b"CIR0"), graph.arrays)
    assert_same(got, [np.maximum(normal * gamma.value + beta.value, 0)])


def test_circles_rms_norm(tmp_path):
    rows, gamma = x(2, 3, 5), w(5)
    graph = Graph(op("RMS_NORM", rows, gamma, options="RmsNorm", epsilon=0.1))
    size = np.sqrt(np.square(rows.value).mean(-1, keepdims=True) + 0.1)
    got = run(tmp_path, flatbuffer(graph, identifier=b"CIR0"), graph.arrays)
    assert_same(got, [rows.value / size * gamma.value])


def test_every_operator_has_a_case():
    tested = {operator.name for case in CASES + RARE_CASES for operator in case[0].operators}
    unknown_to_litert = {
        "CUSTOM:Convolution2DTransposeBias",
        "CUSTOM:MaxPoolingWithArgmax2D",
        "CUSTOM:MaxUnpooling2D",
        "INSTANCE_NORM",
        "RMS_NORM",
    }
    assert tested | unknown_to_litert == set(OPERATORS)


@pytest.mark.parametrize("row", OPERATORS.values(), ids=OPERATORS)
def test_a_row_names_what_the_schema_and_the_operation_have(row):
    table, fields = row.options
    named = {name for each in fields.values() for name in np.atleast_1d(each)}
    assert named <= set(schema_for(b"CIR0").tables[table] if table else ())
    slots = [slot for form in (row.kind.forms if row.kind else ()) for slot in form.inputs]
    known = {slot.parameter.field if slot.parameter else slot.role for slot in slots}
    assert {*row.inputs, *fields} <= known
    assert row.kind or row.read


def test_mediapipes_unpooling_puts_each_maximum_back(tmp_path):
    image = given(
        np.float32([[1, 9, 3, 3], [4, 2, 3, -1], [-5, -6, 0, 0], [-7, -4, 8, 0]])[None, ..., None]
    )
    options = struct.pack("<10i", 1, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    pool = op("CUSTOM:MaxPoolingWithArgmax2D", image, out=["float32"] * 2, options=options)
    unpool = op("CUSTOM:MaxUnpooling2D", *pool.outputs, options=options)
    graph = Graph(pool, unpool, outputs=pool.outputs + unpool.outputs)
    maxima, places, restored = run(tmp_path, flatbuffer(graph), graph.arrays)
    assert maxima.ravel().tolist() == [9, 3, -4, 8]
    assert places.ravel().tolist() == pytest.approx([1.1, 0.1, 3.1, 2.1])
    assert restored[0, ..., 0].tolist() == [[0, 9, 3, 0], [0] * 4, [0] * 4, [0, -4, 8, 0]]


def test_mediapipes_pool_counts_places_from_its_padding(tmp_path):
    image = given(np.float32([-3, 7, 2, -1]).reshape(1, 1, 4, 1))
    options = struct.pack("<6i", 1, 1, 1, 3, 1, 3)  # three wide, then RELU6
    graph = Graph(op("CUSTOM:MaxPoolingWithArgmax2D", image, out=["float32"] * 2, options=options))
    maxima, places = run(tmp_path, flatbuffer(graph), graph.arrays)
    assert maxima.ravel().tolist() == [6, 6, 6, 2]
    assert places.ravel().astype(int).tolist() == [2, 1, 0, 0]


def test_seeded_draws_go_on_until_a_reset_and_unseeded_ones_never_repeat(tmp_path):
    def compiled(seed):
        graph = Graph(op("RANDOM_UNIFORM", const([8]), options="Random", seed=seed))
        return load(tmp_path, flatbuffer(graph)).compile()

    for seed, repeats in ((1, True), (0, False)):
        model = compiled(seed)
        first, second = model.run()[0], model.run()[0]
        model.reset()
        assert not np.array_equal(first, second)
        assert np.array_equal(model.run()[0], first) == repeats


def test_a_stale_shape_of_a_loops_result_is_passed_over(tmp_path):
    graphs = loop()
    graphs[0].outputs[1].fields["hasRank"] = True  # with no axes
    assert run(tmp_path, flatbuffer(*graphs), graphs[0].arrays)[1].shape == (16,)


def test_recurrent_weights_may_be_a_diagonal(tmp_path):
    def lstm(recurrent):
        tensors = [*inputs, *recurrent, *[None] * 3, *biases, None, None]
        fields = {"options": "UnidirectionalSequenceLSTM", "fusedActivationFunction": 4}
        graph = Graph(
            op("UNIDIRECTIONAL_SEQUENCE_LSTM", *tensors, variable(1, 4), variable(1, 4), **fields)
        )
        return run(tmp_path, flatbuffer(graph), graph.arrays)

    inputs = [x(1, 3, 2), *(w(4, 2) for _ in range(4))]
    diagonals, biases = ([w(4) for _ in range(4)] for _ in range(2))
    assert_same(lstm(diagonals), lstm([const(np.diag(each.value)) for each in diagonals]))
