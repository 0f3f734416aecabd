"""What the methods share: constants, quantisation, unknown shapes, control flow and refusals."""

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.runtime.validation import check_model


def run(model, result, *inputs):
    model.output(result)
    return model.compile().run(*inputs)[0]


def test_a_built_model_is_one_that_the_c_api_accepts_at_level_1():
    model = nn.Model()
    x = model.conv_2d(model.input([1, 8, 8, 3]), np.ones((4, 3, 3, 3)), padding="same", stride=2)
    x = model.add(model.max_pool_2d(x, 2, stride=2), 1)
    model.output(model.softmax(model.fully_connected(x, np.ones((5, 16)))))
    check_model(model._spec, level=1)
    assert model.outputs[0].shape == (1, 5)


def test_a_constant_is_a_copy():
    model, addend = nn.Model(), np.ones(2, np.float32)
    total = model.add(model.input([2]), addend)
    addend[:] = 9
    assert run(model, total, [1, 2]).tolist() == [2, 3]


def test_numbers_take_the_type_of_their_neighbour():
    model = nn.Model()
    assert model.mul(model.input([2], "float16"), np.array([1.5, 2])).dtype == np.float16
    assert model.mul(3, model.input([2], "int32")).dtype == np.int32


@pytest.mark.parametrize("scale", [0.25, [0.25, 0.5]])
def test_a_quantised_convolution_gets_its_bias_in_the_right_steps(scale):
    model = nn.Model()
    x = model.input([1, 1, 1, 2], "int8", scale=0.5, zero_point=-1)
    weights = model.constant(np.reshape([4, 8, -4, 4], (2, 1, 1, 2)), "int8", scale=scale)
    y = model.dequantize(model.conv_2d(x, weights, [8, 16], quantization=(0.5, 3)))
    assert max(model._spec.need(each).level for each in model._spec.operations) < BEYOND_NNAPI
    expected = np.array([4 * 2 + 8 * 4 + 8, -4 * 2 + 4 * 4 + 16]) * 0.5 * np.array(scale)
    assert run(model, y, [[[[1, 3]]]]).ravel().tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("method", "dtype", "expected"),
    [
        ("relu", "uint8", (0.5, 7)),
        ("logistic", "uint8", (2**-8, 0)),
        ("softmax", "int8", (2**-8, -128)),
        ("tanh", "uint8", (2**-7, 128)),
        ("l2_normalization", "int8", (2**-7, 0)),
        ("log_softmax", "int8", (2**-4, 127)),
    ],
)
def test_a_result_is_quantised_as_its_operation_prescribes(method, dtype, expected):
    model = nn.Model()
    y = getattr(model, method)(model.input([1, 2], dtype, scale=0.5, zero_point=7))
    assert (y.scale, y.zero_point) == expected
    assert run(model, y, [[7, 9]]).dtype == dtype


def test_an_unknown_batch_leaves_the_other_sizes_known():
    model = nn.Model()
    x = model.conv_2d(model.input([None, 4, 4, 1]), np.ones((2, 3, 3, 1)))
    model.output(model.reshape(x, [-1, 8]))
    assert (x.shape, model.outputs[0].shape) == ((None, 2, 2, 2), (None, 8))
    compiled = model.compile()
    for batch in (1, 3):
        (y,) = compiled.run(np.ones((batch, 4, 4, 1), np.float32))
        assert y.tolist() == [[9] * 8] * batch


IMAGES = [None, None, None, 3]
PARTIAL_SHAPES = {
    "broadcast": ([None], lambda m, x: m.add(x, [1, 2, 3]), (3,)),
    "sum": (IMAGES, lambda m, x: m.add(x, x), (None, None, None, 3)),
    "late slice": ([None], lambda m, x: m.strided_slice(x, [16_000], [48_000], [1]), (None,)),
    "early slice": ([None, 4], lambda m, x: m.strided_slice(x, [0, 1], [1, 3], [1, 1]), (None, 2)),
    "squeeze": ([None, 1, 2], lambda m, x: m.squeeze(x), None),
    "squeeze one axis": ([None, 1, 2], lambda m, x: m.squeeze(x, 1), (None, 2)),
    "pool": (IMAGES, lambda m, x: m.max_pool_2d(x, 3, padding="same"), (None, None, None, 3)),
    "convolution": (
        IMAGES,
        lambda m, x: m.conv_2d(x, np.ones((5, 3, 3, 3)), padding="same", stride=2),
        (None, None, None, 5),
    ),
    "concatenation": (IMAGES, lambda m, x: m.concatenation([x] * 6, 3), (None, None, None, 18)),
    "resize": (IMAGES, lambda m, x: m.resize_bilinear(x, (4, 6)), (None, 4, 6, 3)),
    "mean": (IMAGES, lambda m, x: m.mean(x, [1, 2]), (None, 3)),
    "product": ([None, 3], lambda m, x: m.fully_connected(x, np.ones((2, 3))), (None, 2)),
}


@pytest.mark.parametrize("case", PARTIAL_SHAPES)
def test_an_unknown_size_is_inferred_or_stays_unknown(case):
    shape, build, expected = PARTIAL_SHAPES[case]
    model = nn.Model()
    assert build(model, model.input(shape)).shape == expected


