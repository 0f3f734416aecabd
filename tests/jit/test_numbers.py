"""Accuracy where random models do not reach: the ends of ranges, and the largest sums."""

import math

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.jit.emitters import winograd
from nnapi_py.devices.jit.loader.cpu import host_targets

FUNCTIONS = {
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2,
}
every_target = pytest.mark.parametrize("target", host_targets(), ids=lambda target: target.name)


def apply(name, x, target=None):
    model = nn.Model()
    model.output(getattr(model, name)(model.input(x.shape)))
    return model.compile(JitDevice(target)).run(x)[0]


@every_target
@pytest.mark.parametrize("name", FUNCTIONS)
@np.errstate(all="ignore")
def test_functions_are_near_to_double_precision(name, target):
    sizes = np.concatenate([np.geomspace(1e-42, 1e38, 5000), np.linspace(0, 12, 5000)])
    x = np.float32([*sizes, *-sizes, np.nan])
    expected = FUNCTIONS[name](np.float64(x)).astype(np.float32)
    absolute = {"gelu": 4e-7, "logistic": 1e-8}.get(name, 3e-38)
    np.testing.assert_allclose(apply(name, x, target), expected, rtol=5e-7, atol=absolute)


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "logistic"])
@np.errstate(all="ignore")
def test_functions_of_infinity(name):
    x = np.float32([-np.inf, np.inf])
    np.testing.assert_equal(apply(name, x), FUNCTIONS[name](x))


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("side", winograd.SIDES)
def test_winograds_matrices_correlate(side, whole):
    method, rng = winograd.transforms(side, whole=whole), np.random.default_rng(0)
    x, taps = rng.normal(size=side + 2), rng.normal(size=3)
    result = method.outputs @ ((method.taps @ taps) * (method.inputs @ x))
    np.testing.assert_allclose(result, method.gain * np.correlate(x, taps), rtol=1e-7)


@every_target
@pytest.mark.parametrize("depth", [48, 112, 160])
@pytest.mark.parametrize("taps", [1, 3])
def test_the_largest_sums_of_bytes_neither_saturate_nor_wrap(target, taps, depth):
    # Stripes make the largest spectra, and plain images the largest sums.
    signs = np.array([np.ones((14, 14)), np.outer(*[np.resize([1, 1, -1, -1], 14)] * 2)])
    x = np.uint8(255 * (signs > 0))[..., np.newaxis].repeat(depth, 3)
    weights = np.int8([127, -128] * 24).reshape(-1, 1, 1, 1) * np.ones((taps, taps, depth), np.int8)
    scale = 255 * 128 * weights[0].size / 120
    model = nn.Model()
    operands = model.input(x.shape, "uint8", scale=1), model.constant(weights, scale=[1] * 48)
    model.output(model.conv_2d(*operands, quantization=(scale, 128)))
    windows = np.lib.stride_tricks.sliding_window_view(np.int64(x), (taps, taps), (1, 2))
    sums = np.einsum("nyxcij,oijc->nyxo", windows, np.int64(weights))
    (result,) = model.compile(JitDevice(target)).run(x)
    np.testing.assert_allclose(result, sums / scale + 128, rtol=0, atol=0.501)
