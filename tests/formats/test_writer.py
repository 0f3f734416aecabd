"""A saved .tflite file is as the converter's are, and computes the model in LiteRT and here."""

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.formats.tflite.flatbuffer import Flatbuffer
from nnapi_py.formats.tflite.reader import read
from nnapi_py.formats.tflite.schema import schema_for
from tests.formats.authored import colours, tally
from tests.formats.flatbuffer import (
    Graph,
    const,
    flatbuffer,
    given,
    load,
    pack,
    result,
    run,
    run_litert,
)
from tests.formats.operator_cases import CASES, HYBRID_CASES, op
from tests.formats.rare_operator_cases import RARE_CASES, packed
from tests.formats.test_operators import (
    KERNELS,
    OPTIMISED,
    RUNS,
    assert_same,
    first_operator,
    with_unknown_batch,
)

litert = pytest.importorskip("ai_edge_litert.interpreter")
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


@pytest.fixture
def saved(tmp_path):
    """Saves a model, and gives the file's bytes."""

    def save(model, name="saved.tflite"):
        model.save(tmp_path / name)
        return (tmp_path / name).read_bytes()

    return save


def operators(content):
    return [operator.name for operator in read(content).subgraphs[0].operators]


def assert_runs_alike(model, content, *inputs):
    """LiteRT, with its default delegate, takes these shapes and gives the reference's results."""
    interpreter = litert.Interpreter(model_content=content)
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(details["index"], array.shape, strict=True)
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    got = [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]
    assert_same(got, model.compile("nnapi-reference").run(*inputs), 1e-4)


@pytest.mark.parametrize("case", [*CASES, *RARE_CASES], ids=first_operator)
def test_loading_and_saving_keeps_an_operators_results(tmp_path, saved, case):
    model = load(tmp_path, flatbuffer(*case))
    if any(x.kind.name == "ROUND_TO_BFLOAT16" for x in model._spec.operations):
        with pytest.raises(nn.Error, match="BFLOAT16"):
            saved(model)
        return
    has_blocks = any("quantization" in tensor.fields for tensor in case[0].tensors)
    arrays, kernels = case[0].arrays, OPTIMISED if has_blocks else KERNELS[first_operator(case)]
    expected, content = run_litert(flatbuffer(*case), arrays, RUNS, kernels), saved(model)
    assert_same(run(tmp_path, content, arrays, RUNS), expected)
    assert_same(run_litert(content, arrays, RUNS, kernels), expected)


@pytest.mark.parametrize("case", CASES, ids=first_operator)
def test_loading_and_saving_keeps_an_unknown_batch(tmp_path, saved, case):
    original, arrays = flatbuffer(*with_unknown_batch(case)), case[0].arrays
    content = saved(load(tmp_path, original))
    assert_same(run(tmp_path, content, arrays, RUNS), run(tmp_path, original, arrays, RUNS))


@pytest.mark.parametrize("case", HYBRID_CASES, ids=first_operator)
def test_a_hybrid_operator_keeps_its_results(tmp_path, saved, case):
    original, arrays = flatbuffer(*case), case[0].arrays
    content = saved(load(tmp_path, original))
    assert_same(run_litert(content, arrays, RUNS), run(tmp_path, original, arrays, RUNS), 1e-4)


def test_signatures_share_their_variables_as_before(tmp_path, saved):
    content = saved(load(tmp_path, pack(tally())))
    interpreter = litert.Interpreter(model_content=content)
    compiled = load(tmp_path, content).compile()
    for runner in (interpreter.get_signature_runner, lambda name: compiled.signature(name).run):
        assert runner("add")(x=np.float32([1, 2]))["y"].tolist() == [11, 22]
        assert runner("times")(x=np.float32([2, 3]))["y"].tolist() == [22, 66]


def test_metadata_and_its_files_are_kept(tmp_path, saved):
    original = load(tmp_path, colours())
    metadata = load(tmp_path, saved(original)).metadata
    assert metadata.labels == ("red", "green", "blue")
    assert metadata.inputs == original.metadata.inputs


def test_a_model_without_signatures_gets_one_with_its_names(saved):
    model = nn.Model()
    model.output(model.add(model.input([2], name="left"), model.input([2])), name="sum")
    listed = litert.Interpreter(model_content=saved(model)).get_signature_list()
    assert listed == {"serving_default": {"inputs": ["input_1", "left"], "outputs": ["sum"]}}


def test_weights_are_aligned_and_stored_once(saved):
    model = nn.Model()
    weights = model.constant(normal(99, 99))
    model.output(
        model.fully_connected(model.fully_connected(model.input([1, 99]), weights), weights)
    )
    content = saved(model)
    start = np.frombuffer(content, np.uint8).ctypes.data
    stored = [x.data for x in read(content).subgraphs[0].tensors if x.data.size]
    assert {(data.ctypes.data - start) % 64 for data in stored} == {0}
    assert len(content) < 1.1 * 99 * 99 * 4


