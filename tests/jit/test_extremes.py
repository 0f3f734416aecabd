"""Long sums, NaN, -0.0, ties and the ends of the types, against values worked out otherwise."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest

from nnapi_py.devices.jit.loader.cpu import host_targets
from tests.jit.support import build, on_jit

LONG = 2**18
NAN, INF = np.nan, np.inf
every_target = pytest.mark.parametrize("target", host_targets(), ids=lambda target: target.name)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda m, x: m.mean(x, [1, 2]), 0.9),
        (lambda m, x: m.reduce_sum(x, [1]), 0.9 * LONG),
        (lambda m, x: m.reduce_sum(x, [1, 2, 3]), 1.8 * LONG),
        (lambda m, x: m.cumsum(x, axis=1), 0.9 * LONG),
        (lambda m, x: m.average_pool_2d(x, (LONG, 1)), 0.9),
        (lambda m, x: m.l2_pool_2d(x, (LONG, 1)), 0.9),
        (lambda m, x: m.l2_normalization(x, axis=1), LONG**-0.5),
        (lambda m, x: m.softmax(x, axis=1), 1 / LONG),
        (lambda m, x: m.fully_connected(x, np.ones((1, 2 * LONG), np.float32)), 1.8 * LONG),
        (lambda m, x: m.depthwise_conv_2d(x, np.ones((1, LONG, 1, 2), np.float32)), 0.9 * LONG),
    ],
)
def test_a_long_sum_of_floats(function, expected):
    result = on_jit(function, np.full((1, LONG, 1, 2), 0.9, np.float32))
    assert result.ravel()[-1] == pytest.approx(expected, rel=1e-6)


def test_the_mean_of_a_bright_frame_leaves_its_deviations():
    x = np.random.default_rng(0).normal(900, 1, (1, 300, 400, 3)).astype(np.float32)
    wide = np.float64(x)
    expected = (wide - wide.mean((1, 2))) / np.sqrt(wide.var((1, 2)) + 1e-5)
    np.testing.assert_allclose(
        on_jit(lambda m, x: m.instance_normalization(x), x), expected, atol=1e-5
    )


def test_a_float16_mean_whose_sum_overflows():
    assert (
        on_jit(lambda m, x: m.mean(x, [0]), np.full((4096, 3), 40, np.float16)).tolist() == [40] * 3
    )


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda m, x: m.average_pool_2d(x, 400), 255),
        (lambda m, x: m.mean(x, [1, 2]), 255),
        (
            lambda m, x: m.depthwise_conv_2d(
                x,
                m.constant(np.full((1, 400, 400, 1), 255), "uint8", scale=1),
                quantization=(1e8, 0),
            ),
            104,
        ),
        (
            lambda m, x: m.conv_2d(
                x,
                m.constant(np.full((1, 400, 400, 1), 255), "uint8", scale=1),
                quantization=(1e8, 0),
            ),
            104,
        ),
    ],
)
def test_a_long_sum_of_bytes(function, expected):
    assert on_jit(function, np.full((1, 400, 400, 1), 255, np.uint8), scale=1).item() == expected


def androids_product(x, mantissa, right):
    high = floor(Fraction(x * mantissa, 2**31) + Fraction(1, 2))
    return floor(Fraction(abs(high), 2**right) + Fraction(1, 2)) * (1 if high > 0 else -1)


@every_target
@pytest.mark.parametrize("activation", ["none", "relu"])
@pytest.mark.parametrize("right", [0, 1, 2, 5, 24, 31])
def test_requantisation_rounds_twice_at_every_tie(target, activation, right):
    # The bias moves the sums to where the results are small, and a weight of 1 steps through them.
    x = np.arange(-128, 128, dtype=np.int8).reshape(-1, 1)
    biases = [int(step * 2**right / 0.75) for step in (-0.5, 0, 0.5, *[1.5, -1.5] * (right < 30))]

    def layer(m, x):
        weights = m.constant(np.ones((len(biases), 1)), "int8", scale=0.75)
        bias = m.constant(biases, "int32", scale=0.75)
        return m.fully_connected(
            x, weights, bias, activation=activation, quantization=(2.0**right, 0)
        )

    products = [
        [androids_product(int(each) + bias, 3 << 29, right) for bias in biases] for each in x.flat
    ]
    expected = np.clip(products, 0 if activation == "relu" else -128, 127)
    np.testing.assert_array_equal(on_jit(layer, x, target=target, scale=1), expected)


@every_target
def test_quantize_takes_ties_away_from_zero_and_nan_to_the_zero_point(target):
    x = np.float32([0.5, -0.5, 1.5, 2.5, np.nextafter(np.float32(0.5), 0), NAN, INF, -INF, 1e30])
    result = on_jit(lambda m, x: m.quantize(x, "int8", (1, 3)), x, target=target)
    assert result.tolist() == [4, 2, 5, 6, 3, 3, 127, -128, 127]


@every_target
@np.errstate(all="ignore")
def test_float16_converts_as_numpy_does(target):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    widened = on_jit(lambda m, x: m.cast(x, "float32"), halves, target=target)
    np.testing.assert_equal(widened, np.float32(halves))
    ties = (widened[:-1] + widened[1:]) / 2
    x = np.concatenate(
        [widened, ties, np.nextafter(ties, 0), np.nextafter(ties, INF), [65520, 1e-9]]
    )
    narrowed = on_jit(lambda m, x: m.cast(x, "float16"), np.float32(x), target=target)
    np.testing.assert_equal(narrowed, np.float16(np.float32(x)))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_division_neither_traps_nor_truncates(dtype):
    least = np.iinfo(dtype).min
    a, b = np.array([[7, -7, 7, 5, least], [2, 2, -2, 0, -1]], dtype)
    assert on_jit(lambda m, a, b: m.div(a, b), a, b).tolist() == [3, -4, -4, 0, least]


def test_indexes_past_float32_are_exact():
    x = np.zeros(2**24 + 2, np.int8)
    x[-1] = 1
    assert on_jit(lambda m, x: m.argmax(x), x, scale=1).item() == 2**24 + 1


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda m, x: m.argmax(x), [0, 1, NAN, 3, 4], 4),
        (lambda m, x: m.argmin(x), [0, 1, NAN, 3, 4], 0),
        (lambda m, x: m.argmax(x), [NAN, 1, 2], 0),
        (lambda m, x: m.reduce_max(x, [0]), [1, NAN, 2], 2.0),
        (lambda m, x: m.relu(x), [-0.0], -0.0),
        (lambda m, x: m.relu6(x), [NAN], NAN),
        (lambda m, x: m.div(1.0, m.mul(x, -0.0)), [1], -INF),
        (lambda m, x: m.div(1.0, m.mul(x, 0.0)), [1], INF),
        (lambda m, x: m.max_pool_2d(m.reshape(x, [1, 1, 3, 1]), (1, 3)), [1, NAN, 2], NAN),
        (lambda m, x: m.max_pool_2d(m.reshape(x, [1, 1, 1, 1]), 3, padding="same"), [-INF], -INF),
        (lambda m, x: m.cast(x, "int32"), [3e9], 2**31 - 1),
        (lambda m, x: m.cast(x, "int32"), [NAN], 0),
    ],
)
def test_special_values(function, x, expected):
    assert repr(on_jit(function, np.float32(x)).item()) == repr(expected)


@pytest.mark.parametrize("outlier", [1e12, INF, NAN])
def test_an_output_depends_only_on_its_own_window(outlier):
    rng = np.random.default_rng(0)
    x, weights = rng.random((1, 24, 24, 48), np.float32), rng.random((48, 3, 3, 48), np.float32)
    x[0, :8] = 0
    run = build(lambda m, x: m.conv_2d(x, weights, padding="same"), x).compile("nnapi-jit").run
    (clean,) = run(x)
    x[0, 13, 14, 5] = outlier
    (result,) = run(x)
    result[0, 12:15, 13:16] = clean[0, 12:15, 13:16]
    assert not clean[0, :7].any()
    np.testing.assert_array_equal(result, clean)


@pytest.mark.parametrize("device", ["nnapi-jit", "nnapi-reference"])
@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.average_pool_2d(x, 2),
        lambda m, x: m.resize_bilinear(x, (1, 1)),
        lambda m, x: m.resize_bilinear(x, (3, 3)),
        lambda m, x: m.mean(x, [1, 2]),
    ],
)
def test_a_sum_starts_from_positive_zero(function, device):
    x = np.full((1, 2, 2, 1), -0.0, np.float32)
    assert not np.signbit(build(function, x).compile(device).run(x)[0]).any()


@pytest.mark.parametrize("is_constant", [False, True])
def test_an_infinite_weight_of_a_transposed_convolution_reaches_only_its_own_outputs(is_constant):
    x, weights = np.ones((1, 40, 40, 1), np.float32), np.ones((1, 2, 2, 1), np.float32)
    weights[0, 1, 1] = INF
    result = on_jit(
        lambda m, x, w: m.transpose_conv_2d(x, weights if is_constant else w), x, weights
    )
    result = result[0, :, :, 0]
    assert result[0].tolist() == result[:, 0].tolist() == [1, *[2] * 39, 1]
    assert (result[1:, 1:] == INF).all()
