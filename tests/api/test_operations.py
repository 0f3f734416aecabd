"""Every operation has a method, and each method gives its arguments the meaning that it says."""

import inspect
import math
from pathlib import Path

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.ops import BY_NAME
from tools import method_stubs

RNG = np.random.default_rng(0)


def random(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def floats(values):
    return np.array(values, np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


A, B = 3 * random(2, 3), random(2, 3)
POSITIVE = np.abs(A) + 0.5
IMAGE = random(1, 4, 6, 4)
BLOCKS = IMAGE.reshape(1, 2, 2, 2, 3, 4)  # windows of 2 rows and 3 columns
SQUARES = IMAGE.reshape(1, 2, 2, 3, 2, 4)
DEEP = SQUARES.transpose(0, 1, 3, 2, 4, 5).reshape(1, 2, 3, 16)
BATCHED = SQUARES.transpose(2, 4, 0, 1, 3, 5).reshape(4, 2, 3, 4)
FILTER, BIAS = random(5, 2, 3, 4), random(5)
SPECTRUM = (A + 1j * B).astype(np.complex64)
ROWS = np.array([1, 0, 1], np.int32)
WINDOW = {"stride": (2, 3)}

# A method, or its name and a variant: (arguments, keywords, expected results).
# The first argument becomes an input of the model, and the other arrays constants.
CASES = {
    "add": ((A, B), {"activation": "relu"}, np.maximum(A + B, 0)),
    "sub": ((A, 1), {}, A - 1),
    "mul": ((A, [1, 2, 3]), {}, A * [1, 2, 3]),
    "div": ((A, B), {}, A / B),
    "floor_div": ((A, B), {}, A // B),
    "floor_mod": ((A, 2), {}, A % 2),
    "pow": ((POSITIVE, B), {}, POSITIVE**B),
    "maximum": ((A, B), {}, np.maximum(A, B)),
    "minimum": ((A, B), {}, np.minimum(A, B)),
    "squared_difference": ((A, B), {}, (A - B) ** 2),
    "atan2": ((A, B), {}, np.arctan2(A, B)),
    "equal": ((ROWS, 1), {}, ROWS == 1),
    "not_equal": ((ROWS, 1), {}, ROWS != 1),
    "greater": ((ROWS, 0), {}, ROWS > 0),
    "greater_equal": ((ROWS, 1), {}, ROWS >= 1),
    "less": ((ROWS, 1), {}, ROWS < 1),
    "less_equal": ((ROWS, 0), {}, ROWS <= 0),
    "logical_and": ((A > 0, B > 0), {}, (A > 0) & (B > 0)),
    "logical_or": ((A > 0, B > 0), {}, (A > 0) | (B > 0)),
    "logical_not": ((A > 0,), {}, A <= 0),
    "select": ((A > 0, A, B), {}, np.where(A > 0, A, B)),
    **{
        name: ((A,), {}, getattr(np, name)(A))
        for name in ("abs", "sign", "square", "exp", "sin", "cos", "floor", "ceil", "round", "tanh")
    },
    "neg": ((A,), {}, -A),
    "sqrt": ((POSITIVE,), {}, POSITIVE**0.5),
    "rsqrt": ((POSITIVE,), {}, POSITIVE**-0.5),
    "log": ((POSITIVE,), {}, np.log(POSITIVE)),
    "relu": ((A,), {}, A.clip(0)),
    "relu1": ((A,), {}, A.clip(-1, 1)),
    "relu6": ((9 * A,), {}, (9 * A).clip(0, 6)),
    "leaky_relu": ((A, 0.5), {}, np.maximum(A, A / 2)),
    "prelu": ((A, B), {}, np.where(A > 0, A, A * B)),
    "elu": ((A, 2), {}, np.where(A > 0, A, 2 * np.expm1(A))),
    "gelu": ((A,), {}, A * (1 + np.vectorize(math.erf)(A / 2**0.5)) / 2),
    "hard_swish": ((A,), {}, A * (A + 3).clip(0, 6) / 6),
    "logistic": ((A,), {}, sigmoid(A)),
    "softmax": ((A,), {"beta": 0.5, "axis": 0}, softmax(A / 2, 0)),
    "log_softmax": ((A,), {}, np.log(softmax(A, 1))),
    "cast": ((A, np.int32), {}, A.astype(np.int32)),
    "quantize": ((floats([-1, 0, 2]), "uint8", (0.5, 10)), {}, [8, 10, 14]),
    "dequantize": ((np.array([-3, 7], np.int8),), {}, [-3, 7]),
    "rfft2d": ((A, (2, 4)), {}, np.fft.rfft2(A, (2, 4))),
    "complex_abs": ((SPECTRUM,), {}, np.hypot(A, B)),
    "real": ((SPECTRUM,), {}, A),
    "imag": ((SPECTRUM,), {}, B),
    "mean": ((IMAGE, (1, 2)), {"keep_dims": True}, IMAGE.mean((1, 2), keepdims=True)),
    "reduce_sum": ((A, 0), {}, A.sum(0)),
    "reduce_prod": ((A, -1), {}, A.prod(1)),
    "reduce_max": ((A, [1]), {}, A.max(1)),
    "reduce_min": ((A, 0), {}, A.min(0)),
    "reduce_all": ((A > 0, 0), {}, (A > 0).all(0)),
    "reduce_any": ((A > 0, 0), {}, (A > 0).any(0)),
    "cumsum": ((A, 1), {}, A.cumsum(1)),
    "argmax": ((A,), {}, A.argmax(1)),
    "argmin": ((A, 0), {"dtype": "int64"}, A.argmin(0)),
    "topk_v2": ((A, 2), {}, (-np.sort(-A)[:, :2], np.argsort(-A)[:, :2])),
    "reshape": ((A, [-1, 2]), {}, A.reshape(3, 2)),
    "squeeze": ((IMAGE,), {}, IMAGE[0]),
    "expand_dims": ((A, 1), {}, A[:, None]),
    "transpose": ((IMAGE, [0, 3, 1, 2]), {}, IMAGE.transpose(0, 3, 1, 2)),
    "reverse": ((A, 1), {}, A[:, ::-1]),
    "channel_shuffle": ((IMAGE, 2), {}, IMAGE[..., [0, 2, 1, 3]]),
    "tile": ((A, [2, 1]), {}, np.tile(A, (2, 1))),
    "broadcast_to": ((A, [2, 2, 3]), {}, np.stack([A, A])),
    "slice": ((A, [1, 1], [1, -1]), {}, A[1:, 1:]),
    "strided_slice": ((A, [1, 0], [2, 3], [1, 2]), {"shrink_axis_mask": 1}, A[1, ::2]),
    "concatenation": (([A, B], 1), {}, np.hstack([A, B])),
    "pack": (([A, B], 2), {}, np.stack([A, B], 2)),
    "split": ((A, 3, 1), {}, tuple(np.split(A, 3, 1))),
    "split_v": ((A, [1, -1], 1), {}, (A[:, :1], A[:, 1:])),
    "unpack": ((A, 2), {}, (A[0], A[1])),
    "pad": ((A, [(1, 0), (0, 2)]), {}, np.pad(A, [(1, 0), (0, 2)])),
    "pad_v2": ((A, [(1, 0), (0, 2)], 7), {}, np.pad(A, [(1, 0), (0, 2)], constant_values=7)),
    "mirror_pad": (
        (A, [(1, 0), (0, 2)], "symmetric"),
        {},
        np.pad(A, [(1, 0), (0, 2)], "symmetric"),
    ),
    "space_to_depth": ((IMAGE, 2), {}, DEEP),
    "depth_to_space": ((DEEP, 2), {}, IMAGE),
    "space_to_batch_nd": ((IMAGE, [2, 2]), {}, BATCHED),
    "batch_to_space_nd": ((BATCHED, [2, 2]), {}, IMAGE),
    "gather": ((A, [2, 0], 1), {}, A[:, [2, 0]]),
    "gather_nd": ((A, [[1, 2]]), {}, A[[1], [2]]),
    "scatter_nd": ((np.array([[2], [0]], np.int32), floats([5, 6]), [3]), {}, [6, 0, 5]),
    "where": ((A > 0,), {}, np.argwhere(A > 0)),
    "one_hot": ((ROWS, 2), {"on": 0.5}, np.eye(2)[ROWS] / 2),
    "embedding_lookup": ((ROWS, A), {}, A[ROWS]),
    "hashtable_lookup": ((ROWS, [-4, 1], A), {}, (A[ROWS] * ROWS[:, None], ROWS)),
    "lsh_projection": ((A, ROWS, [0, 0, 0]), {"projection_type": "dense"}, np.zeros(6)),
    "random_multinomial": ((floats([[-99, 99, -99]]), 4), {}, [[1, 1, 1, 1]]),
    "fill": (([2, 1], 7, "int32"), {}, [[7], [7]]),
    "range": ((1, 8, 3), {}, [1, 4, 7]),
    "rank": ((IMAGE,), {}, 4),
    "shape": ((IMAGE,), {}, [1, 4, 6, 4]),
    "conv_2d": (
        (IMAGE, FILTER, BIAS),
        WINDOW,
        np.einsum("nyixjc,oijc->nyxo", BLOCKS, FILTER) + BIAS,
    ),
    "conv_2d padded": (
        (IMAGE, np.eye(4).reshape(4, 1, 1, 4)),
        {"padding": ((0, 1), (2, 3))},
        np.pad(IMAGE, [(0, 0), (0, 1), (2, 3), (0, 0)]),
    ),
    "conv_2d channels first": (
        (IMAGE.transpose(0, 3, 1, 2), FILTER),
        {**WINDOW, "layout": "NCHW"},
        np.einsum("nyixjc,oijc->noyx", BLOCKS, FILTER),
    ),
    "depthwise_conv_2d": (
        (IMAGE, FILTER[:1]),
        WINDOW,
        np.einsum("nyixjc,ijc->nyxc", BLOCKS, FILTER[0]),
    ),
    "grouped_conv_2d": (
        (IMAGE, np.ones((2, 1, 1, 2))),
        {"groups": 2},
        IMAGE.reshape(1, 4, 6, 2, 2).sum(4),
    ),
    "transpose_conv_2d": (
        (IMAGE, FILTER),
        WINDOW,
        np.einsum("nyxc,oijc->nyixjo", IMAGE, FILTER).reshape(1, 8, 18, 5),
    ),
    "average_pool_2d": ((IMAGE, (2, 3)), WINDOW, BLOCKS.mean((2, 4))),
    "max_pool_2d": ((IMAGE, 2), {"stride": 2, "padding": "same"}, SQUARES.max((2, 4))),
    "l2_pool_2d": ((IMAGE, (2, 3)), WINDOW, np.square(BLOCKS).mean((2, 4)) ** 0.5),
    "fully_connected": ((A, B, [1, 2]), {}, A @ B.T + [1, 2]),
    "batch_matmul": ((A, B), {"transpose_a": True}, A.T @ B),
    "l2_normalization": ((A,), {"axis": 0}, A / np.linalg.norm(A, axis=0)),
    "local_response_normalization": ((A, 0), {"bias": 2, "beta": 1}, A / (2 + A * A)),
    "instance_normalization": (
        (IMAGE,),
        {"gamma": 2, "beta": 1},
        2 * (IMAGE - IMAGE.mean((1, 2))) / IMAGE.std((1, 2)) + 1,
    ),
    "resize_bilinear": ((IMAGE, (2, 2)), {}, IMAGE[:, ::2, ::3]),
    "resize_nearest_neighbor": ((IMAGE, (2.0, 1.0)), {}, IMAGE.repeat(2, 1)),
    "axis_aligned_bbox_transform": (
        (floats([[2, 2, 4, 6]]), [[0.5, 0, 0, 0]], [0], [[20, 20]]),
        {},
        [[3, 2, 5, 6]],
    ),
    "box_with_nms_limit": (
        (floats([[0, 0.5], [0, 0.75]]), [[0, 0, 4, 4] * 2] * 2, [0, 0]),
        {},
        ([0.75], [[0, 0, 4, 4]], [1], [0]),
    ),
    "generate_proposals": (
        (floats([[[[0.25], [0.75]]]]), np.zeros((1, 1, 2, 4)), [[0, 0, 2, 2]], [[20, 20]]),
        {"width_stride": 8, "post_nms_limit": 1},
        ([0.75], [[8, 0, 10, 2]], [0]),
    ),
    "detection_postprocessing": (
        (floats([[[0, 0.25, 0.75]]]), np.zeros((1, 1, 4)), [[3, 3, 2, 4]]),
        {"max_detections": 1},
        ([[0.75]], [[[2, 1, 4, 5]]], [[1]], [1]),
    ),
    "roi_pooling": (
        (IMAGE, [[0, 0, 5, 3]], [0]),
        {"output_height": 2, "output_width": 2},
        BLOCKS.max((2, 4)),
    ),
    "roi_align": (
        (IMAGE, [[1, 0, 3, 2]], [0]),
        {"output_height": 1, "output_width": 1, "height_samples": 1, "width_samples": 1},
        IMAGE[:, 1:2, 2:3],
    ),
    "heatmap_max_keypoint": (
        (np.pad(floats([[1]]), 1).reshape(1, 3, 3, 1), [[0, 0, 6, 12]]),
        {},
        ([[1]], [[[3, 6]]]),
    ),
}

GATES = ("input", "forget", "cell", "output")
STEPS = random(2, 2, 3)  # batch, time, size
RNN = {
    "weights": random(4, 3),
    "recurrent_weights": random(4, 4),
    "bias": random(4),
    "hidden_state": random(2, 4),
}
LSTM = {
    **{f"input_to_{gate}_weights": random(4, 3) for gate in GATES},
    **{f"recurrent_to_{gate}_weights": random(4, 4) for gate in GATES},
    **{f"{gate}_gate_bias": random(4) for gate in GATES},
    "output_state": random(2, 4),
    "cell_state": random(2, 4),
}


def rnn_step(x, state):
    return (np.tanh(x @ RNN["weights"].T + state @ RNN["recurrent_weights"].T + RNN["bias"]),)


def lstm_step(x, output, cell, layer=LSTM):
    admit, keep, new, show = (
        x @ layer[f"input_to_{gate}_weights"].T
        + output @ layer[f"recurrent_to_{gate}_weights"].T
        + layer[f"{gate}_gate_bias"]
        for gate in GATES
    )
    cell = sigmoid(keep) * cell + sigmoid(admit) * np.tanh(new)
    return sigmoid(show) * np.tanh(cell), cell


def over_time(step, states, order=(0, 1)):
    """The output at each time, then the final states."""
    outputs = {}
    for time in order:
        states = step(STEPS[:, time], *states)
        outputs[time] = states[0]
    return np.stack([outputs[0], outputs[1]], 1), *states


RNN_STATES, LSTM_STATES = [RNN["hidden_state"]], [LSTM["output_state"], LSTM["cell_state"]]
BACKWARD = (1, 0)
CASES |= {
    "rnn": ((A, RNN), {}, rnn_step(A, *RNN_STATES) * 2),
    "unidirectional_sequence_rnn": ((STEPS, RNN), {}, over_time(rnn_step, RNN_STATES)[:1]),
    "bidirectional_sequence_rnn": (
        (STEPS, RNN, RNN),
        {},
        (over_time(rnn_step, RNN_STATES)[0], over_time(rnn_step, RNN_STATES, BACKWARD)[0]),
    ),
    "svdf": ((A, B, [[2], [3]], None, np.zeros((2, 2))), {}, (None, A @ B.T * [2, 3])),
    "lstm": ((A, LSTM), {}, (None, *lstm_step(A, *LSTM_STATES), lstm_step(A, *LSTM_STATES)[0])),
    "unidirectional_sequence_lstm": (
        (STEPS, LSTM),
        {"final_states": True},
        over_time(lstm_step, LSTM_STATES),
    ),
    "bidirectional_sequence_lstm": (
        (STEPS, LSTM, LSTM),
        {"merge_outputs": True, "final_states": True},
        (
            np.dstack([over_time(lstm_step, LSTM_STATES, order)[0] for order in ((0, 1), (1, 0))]),
            *over_time(lstm_step, LSTM_STATES)[1:],
            *over_time(lstm_step, LSTM_STATES, BACKWARD)[1:],
        ),
    ),
}
QUANTIZED_LSTMS = {
    "quantized_lstm": ("int8", 0, "int8 symmetric"),
    "quantized_16bit_lstm": ("uint8", 128, "uint8"),
}
METHODS = {
    name.rstrip("_").upper(): method
    for name, method in inspect.getmembers(nn.Model, inspect.isfunction)
    if name.rstrip("_").upper() in BY_NAME
}


def test_no_operation_lacks_a_method():
    lacking = {name for name, kind in BY_NAME.items() if is_built_in(kind)} - set(METHODS)
    assert all(BY_NAME[name].method is None for name in lacking)
    assert {"ADD", "LSTM", "GELU", "IF"} <= set(METHODS)


def is_built_in(kind):
    return kind.__module__.startswith("nnapi_py.ops.")


def test_each_method_is_documented():
    assert all(method.__doc__ for method in METHODS.values())


def test_the_stub_shows_the_methods_as_they_are():
    assert method_stubs.STUB.read_text() == method_stubs.stub(), "run `make generate`"


def test_released_methods_keep_their_signatures():
    for line in Path(__file__).with_name("released_methods.txt").read_text().splitlines():
        released = inspect.signature(
            eval("lambda self, {1}: None".format(*line[:-1].split("(", 1)))
        )
        current = inspect.signature(getattr(nn.Model, line.split("(")[0])).parameters
        for position, (name, old) in enumerate(released.parameters.items()):
            assert (current[name].kind, current[name].default) == (old.kind, old.default), line
            assert old.kind is old.KEYWORD_ONLY or list(current)[position] == name, line


@pytest.mark.parametrize("case", CASES)
def test_a_method_computes_what_it_says(case):
    (first, *others), keywords, expected = CASES[case]
    model, inputs = nn.Model(), [first] * isinstance(first, np.ndarray)
    if inputs:
        first = model.input(first.shape, first.dtype)
    results = getattr(model, case.split()[0])(first, *others, **keywords)
    assert isinstance(results, list) == isinstance(expected, tuple)
    if not isinstance(results, list):
        results, expected = [results], [expected]
    for result in results:
        model.output(result)

    outputs = model.compile("nnapi-reference").run(*inputs)
    for result, output, wanted in zip(results, outputs, expected, strict=True):
        assert result.dtype == output.dtype
        for inferred, size in zip(result.shape, output.shape, strict=True):
            assert inferred in (size, None)
        if wanted is not None:
            assert output.shape == np.shape(wanted)
            np.testing.assert_allclose(output, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", QUANTIZED_LSTMS)
def test_a_quantised_lstm_follows_the_float_one(name):
    dtype, middle, weight_dtype = QUANTIZED_LSTMS[name]
    model, real, layer = nn.Model(), {}, {}
    for role, values in LSTM.items():
        kind, scale, zero_point = {
            "weights": (weight_dtype, 2**-7, middle),
            "bias": ("int32", 2**-14, 0),
            "state": ("int16", 2**-11, 0) if role == "cell_state" else (dtype, 2**-7, middle),
        }[role.split("_")[-1]]
        steps = np.round(values / 4 / scale) * ("bias" not in role)
        layer[role] = model.constant(steps + zero_point, kind, scale=scale, zero_point=zero_point)
        real[role] = steps * scale
    steps = np.round(B * 32)
    x = model.input(B.shape, dtype, scale=2**-7, zero_point=middle)
    model.output(model.dequantize(getattr(model, name)(x, layer)[-1]))

    (output,) = model.compile("nnapi-reference").run((steps + middle).astype(dtype))
    x, state = steps / 128, real["output_state"]
    if name == "quantized_16bit_lstm":  # Android pairs the two with each other's weights
        state, x = np.hsplit(np.hstack([x, state]), [4])
    expected, _ = lstm_step(x, state, real["cell_state"], real)
    np.testing.assert_allclose(output, expected, atol=2**-6)