def test_an_operator_has_the_lowest_version_that_it_needs(saved):
    model = nn.Model()
    x = model.input([1, 8, 8, 2])
    model.output(model.conv_2d(x, normal(2, 1, 1, 2)))
    model.output(model.grouped_conv_2d(x, normal(2, 1, 1, 1), groups=2))
    model.output(model.depthwise_conv_2d(x, normal(1, 2, 2, 2), dilation=2))
    schema = schema_for(b"TFL3")
    codes = Flatbuffer(saved(model), schema).root("Model")["operatorCodes"]
    found = [(schema.enums["BuiltinOperator"][x["builtinCode"]], x["version"]) for x in codes]
    assert found == [("CONV_2D", 1), ("CONV_2D", 6), ("DEPTHWISE_CONV_2D", 2)]


def test_a_circle_file_has_its_own_identifier(tmp_path, saved):
    model = nn.Model()
    model.output(model.relu(model.input([2])))
    content = saved(model, "saved.CIRCLE")
    assert content[4:8] == b"CIR0"
    assert run(tmp_path, content, [np.float32([-1, 2])])[0].tolist() == [0, 2]


def test_an_nchw_network_is_transposed_only_at_its_ends(saved):
    model = nn.Model()
    x = model.conv_2d(model.input([1, 3, 8, 8]), normal(4, 3, 3, 3), padding=1, layout="nchw")
    y = model.conv_2d(model.relu(x), normal(4, 3, 3, 4), padding=1, layout="nchw")
    model.output(model.max_pool_2d(model.mul(model.add(x, y), normal(4, 1, 1)), 2, layout="nchw"))
    content = saved(model)
    inner = ["CONV_2D", "RELU", "CONV_2D", "ADD", "MUL", "MAX_POOL_2D"]
    assert operators(content) == ["TRANSPOSE", *inner, "TRANSPOSE"]
    assert_runs_alike(model, content, normal(1, 3, 8, 8))


def test_an_input_is_not_taken_for_the_transposition_that_cancels_on_it(saved):
    model = nn.Model()
    x = model.input([2, 3])
    model.output(model.transpose(model.relu(model.transpose(model.transpose(x, [1, 0]), [1, 0]))))
    assert_runs_alike(model, saved(model), normal(2, 3))


def test_unknown_sizes_stay_open(saved):
    model = nn.Model()
    x = model.input([None, 3, None, None])
    x = model.conv_2d(x, normal(4, 3, 3, 3), padding=1, stride=2, layout="nchw")
    x = model.average_pool_2d(x, 3, padding=1, stride=1, layout="nchw")
    x = model.transpose_conv_2d(x, normal(2, 3, 3, 4), padding=1, stride=2, layout="nchw")
    model.output(model.softmax(x, axis=1))
    content = saved(model)
    for shape in ((1, 3, 6, 9), (2, 3, 11, 4)):
        assert_runs_alike(model, content, normal(*shape))


def test_a_loop_may_have_values_that_it_only_reads(saved):
    condition, body, model = nn.Model(), nn.Model(), nn.Model()
    total, _, limit = (condition.input([1]) for _ in range(3))
    condition.output(condition.less(total, limit))
    total, step, _ = (body.input([1]) for _ in range(3))
    body.output(body.add(total, step))
    values = model.input([1]), model.constant(np.float32([3])), model.input([1])
    model.output(*model.while_(condition, body, *values))
    content = saved(model)
    for limit in (0, 10):
        assert_runs_alike(model, content, np.float32([1]), np.float32([limit]))


def test_outputs_may_be_inputs_constants_or_the_same(saved):
    model = nn.Model()
    x = model.input([2])
    for output in (x, model.relu(x), model.relu(x), model.neg(model.constant(normal(2)))):
        model.output(output)
    assert_runs_alike(model, saved(model), normal(2))


def test_quantised_sums_far_beyond_the_outputs_range_saturate(saved):
    model = nn.Model()
    x = model.input([32], "uint8", scale=1.0)
    model.output(model.add(x, x, quantization=(0.005, 0)))
    assert_runs_alike(model, saved(model), np.arange(0, 256, 8, np.uint8))


def test_integers_are_divided_as_in_nnapi(saved):
    model = nn.Model()
    model.output(model.div(model.input([4], "int32"), model.input([4], "int32")))
    assert_runs_alike(model, saved(model), np.int32([7, -7, 7, 7]), np.int32([2, 2, -2, 0]))


