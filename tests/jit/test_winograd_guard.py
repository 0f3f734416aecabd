"""Winograd's method on floats is as accurate as the direct one, or is not used."""

import numpy as np
import pytest

from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.jit.loader.cpu import host_targets
from tests.jit.support import build, listing

DEPTH = 48
SHAPE = 2, 15, 18, DEPTH
RNG = np.random.default_rng(0)
WEIGHTS = RNG.normal(size=(32, 3, 3, DEPTH)).astype(np.float32)
EVEN = RNG.random(SHAPE, np.float32)


def convolution(weights):
    return build(lambda m, x: m.conv_2d(x, weights, padding="same"), EVEN)


@np.errstate(invalid="ignore")
def convolved(x, weights):
    padded = np.pad(np.float64(x), ((0, 0), (1, 1), (1, 1), (0, 0)))
    return sum(
        np.einsum("nhwc,oc->nhwo", padded[:, i : i + 15, j : j + 18], np.float64(weights[:, i, j]))
        for i, j in np.ndindex(3, 3)
    )


def changed(array, index, value):
    copy = array.copy()
    copy[index] = value
    return copy


def test_a_model_that_is_not_relaxed_gets_small_squares_behind_a_guard():
    strict, relaxed = (listing(convolution(WEIGHTS), relaxed=each) for each in (False, True))
    assert ("side=2" in strict, "side=4" in strict, "jump" in strict) == (True, False, True)
    assert ("side=4" in relaxed, "jump" in relaxed) == (True, False)


@pytest.mark.parametrize(
    "weights",
    [
        changed(WEIGHTS, np.s_[5, 0, 1], 0),
        changed(WEIGHTS, (5, 1, 1, 7), 1e4),
        changed(WEIGHTS, (5, 1, 1, 7), np.inf),
        changed(WEIGHTS, (5, 1, 1, 7), np.nan),
        WEIGHTS * 1e30,
    ],
    ids=["a tap of zeros", "an outlier", "infinity", "NaN", "huge"],
)
def test_uneven_weights_get_the_direct_method(weights):
    assert "winograd" not in listing(convolution(weights))


INPUTS = {
    "even": EVEN,
    "zeros": 0 * EVEN,
    "rectified": (EVEN - 0.6).clip(0),
    "black but for some pixels": EVEN * (RNG.random((*SHAPE[:3], 1)) < 0.1),
    "rows of all scales": EVEN * np.float32(10.0 ** RNG.integers(-9, 9, (2, 15, 1, 1))),
    "one impulse": changed(0 * EVEN, (1, 7, 8, 3), 1),
    "an impulse beside a bright half": changed(changed(EVEN, np.s_[:, :, :9], 0), (1, 7, 4, 3), 1),
    "one bright pixel": changed(EVEN, (1, 7, 8), 1e12),
    "near the greatest float": EVEN * np.float32(1e36),
    **{
        f"{value} at {index}": changed(EVEN, index, value)
        for value in (1e3, -1e12, np.inf, np.nan)
        for index in ((0, 0, 0, 3), (1, 7, 8, 3), (1, 14, 17, 47))
    },
}


@pytest.fixture(scope="module", params=host_targets(), ids=lambda target: target.name)
def compiled(request):
    # Channel 3 has a tiny tap beside ordinary ones, where an outlier's cancelling terms would show.
    weights = changed(WEIGHTS, np.s_[:, 0, 2, 3], 1e-9)
    model = convolution(weights)
    return weights, [model.compile(JitDevice(request.param), threads) for threads in (1, 2)]


@pytest.mark.parametrize("name", INPUTS)
def test_each_output_is_within_a_few_roundings_of_its_own_terms(compiled, name):
    (weights, programs), x = compiled, INPUTS[name]
    result, on_two_threads = (program.run(x)[0] for program in programs)
    expected, terms = convolved(x, weights), convolved(abs(x), abs(weights))
    is_finite = np.isfinite(expected)
    np.testing.assert_array_equal(result[~is_finite], expected[~is_finite])
    assert (abs(result[is_finite] - expected[is_finite]) <= 2e-6 * terms[is_finite]).all()
    np.testing.assert_array_equal(result, on_two_threads)


@pytest.mark.parametrize(
    "layer",
    [
        lambda m, x: m.add(
            m.conv_2d(x, WEIGHTS, padding="same"), m.slice(x, [0] * 4, [2, 15, 18, 32])
        ),
        lambda m, x: m.tanh(m.gelu(m.conv_2d(x, WEIGHTS, padding="valid"))),
        lambda m, x: m.quantize(m.conv_2d(x, WEIGHTS), "uint8", quantization=(0.5, 128)),
        lambda m, x: m.concatenation([x, m.conv_2d(x, WEIGHTS, padding="same")], axis=3),
        lambda m, x: m.transpose_conv_2d(x, np.tile(WEIGHTS, (1, 2, 2, 1)), stride=2),
    ],
    ids=["residual", "long epilogue", "quantised result", "inside a join", "transposed"],
)
def test_corrections_go_through_the_layers_epilogue(layer):
    x = changed(changed(EVEN, (0, 0, 5, 3), np.inf), (1, 9, 17, 0), -1e9)
    model = build(layer, x)
    assert "wanted_rows" in listing(model)
    result, expected = (model.compile(name).run(x)[0] for name in ("nnapi-jit", "nnapi-reference"))
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-4)
