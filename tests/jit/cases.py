"""Random layers and networks that are aimed at the scheduler: at tiles, chains and Winograd.

The operations themselves are covered by the generator of `nnapi check`, in test_random_graphs.py.
"""

import math

import numpy as np

import nnapi_py as nn

ACTIVATIONS = "none", "relu", "relu1", "relu6"
SCALE = 1 / 32
DTYPES = "float32", "int8", "uint8", "float32", "int8", "float16"


class Case:
    """A model under construction."""

    def __init__(self, seed, dtype):
        self.rng, self.dtype = np.random.default_rng(seed), np.dtype(dtype)
        self.model, self.arrays = nn.Model(), []
        self.is_float = self.dtype.kind == "f"

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def depth(self):
        return self.pick(1, 3, 8, 16, self.number(2, 20), self.number(20, 70))

    def shape(self, rank=None):
        return [self.pick(1, 2, 3, 5) for _ in range((rank or self.number(1, 4)) - 1)] + [
            self.depth()
        ]

    def zero_point(self):
        return int(np.iinfo(self.dtype).min) + self.number(100, 156)

    def result(self, scale=SCALE):
        return {} if self.is_float else {"quantization": (scale * 1.03, self.zero_point())}

    def values(self, shape, scale, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "f":
            return (self.rng.uniform(-128, 128, shape) * scale).astype(dtype), {}
        bounds = np.iinfo(dtype)
        stored = self.rng.integers(bounds.min, bounds.max, shape, dtype, endpoint=True)
        return stored, {"scale": scale, "zero_point": self.zero_point()}

    def input(self, *shape, scale=SCALE):
        array, quantization = self.values(shape, scale)
        return self.given(array, **quantization)

    def given(self, array, **quantization):
        self.arrays.append(array)
        return self.model.input(array.shape, array.dtype, **quantization)

    def operand(self, *shape, scale=SCALE):
        """An input now and then, or else a constant."""
        array, quantization = self.values(shape, scale)
        return self.pick(self.given, *[self.model.constant] * 3)(array, **quantization)

    def filter(self, x, shape, axis=0, *, per_channel=True, constant=False):
        """Weights and a bias whose sums are about as large as the input."""
        channels = shape[axis]
        scale = 1 / (96 * math.sqrt(math.prod(shape) / channels))
        array, quantization = self.values(shape, scale)
        make = self.pick(*[self.given] * (not constant), *[self.model.constant] * 6)
        if self.is_float:
            return make(array), self.model.constant(self.values(channels, SCALE / 4)[0])
        bias = self.rng.integers(-3000, 3000, channels, np.int32)
        if per_channel and self.pick(True, False):
            scales = scale * self.rng.uniform(0.5, 1, channels)
            weights = self.model.constant(array.view(np.int8), scale=scales, axis=axis)
            return weights, self.model.constant(bias)
        if self.dtype == np.int8:
            quantization["zero_point"] *= self.pick(0, 1)
        weights = make(array, **quantization)
        return weights, self.model.constant(bias, scale=x.scale * weights.scale)

    def image(self, depth, least=1):
        sides = (self.number(least, least + self.pick(3, 17)) for _ in range(2))
        layout = self.pick("nhwc", "nhwc", "nhwc", "nchw")
        shape = (*sides, depth) if layout == "nhwc" else (depth, *sides)
        return self.input(self.pick(1, 1, 2), *shape), layout

    def pair(self, *choices):
        first = self.pick(*choices)
        return first, self.pick(first, first, *choices)

    def window(self, taps):
        margins = tuple((self.number(0, n - 1), self.number(0, n - 1)) for n in taps)
        return {
            "padding": self.pick("same", "valid", margins),
            "stride": self.pair(1, 1, 2, 3),
            "activation": self.pick(*ACTIVATIONS),
        }


def _convolve(case, method, depth, shape, axis=0, **more):
    taps, dilation = shape[1:3], case.pair(1, 1, 1, 2)
    x, layout = case.image(depth, (max(taps) - 1) * max(dilation) + 1)
    if "groups" not in more:
        more["dilation"] = dilation
    options = case.window(taps) | case.result() | more
    return method(x, *case.filter(x, shape, axis), layout=layout, **options)


def convolution(case):
    depth = case.depth()
    shape = case.depth(), *case.pair(1, 1, 2, 3, 3, 5), depth
    return _convolve(case, case.model.conv_2d, depth, shape)


def winograd(case):
    x = case.input(case.pick(1, 2), case.number(6, 23), case.number(6, 23), case.number(24, 50))
    weights = case.filter(x, (case.number(24, 50), 3, 3, x.shape[3]), constant=True)
    return case.model.conv_2d(x, *weights, padding=case.pick("same", "valid"), **case.result())


def depthwise(case):
    depth, multiplier = case.depth(), case.pick(1, 1, 1, 2, 3)
    shape = 1, *case.pair(1, 2, 3, 3, 5, 9), depth * multiplier
    return _convolve(case, case.model.depthwise_conv_2d, depth, shape, 3, multiplier=multiplier)


def grouped(case):
    groups, depth = case.number(1, 4), case.pick(1, 2, 3, 8)
    shape = groups * case.pick(1, 2, 9), *case.pair(1, 3), depth
    return _convolve(case, case.model.grouped_conv_2d, groups * depth, shape, groups=groups)


def transposed(case):
    depth, taps = case.depth(), case.pair(1, 2, 3, 4)
    x, layout = case.image(depth, 2)
    options = {"padding": case.number(0, (min(taps) - 1) // 2), "stride": case.pair(1, 2, 2, 3)}
    weights = case.filter(x, (case.depth(), *taps, depth))
    return case.model.transpose_conv_2d(x, *weights, layout=layout, **options, **case.result())


def fully_connected(case):
    x = case.input(case.pick(1, 1, 4, case.number(2, 40)), case.pick(case.depth(), 300))
    weights = case.filter(x, (case.pick(case.depth(), 150), x.shape[1]), per_channel=False)
    activation = case.pick(*ACTIVATIONS)
    return case.model.fully_connected(x, *weights, activation=activation, **case.result())


def batch_matmul(case):
    case.dtype = case.dtype if case.is_float else np.dtype(np.int8)  # it has no uint8 form
    rows, depth, columns = case.depth(), case.depth(), case.depth()
    flips = {"transpose_a": case.pick(True, False), "transpose_b": case.pick(True, False)}
    a = case.input(2, case.pick(1, 3), *(rows, depth)[:: 1 - 2 * flips["transpose_a"]])
    batch = case.pick((), (1, 3), (2, 3))
    b = case.operand(*batch, *(depth, columns)[:: 1 - 2 * flips["transpose_b"]], scale=1 / 512)
    return case.model.batch_matmul(a, b, **flips, **case.result())


def network(case):
    """Layers that chain, share results and fuse with their neighbours."""
    model = case.model
    images = [case.input(case.pick(1, 1, 2), case.number(9, 30), case.number(9, 30), case.depth())]

    def dense(x, taps, depth, **options):
        weights = case.filter(x, (depth, taps, taps, x.shape[3]))
        return model.conv_2d(x, *weights, padding="same", **options, **case.result())

    def spatial(x):
        taps = case.pick(3, 3, 5)
        weights = case.filter(x, (1, taps, taps, x.shape[3]), 3)
        options = {"padding": "same", "stride": case.pick(1, 1, 2), "activation": "relu6"}
        return model.depthwise_conv_2d(x, *weights, **options, **case.result())

    def excited(x):
        gate = model.logistic(dense(model.mean(x, [1, 2], keep_dims=True), 1, x.shape[3]))
        return model.mul(x, gate, **case.result())

    def swish(x):
        return model.mul(x, model.logistic(x), **case.result())

    def branches(x):
        first = dense(x, case.pick(1, 3), x.shape[3])
        others = model.max_pool_2d(first, 2, padding="same"), model.softmax(x), residual(x)
        last = model.average_pool_2d(first, 3, padding="same")
        return model.concatenation([last, case.pick(first, *others)], case.number(1, 3))

    def residual(x):
        return model.add(x, dense(x, case.pick(1, 3), x.shape[3]), **case.result(2 * SCALE))

    layers = (
        *(spatial, spatial, excited, residual, model.hard_swish),
        lambda x: dense(x, 1, case.depth(), activation="relu"),
        lambda x: dense(x, 1, case.depth()),
        lambda x: swish(dense(x, case.pick(1, 3), case.depth())),
        lambda x: swish(spatial(x)),
        lambda x: dense(x, 3, case.depth(), stride=case.pick(1, 2)),
        lambda x: model.max_pool_2d(x, 3, padding="same", stride=case.pick(1, 2)),
        lambda x: model.pad(x, [(0, 0), (0, 1), (0, 0), (0, case.number(0, 9))]),
        lambda x: model.resize_bilinear(x, (case.number(5, 20), case.number(5, 20))),
        lambda x: model.concatenation([x, model.relu(x)], case.pick(1, 3)),
        branches,
    )
    for _ in range(case.number(3, 7)):
        images.append(case.pick(*layers)(images[-1]))
    if case.pick(True, False, False):
        model.output(case.pick(*images[1:-1]))
    return images[-1]


def layer_normalization(case):
    model, x = case.model, case.input(*case.shape(3))
    x = x if case.dtype == np.float32 else model.dequantize(x)
    deviation = model.sub(x, model.mean(x, [-1], keep_dims=True))
    variance = model.mean(model.square(deviation), [-1], keep_dims=True)
    normal = model.mul(deviation, model.rsqrt(model.add(variance, 1e-3)))
    return model.add(normal, case.values(x.shape[-1], SCALE, np.float32)[0])


def followed_by_a_long_formula(case):
    layers = convolution, winograd, depthwise, grouped, transposed, fully_connected, batch_matmul
    x = case.pick(*layers)(case)
    return case.model.mul(case.model.gelu(x), case.model.logistic(x), **case.result())


FAMILIES = (
    *(convolution, winograd, depthwise, grouped, transposed, fully_connected, batch_matmul),
    *(network, layer_normalization, followed_by_a_long_formula),
)


def make(family, seed):
    case = Case([seed, FAMILIES.index(family)], DTYPES[seed % len(DTYPES)])
    case.model.output(family(case))
    return case