@pytest.mark.parametrize("height", [5, None])
def test_an_average_pools_window_may_be_taller_than_the_image(saved, height):
    model = nn.Model()
    x = model.input([2, height, 4, 3])
    model.output(model.average_pool_2d(x, (7, 3), stride=(2, 1), padding="same", activation="relu"))
    assert_runs_alike(model, saved(model), normal(2, 5, 4, 3))


@pytest.mark.parametrize("scale", [0.5, np.arange(1, 31) / 8])
def test_dequantised_weights_may_be_an_output(saved, scale):
    model = nn.Model()
    weights = model.constant(RANDOM.integers(-99, 99, (30, 40), np.int8), scale=scale)
    model.output(model.dequantize(weights))
    model.output(model.relu(model.input([2])))
    assert_runs_alike(model, saved(model), normal(2))


@pytest.mark.parametrize("shape", [[2, 3], [None, 3]])
def test_a_constant_of_one_element_adds_its_axes_to_a_quantised_result(saved, shape):
    model = nn.Model()
    two = model.constant(np.uint8([[[2]]]), scale=1.0)
    doubled = model.mul(model.input(shape, "uint8", scale=1.0), two, quantization=(2.0, 0))
    model.output(model.add(doubled, doubled, quantization=(2.0, 0)))
    assert_runs_alike(model, saved(model), np.uint8([[1, 2, 3], [4, 5, 6]]))


def test_gathered_slices_may_have_indices_without_a_vector_axis(tmp_path, saved):
    axes = {"offsetDims": [1], "collapsedSliceDims": [0], "startIndexMap": [0], "indexVectorDim": 1}
    inputs = given(normal(3, 2)), given([2, 0, 2, 1])
    options = {"options": "StablehloGather", "sliceSizes": [1, 2], **axes}
    graph = Graph(op("STABLEHLO_GATHER", *inputs, out=result(shape=(4, 2)), **options))
    rows, indices = graph.arrays
    content = saved(load(tmp_path, flatbuffer(graph)))
    assert_same(run_litert(content, graph.arrays, kernels="AUTO"), [rows[indices]])


@pytest.mark.parametrize("name", ["DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"])
def test_four_bit_weights_are_unpacked_where_litert_misreads_them(tmp_path, saved, name):
    x = given(np.int16([[[[100], [-200]]]]), scale=1.0)
    weights, bias = packed([[[[-3]]]], 4, 1.0), const([5], "int64", scale=1.0)
    options = {"out": result("int16", 1.0), "strideW": 1, "strideH": 1}
    if name == "TRANSPOSE_CONV":
        layer = op(name, const(x.shape), weights, x, bias, options="TransposeConv", **options)
    else:
        layer = op(name, x, weights, bias, options="DepthwiseConv2D", depthMultiplier=1, **options)
    content = saved(load(tmp_path, flatbuffer(Graph(layer))))
    assert run_litert(content, [x.value], kernels="AUTO")[0].ravel().tolist() == [-295, 605]


def test_a_requantisation_that_litert_lacks_is_refused(tmp_path, saved):
    layer = op("QUANTIZE", given([4, 8], "int32", 0.5), out=result("uint8", 1.0))
    with pytest.raises(nn.Error, match="does not requantise int32 to uint8"):
        saved(load(tmp_path, flatbuffer(Graph(layer))))


def test_a_refusal_names_every_operation_and_keeps_the_old_file(tmp_path):
    branch, model = nn.Model(), nn.Model()
    branch.output(branch.random_multinomial(branch.input([1, 4])))
    model.output(*model.if_(model.input([1], "bool"), branch, branch, model.input([1, 4])))
    boxes = model.input([2, 3]), model.input([2, 12]), model.input([2], "int32")
    model.output(model.box_with_nms_limit(*boxes)[0])
    (path := tmp_path / "model.tflite").write_bytes(b"old")
    with pytest.raises(nn.Error, match=r"BOX_WITH_NMS_LIMIT .*RANDOM_MULTINOMIAL") as raised:
        model.save(path)
    assert raised.value.code.name == "BAD_DATA"
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_one_loop_may_be_run_on_several_shapes(saved):
    condition, body, model = nn.Model(), nn.Model(), nn.Model()
    total = condition.reduce_sum(condition.input([None]), axes=[0], keep_dims=True)
    condition.output(condition.less(total, 20))
    body.output(body.mul(body.input([None]), 2))
    for size in (5, 2):
        model.output(*model.while_(condition, body, model.input([size])))
    assert_runs_alike(model, saved(model), np.ones(5, np.float32), np.ones(2, np.float32))


def test_an_optional_input_that_a_run_may_leave_empty_is_refused(saved):
    model, ones = nn.Model(), np.ones((1, 2), np.float32)
    model.output(model.svdf(model.input([1, 2]), ones, ones, model.input([None]), ones)[1])
    with pytest.raises(nn.Error, match="optional bias"):
        saved(model)