def test_a_parameter_may_be_a_tensor():
    model = nn.Model()
    y = model.reshape(model.input([6]), model.input([2], "int32"))
    assert run(model, y, range(6), [3, 2]).shape == (3, 2)


def small_model(build, *dtypes):
    model = nn.Model()
    for result in build(model, *(model.input([1], dtype) for dtype in dtypes)):
        model.output(result)
    return model


def test_if_runs_one_branch():
    double = small_model(lambda m, x: [m.mul(x, 2)], "float32")
    negate = small_model(lambda m, x: [m.neg(x)], "float32")
    model = small_model(lambda m, x: m.if_(m.greater(x, 0), double, negate, x), "float32")
    double.output(double.inputs[0])  # too late to matter
    assert [model.compile().run([x])[0].item() for x in (3, -4)] == [6, 4]


def test_while_runs_its_body_until_the_condition_fails():
    types = "float32", "float32"
    below = small_model(lambda m, x, limit: [m.less(x, limit)], *types)
    double = small_model(lambda m, x, limit: [m.mul(x, 2)], *types)
    model = small_model(lambda m, *values: m.while_(below, double, *values), *types)
    assert model.compile().run([3], [50])[0].item() == 96


def test_a_compiled_model_ignores_later_additions():
    model = small_model(lambda m, x: [m.neg(x)], "float32")
    compiled = model.compile()
    model.output(model.abs(model.input([1])))
    assert compiled.run([2])[0].item() == -2
    assert (len(compiled.inputs), len(compiled.outputs)) == (1, 1)


NEGATE = small_model(lambda m, x: [m.neg(x)], "float32")
REFUSALS = {
    "conv_2d: the filter is .* of depth 2; expected 3": lambda m, x: m.conv_2d(
        x, np.ones((1, 1, 1, 2))
    ),
    "add: shapes .* do not broadcast": lambda m, x: m.add(x, [1, 2]),
    r"input 1 \(b\) is TENSOR_INT32; expected TENSOR_FLOAT32": lambda m, x: m.add(x, np.int32([1])),
    "b: expected numbers, given str": lambda m, x: m.add(x, "1"),
    "b: its rows differ in length": lambda m, x: m.add(x, [[1], [1, 2]]),
    "b: it is required": lambda m, x: m.add(x, None),
    "missing a required argument: 'b'": lambda m, x: m.add(x),
    "activation: expected 'none', .* given 'gelu'": lambda m, x: m.add(x, x, activation="gelu"),
    "padding: expected 'same' or 'valid'": lambda m, x: m.max_pool_2d(x, 2, padding="full"),
    r"size: expected an integer or \(height, width\)": lambda m, x: m.max_pool_2d(x, (1, 2, 3)),
    "stride: .* cannot hold the given 1.5": lambda m, x: m.max_pool_2d(x, 2, stride=1.5),
    "belongs to another model": lambda m, x: m.add(x, NEGATE.inputs[0]),
    "expected a list of one or more tensors": lambda m, x: m.concatenation(x),
    "expected quantization=": lambda m, x: m.add(m.inputs[1], m.inputs[1]),
    "b: it is quantised": lambda m, x: m.add(m.inputs[1], 1, quantization=(1, 0)),
    r"expected \(scale, zero_point\), given 0.5": lambda m, x: m.quantize(x, "uint8", 0.5),
    "float32 has no scale": lambda m, x: m.add(x, x, quantization=(1, 0)),
    "no tensor for 'wieghts'": lambda m, x: m.rnn(x, {"wieghts": x}),
    "layer: expected a dictionary": lambda m, x: m.rnn(x, x),
    "the dtype is float64; expected float32": lambda m, x: m.input([1], np.float64),
    "None for an unknown one": lambda m, x: m.input([-1, 3]),
    "a sequence of integers": lambda m, x: m.input(3),
    "bytes at most": lambda m, x: m.input([2**20, 2**20]),
    "the scale is 0.0": lambda m, x: m.input([1], "uint8", scale=0),
    "the zero point is 300; expected an integer from 0 to 255": lambda m, x: m.input(
        [1], "uint8", zero_point=300
    ),
    "there are 3 scales": lambda m, x: m.constant([1, 2], "int8", scale=[1, 1, 1]),
    "expected uint8, which cannot hold the given 256": lambda m, x: m.constant([256], "uint8"),
    "the name 'image' is taken": lambda m, x: m.input([1], name="image"),
    "output: expected a Tensor, given list": lambda m, x: m.output([x]),
    r"the condition is \(float32\[1, 4, 4, 3\]\); expected \(bool\[1\]\)": lambda m, x: m.if_(
        x, NEGATE, NEGATE, x
    ),
    "what the condition takes": lambda m, x: m.while_(NEGATE, NEGATE, x),
    "expected a Model, given function": lambda m, x: m.while_(run, run, x),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_mistake_is_named_and_changes_nothing(message):
    model = nn.Model()
    x = model.input([1, 4, 4, 3], name="image")
    model.input([1], "uint8", scale=0.5)
    with pytest.raises(nn.Error, match=message) as caught:
        REFUSALS[message](model, x)
    assert caught.value.code == ResultCode.BAD_DATA
    assert (len(model._spec.operands), model._spec.operations, len(model.inputs)) == (2, [], 2)
