"""`model.fit`: what it rewrites, what it keeps, and what it refuses."""

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.fit.audit import lowest_level, obstacles

RNG = np.random.default_rng(0)


def kinds(model):
    return [operation.kind.name for operation in model._spec.operations]


def run(model, *inputs):
    return model.compile("nnapi-reference").run(*inputs)


def small_model(build, *shapes, dtypes=None):
    model = nn.Model()
    pairs = zip(shapes, dtypes or ["float32"] * len(shapes), strict=True)
    for result in build(model, *(model.input(*pair) for pair in pairs)):
        model.output(result)
    return model


def test_the_interface_stays_and_the_original_is_untouched():
    model = nn.Model()
    x = model.input([2, 3], name="x")
    model.output(model.square(x), name="squares")
    model.output(x)
    fitted = model.fit(level=1)
    assert (kinds(model), kinds(fitted)) == (["SQUARE"], ["MUL", "RESHAPE"])
    assert [(t.name, t.shape) for t in fitted.inputs] == [("x", (2, 3))]
    assert [t.name for t in fitted.outputs] == ["squares", "x"]


def test_shape_arithmetic_is_folded():
    def flatten(m, x):
        batch = m.strided_slice(m.shape(x), [0], [1], [1])
        return [m.reshape(x, m.concatenation([batch, [-1]]))]

    assert kinds(small_model(flatten, [2, 3, 4]).fit(level=1)) == ["RESHAPE"]


def test_int8_runs_as_uint8_with_the_same_bytes():
    def network(m, x):
        q = m.quantize(x, "int8", (0.02, -7))
        weights = m.constant(RNG.integers(-127, 128, (4, 1, 1, 3)), "int8", scale=0.01)
        return [m.dequantize(m.logistic(m.conv_2d(q, weights, quantization=(0.05, 9))))]

    model = small_model(network, [1, 2, 2, 3])
    fitted, x = model.fit(level=3), RNG.normal(size=(1, 2, 2, 3)).astype(np.float32)
    assert kinds(fitted) == kinds(model)
    assert (lowest_level(model._spec)[0], lowest_level(fitted._spec)[0]) == (4, 3)
    np.testing.assert_array_equal(run(fitted, x), run(model, x))


def test_int64_indexes_are_narrowed():
    model = small_model(lambda m, x: [m.gather(x, m.argmax(x, dtype="int64"), 1)], [3, 3])
    assert kinds(model.fit(level=3)) == ["ARGMAX", "GATHER"]


def test_an_int64_constant_that_does_not_fit_is_not_narrowed():
    def is_small(m, x):
        return [m.less(m.cast(x, "int64"), m.constant([2**32], "int64"))]

    with pytest.raises(nn.Error, match="Use no int64"):
        small_model(is_small, [2], dtypes=["int32"]).fit()


def test_integers_are_computed_as_floats_only_if_they_are_known_to_be_small():
    def row_of_maximum(m, x):
        return [m.floor_div(m.argmax(x), 3)]

    assert "FLOOR_DIV" not in kinds(small_model(row_of_maximum, [2, 9]).fit())
    with pytest.raises(nn.Error, match=r"operation 0 \(FLOOR_DIV\)"):
        small_model(lambda m, x: [m.floor_div(x, 3)], [2], dtypes=["int32"]).fit()


def counting_loop(limit_is_input):
    shapes, dtypes = [[1], [2], [1]], ["int32", "float32", "int32"]
    condition = small_model(lambda m, i, x, n: [m.less(i, n)], *shapes, dtypes=dtypes)
    body = small_model(lambda m, i, x, n: [m.add(i, 1), m.square(x)], *shapes, dtypes=dtypes)

    def loop(m, x, n):
        limit = n if limit_is_input else m.constant([3])
        return m.while_(condition, body, m.constant([0]), x, limit)[1:]

    return small_model(loop, *shapes[1:], dtypes=dtypes[1:])


def test_a_loop_of_fixed_length_is_unrolled():
    assert kinds(counting_loop(limit_is_input=False).fit(level=1)) == ["MUL"] * 3


def test_any_other_loop_stays_with_its_body_fitted():
    fitted = counting_loop(limit_is_input=True).fit(level=4)
    assert (kinds(fitted), obstacles(fitted._spec)) == (["WHILE"], [])
    assert run(fitted, [2, -1], [2])[0].tolist() == [16, 1]
    with pytest.raises(nn.Error, match=r"operation 0 \(WHILE\).*fixed number of turns"):
        counting_loop(limit_is_input=True).fit(level=3)


def test_a_branch_becomes_a_select_unless_it_could_fail():
    def choice(otherwise):
        then = small_model(lambda m, x: [m.neg(x)], [2])
        return small_model(lambda m, x, y: m.if_(m.greater(y, 0), then, otherwise, x), [2], [1])

    fitted = choice(small_model(lambda m, x: [m.exp(x)], [2])).fit(level=3)
    assert [run(fitted, [0, 0], [y])[0].tolist() for y in (1, -1)] == [[0, 0], [1, 1]]
    lookup = small_model(lambda m, x: [m.gather(x, m.cast(x, "int32"))], [2])
    assert "IF" in kinds(choice(lookup).fit(inputs=[[0, 1], [1]]))


def test_a_described_device_gets_only_what_it_has(tmp_path):
    path = tmp_path / "dsp.toml"
    path.write_text('version = 1\n[[device]]\nname = "dsp"\noperations = ["ADD", "MUL", "RELU"]\n')
    fitted = small_model(lambda m, x: [m.leaky_relu(x)], [4]).fit(devices=path)
    fitted.compile("dsp", settings=nn.Settings(simulate=path))
    with pytest.raises(nn.Error, match=r"\(TANH\): dsp: it does not have this operation"):
        small_model(lambda m, x: [m.tanh(x)], [4]).fit(devices=path)


def test_what_cannot_be_fitted_is_named_with_advice_or_left():
    model = small_model(lambda m, x: [m.square(m.atan2(x, m.atan2(x, x)))], [4])
    with pytest.raises(
        nn.Error, match=r"operation 0 \(ATAN2\) and 1 more: NNAPI has no .* Replace"
    ):
        model.fit()
    assert kinds(model.fit(partial=True)) == ["ATAN2", "ATAN2", "MUL"]


def test_an_open_size_is_kept_where_nothing_needs_rewriting():
    assert small_model(lambda m, x: [m.relu(x)], [None, 2]).fit().inputs[0].shape == (None, 2)
    with pytest.raises(nn.Error, match="Fix the sizes"):
        small_model(lambda m, x: [m.gelu(x)], [None, 2]).fit()


def test_a_result_past_the_tolerance_is_refused():
    model = small_model(lambda m, x: [m.cos(x)], [1])  # as sin(x + pi / 2)
    with pytest.raises(nn.Error, match=r"output 0 is off by .* expected a share of 0\.05"):
        model.fit(inputs=[[1e9]])


@pytest.mark.parametrize("level", [0, 9, 27, "3", None])
def test_a_level_is_1_to_8(level):
    with pytest.raises(nn.Error, match="expected 1 to 8"):
        small_model(lambda m, x: [m.relu(x)], [1]).fit(level)
