"""Each translated operator gives what LiteRT's reference kernels give."""

import copy
import struct
from collections import defaultdict

import numpy as np
import pytest

from nnapi_py.formats.tflite.operators import OPERATORS
from nnapi_py.formats.tflite.schema import schema_for
from tests.formats.flatbuffer import Graph, const, flatbuffer, result, run, run_litert
from tests.formats.operator_cases import CASES, HYBRID_CASES, op, w, x

# The second run of a recurrent layer starts from the state that the first left.
RUNS = 2
# The reference kernel of this normalisation leaves out the last neighbour, against its definition.
KERNELS = defaultdict(
    lambda: "BUILTIN_REF", LOCAL_RESPONSE_NORMALIZATION="BUILTIN_WITHOUT_DEFAULT_DELEGATES"
)


def first_operator(case):
    return case[0].operators[0].name


def assert_same(got, expected, tolerance=1e-5):
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in expected]
    for ours, theirs in zip(got, expected, strict=True):
        if ours.dtype.kind in "fc":
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=tolerance)
        else:
            is_quantized = ours.dtype.kind != "b" and ours.dtype.itemsize <= 2
            assert np.abs(ours.astype(np.int64) - theirs).max() <= is_quantized


def with_unknown_batch(case):
    """Nothing can be inferred from these inputs as the file is loaded."""
    case = copy.deepcopy(case)
    for tensor in case[0].inputs:
        if tensor.shape:
            tensor.fields["shapeSignature"] = [-1, *tensor.shape[1:]]
    return case


@pytest.mark.parametrize("case", CASES, ids=first_operator)
def test_an_operator_agrees_with_litert(tmp_path, case):
    arrays = case[0].arrays
    expected = run_litert(flatbuffer(*case), arrays, RUNS, KERNELS[first_operator(case)])
    for variant in (case, with_unknown_batch(case)):
        assert_same(run(tmp_path, flatbuffer(*variant), arrays, RUNS), expected)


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
    tested = {operator.name for case in CASES for operator in case[0].operators}
    unknown_to_litert = {"CUSTOM:Convolution2DTransposeBias", "INSTANCE_NORM", "RMS_NORM"}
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
