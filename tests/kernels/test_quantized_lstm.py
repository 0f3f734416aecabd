"""The integer LSTMs, against the plain loop on the real numbers that their tensors stand for."""

import numpy as np
import pytest

from nnapi_py.core.codes import OperandCode
from nnapi_py.core.errors import OpFailedError
from nnapi_py.core.fixed_functions import logistic, tanh
from nnapi_py.core.fixed_point import WORD16
from nnapi_py.ops.lstm import GATES, Lstm
from nnapi_py.ops.quantized_lstm import IntegerSequenceLstm, Quantized16BitLstm, QuantizedLstm
from tests.kernels.plain_cells import (
    INPUT_SIZE,
    UNITS,
    lstm_shapes,
    lstm_step,
    random_layer,
    run_layer,
    unroll,
)
from tests.support import tensor

BATCH, TIME = 3, 4
STEP = 1 / 100  # of inputs and weights
HIDDEN_STEP, CELL_STEP, NORM_STEP = 1 / 128, 2**-11, 2**-13


def stored(real, dtype, scale, zero_point=0, **more):
    return tensor(np.round(real / scale) + zero_point, dtype, scale, zero_point, **more)


def integer_layer(features, input_shape, output_zero_point):
    """A layer's tensors, quantised as TFLite's converter does it, and their real values."""
    shapes = lstm_shapes(BATCH, features) | {"input": input_shape}
    output_step = 1 / 50 if "projection" in features else HIDDEN_STEP
    ways = {
        "input": (np.int8, STEP, -20),
        "output state": (np.int8, output_step, output_zero_point),
        "cell state": (np.int16, CELL_STEP),
        "projection bias": (np.int32, STEP * HIDDEN_STEP),
    }
    for gate in GATES:
        ways[f"{gate} gate bias"] = (np.int32, NORM_STEP / 1024 if "norm" in features else STEP**2)
        ways[f"{gate} layer norm weights"] = ways[f"cell to {gate} weights"] = (np.int16, NORM_STEP)
    layer = {
        role: stored(0.8 * real, *ways[role])
        if role in ways
        else stored(real, np.int8, STEP, code=OperandCode.TENSOR_QUANT8_SYMM)
        for role, real in random_layer(np.random.default_rng(6), shapes).items()
    }
    return layer, reals(layer)


def reals(layer):
    return {
        role: (x.data.astype(float) - x.type.zero_point) * x.type.scale for role, x in layer.items()
    }


def assert_near(result, like, expected, tolerance):
    real = (result.astype(float) - like.type.zero_point) * like.type.scale
    np.testing.assert_allclose(real, expected, atol=tolerance)


@pytest.mark.parametrize("integer_bits", range(7))
def test_the_16_bit_functions_are_near_the_real_ones(integer_bits):
    x = np.arange(-(2**15), 2**15, 7)
    real = np.ldexp(x, integer_bits - 15)
    for function, expected in ((tanh, np.tanh(real)), (logistic, 1 / (1 + np.exp(-real)))):
        np.testing.assert_allclose(function(x, integer_bits, WORD16) / 2**15, expected, atol=5e-4)


@pytest.mark.parametrize(
    "features", ["", "coupled", "peephole", "norm", "projection", "peephole norm"]
)
def test_integer_sequence_lstm(features):
    layer, real = integer_layer(features, (BATCH, TIME, INPUT_SIZE), output_zero_point=4)
    op = IntegerSequenceLstm(cell_clip=0.75, hidden_zero_point=4, hidden_scale=HIDDEN_STEP)
    likes = [layer[role] for role in ("output state", "output state", "cell state")]
    results = run_layer(op, layer, out=[like.type for like in likes])
    expected = unroll(lstm_step, Lstm(cell_clip=0.75), real, real["input"])
    for result, like, wanted in zip(results, likes, expected, strict=True):
        assert_near(result, like, wanted, 0.04 if "projection" in features else 0.012)


