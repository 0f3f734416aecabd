"""Random operands of every type for operations with weights, and what their sums should become."""

from typing import NamedTuple

import numpy as np

from nnapi_py.core.codes import FuseCode
from nnapi_py.core.fixed_point import multiply_by_quantized_multiplier, quantize_multiplier
from nnapi_py.core.types import OperandType
from nnapi_py.kernels import TypedArray
from tests.support import tensor, type_of

# The dtypes of the input and of the weights. "channels" is int8 with a scale for each channel.
TYPINGS = [
    ("float32", "float32"),
    ("float16", "float16"),
    ("uint8", "uint8"),
    ("int8", "int8"),
    ("uint8", "channels"),
    ("int8", "channels"),
    ("int16", "channels"),
    ("float32", "int8"),
    ("float32", "channels"),
]
RANGES = {
    FuseCode.NONE: (-np.inf, np.inf),
    FuseCode.RELU: (0, np.inf),
    FuseCode.RELU1: (-1, 1),
    FuseCode.RELU6: (0, 6),
}


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def random_tensor(rng, dtype, shape, channel_axis=0):
    """Values of a few units at most."""
    if dtype == "channels":
        scales = rng.uniform(0.002, 0.01, shape[channel_axis])
        return tensor(rng.integers(-127, 128, shape), "int8", channels=(channel_axis, scales))
    if np.dtype(dtype).kind == "f":
        return tensor(rng.standard_normal(shape), dtype)
    stored = np.iinfo(dtype)
    values = rng.integers(stored.min, stored.max + 1, shape)
    zero_point = 0 if dtype == "int16" else stored.min + int(rng.integers(64, 192))
    return tensor(values, dtype, rng.uniform(2, 4) / 2**stored.bits, zero_point)


def offsets(operand):
    return operand.data.astype(np.float64) - operand.type.zero_point


def assert_matches(result, expected):
    """Integers match exactly, and floats as nearly as their type allows."""
    tolerance = {"float32": 1e-5, "float16": 2e-3}.get(result.dtype.name, 0)
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


class Layer(NamedTuple):
    x: TypedArray
    weights: TypedArray
    bias: TypedArray
    out: OperandType

    @classmethod
    def random(cls, rng, typing, x_shape, weights_shape, channel_axis=0):
        x = random_tensor(rng, typing[0], x_shape)
        weights = random_tensor(rng, typing[1], weights_shape, channel_axis)
        channels = weights_shape[channel_axis]
        if not x.type.is_quantized:
            return cls(x, weights, random_tensor(rng, typing[0], [channels]), x.type)
        bias = rng.integers(-5000, 5000, channels)
        like = random_tensor(rng, typing[0], [1]).type
        out = type_of(typing[0], None, 4 * like.scale, like.zero_point)
        return cls(x, weights, tensor(bias, "int32", x.type.scale * weights.type.scale), out)

    def finish(self, sums, activation, *, rounds_twice=True):
        """The output for these sums of products of `offsets`, which have the channels last."""
        x, weights, bias, out = self
        channels = weights.type.channels
        scale = np.array(channels.scales if channels else weights.type.scale or 1.0)
        if not out.is_quantized:
            return np.clip(sums * scale + bias.data, *RANGES[activation])
        product = x.type.scale * scale if channels else np.float32(x.type.scale * scale)
        multiplier = quantize_multiplier(np.float64(product) / out.scale)
        steps = multiply_by_quantized_multiplier(sums.astype(np.int64) + bias.data, multiplier)
        if not rounds_twice:
            steps = np.round((sums + bias.data) * product / out.scale)
        steps = np.clip(steps, *np.round(np.divide(RANGES[activation], out.scale)))
        return np.clip(steps + out.zero_point, np.iinfo(out.dtype).min, np.iinfo(out.dtype).max)