@pytest.mark.parametrize("time_major", [False, True])
def test_after_a_projection_peepholes_go_by_the_width_of_the_output(time_major):
    shape = (TIME, BATCH) if time_major else (BATCH, TIME)
    layer, real = integer_layer("peephole norm projection", (*shape, INPUT_SIZE), 4)
    width = layer["output state"].data.shape[1]
    assert width < UNITS
    op = IntegerSequenceLstm(time_major=time_major, hidden_zero_point=4, hidden_scale=HIDDEN_STEP)
    likes = [layer[role] for role in ("output state", "output state", "cell state")]
    _, *states = run_layer(op, layer, out=[like.type for like in likes])
    steps, together = (real["input"].swapaxes(0, 1), BATCH) if time_major else (real["input"], 1)
    for row in range(BATCH):
        applied = {
            role: np.concatenate([*[weights[:width]] * together, np.zeros(BATCH * UNITS)])
            for role, weights in real.items()
            if role.startswith("cell to")
        }
        first = row % together * UNITS
        own = real | {role: weights[first : first + UNITS] for role, weights in applied.items()}
        _, *expected = unroll(lstm_step, Lstm(), own, steps)
        for result, like, wanted in zip(states, likes[1:], expected, strict=True):
            assert_near(result[row], like, wanted[row], 0.04)


@pytest.mark.parametrize("features", ["", "norm", "coupled norm projection"])
def test_quantized_lstm(features):
    layer, real = integer_layer(features, (BATCH, INPUT_SIZE), output_zero_point=0)
    if "norm" not in features:  # Android then leaves the biases out
        real |= {f"{gate} gate bias": 0 for gate in GATES}
    output, cell = layer["output state"], layer["cell state"]
    op = QuantizedLstm(hidden_zero_point=5 * ("projection" in features), hidden_scale=HIDDEN_STEP)
    results = run_layer(op, layer, out=[output.type, cell.type, output.type])
    _, expected_output, expected_cell = unroll(lstm_step, Lstm(), real, real["input"][:, None])
    assert_near(results[0], output, expected_output, 2 * output.type.scale)
    assert_near(results[1], cell, expected_cell, 0.003)
    assert np.array_equal(results[2], results[0])


def test_the_scale_of_a_cell_is_a_power_of_two():
    layer, _ = integer_layer("", (BATCH, INPUT_SIZE), output_zero_point=0)
    layer["cell state"] = tensor(layer["cell state"].data, scale=0.001)
    with pytest.raises(OpFailedError, match="expected a scale that is a power of two"):
        run_layer(QuantizedLstm(), layer)


def test_quantized_16bit_lstm():
    ways = {"weights": (np.uint8, STEP, 110), "bias": (np.int32, np.float32(STEP) / 128)}
    shapes = lstm_shapes(BATCH) | {"input": (BATCH, INPUT_SIZE)}
    drawn = random_layer(np.random.default_rng(7), shapes)
    layer = {
        role: stored(0.99 * real, *ways.get(role.split()[-1], (np.uint8, 1 / 128, 128)))
        for role, real in drawn.items()
    }
    layer["cell state"] = stored(10 * drawn["cell state"], np.int16, CELL_STEP)
    real = reals(layer)
    for gate in GATES:  # the input meets the first columns of the recurrent weights
        roles = [f"input to {gate} weights", f"recurrent to {gate} weights"]
        joined = np.hstack([real[role] for role in roles[::-1]])
        real.update(zip(roles, np.hsplit(joined, [INPUT_SIZE]), strict=True))
    _, expected_output, expected_cell = unroll(lstm_step, Lstm(), real, real["input"][:, None])

    cell, output = layer["cell state"], layer["output state"]
    results = run_layer(Quantized16BitLstm(), layer, out=[cell.type, output.type])
    assert results[0].shape == (BATCH, UNITS)
    assert_near(results[0], cell, expected_cell, 0.003)
    assert_near(results[1], output, expected_output, 1 / 128)


@pytest.mark.parametrize("length", [0, 1, 5])
def test_a_sequence_is_its_steps_one_after_another(length):
    layer, _ = integer_layer("peephole norm", (BATCH, length, INPUT_SIZE), output_zero_point=4)
    op, x = IntegerSequenceLstm(hidden_zero_point=4), layer["input"]
    types = [layer[role].type for role in ("output state", "output state", "cell state")]
    outputs, *finals = run_layer(op, layer, out=types)
    assert outputs.shape == (BATCH, length, UNITS)
    for time in range(length):
        step = tensor(x.data[:, time : time + 1], scale=STEP, zero_point=x.type.zero_point)
        output, *states = run_layer(op, layer | {"input": step}, out=types)
        layer["output state"].data, layer["cell state"].data = states
        assert np.array_equal(output[:, 0], outputs[:, time])
    assert np.array_equal(finals[1], layer["cell state"].data)
