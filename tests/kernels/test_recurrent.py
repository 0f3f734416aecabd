"""RNN, SVDF and the floating-point LSTMs, against plain loops."""

from functools import partial

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.ops.lstm import BidirectionalSequenceLstm, Lstm, UnidirectionalSequenceLstm
from nnapi_py.ops.recurrent import (
    BidirectionalSequenceRnn,
    CellActivation,
    Rnn,
    Svdf,
    UnidirectionalSequenceRnn,
)
from tests.kernels.plain_cells import (
    INPUT_SIZE,
    UNITS,
    lstm_shapes,
    lstm_step,
    random_layer,
    rnn_shapes,
    rnn_step,
    run_layer,
    unroll,
)
from tests.support import run_op, type_of

BATCH, TIME = 2, 4
EVERYTHING = "peephole norm projection"
FLOAT = type_of(np.float32)


@pytest.fixture
def draw():
    return partial(random_layer, np.random.default_rng(1))


def assert_all_close(results, expected, tolerance=2e-5):
    for result, wanted in zip(results, expected, strict=True):
        assert result.shape == wanted.shape
        np.testing.assert_allclose(result, wanted, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("activation", CellActivation)
def test_rnn(draw, activation):
    op, layer = Rnn(activation=activation), draw(rnn_shapes(BATCH) | {"input": (BATCH, INPUT_SIZE)})
    layer["input"] *= 8
    _, state = unroll(rnn_step, op, layer, layer["input"][:, None])
    assert_all_close(run_layer(op, layer), [state, state])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float16, 1e-3)])
@pytest.mark.parametrize(
    "features", ["", "coupled", "peephole", "norm", "projection", f"coupled {EVERYTHING}"]
)
def test_lstm(draw, features, dtype, tolerance):
    op = Lstm(cell_clip=0.5, projection_clip=0.625)
    layer = draw(lstm_shapes(BATCH, features) | {"input": (BATCH, INPUT_SIZE)}, dtype)
    _, output, cell = unroll(lstm_step, op, layer, layer["input"][:, None])
    scratch, *results = run_layer(op, layer)
    assert scratch.shape == (BATCH, UNITS * (3 if "coupled" in features else 4))
    assert_all_close(results, [output, cell, output], tolerance)


def test_lstm_takes_flat_states(draw):
    layer = draw(lstm_shapes(BATCH) | {"input": (BATCH, INPUT_SIZE)})
    flat = layer | {role: layer[role].ravel() for role in ("output state", "cell state")}
    assert_all_close(run_layer(Lstm(), flat), run_layer(Lstm(), layer), 0)


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize(
    ("kind", "shapes", "step"),
    [
        (UnidirectionalSequenceRnn, rnn_shapes, rnn_step),
        (UnidirectionalSequenceLstm, lstm_shapes, lstm_step),
    ],
)
def test_sequence(draw, kind, shapes, step, time_major):
    op = kind(time_major=time_major, activation=CellActivation.SIGMOID)
    layer = draw(shapes(BATCH, EVERYTHING) | {"input": (BATCH, TIME, INPUT_SIZE)})
    output, *states = unroll(step, op, layer, layer["input"])
    if time_major:
        layer["input"], output = layer["input"].swapaxes(0, 1), output.swapaxes(0, 1)
    assert_all_close(run_layer(op, layer), [output])
    with_states = run_layer(op, layer, out=[FLOAT] * (1 + len(states)))
    assert_all_close(with_states, [output, *states])


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("linking", ["none", "auxiliary", "parallel"])
@pytest.mark.parametrize(
    ("kind", "shapes", "step"),
    [
        (BidirectionalSequenceRnn, rnn_shapes, rnn_step),
        (BidirectionalSequenceLstm, lstm_shapes, lstm_step),
    ],
)
def test_bidirectional(draw, kind, shapes, step, linking, merge):
    op = kind(merge_outputs=merge)
    layers = {
        "forward": draw(shapes(BATCH, f"{linking} {EVERYTHING}")),
        "backward": draw(shapes(BATCH, f"{linking} coupled")),
    }
    given = draw(dict.fromkeys(["input", "auxiliary input"], (BATCH, TIME, INPUT_SIZE)))
    x, other = given.values()
    auxiliary = other if linking == "auxiliary" else None
    forward, *forward_states = unroll(step, op, layers["forward"], x, auxiliary)
    backward, *backward_states = unroll(
        step, op, layers["backward"], other if linking == "parallel" else x, auxiliary, True
    )
    outputs = [np.concatenate([forward, backward], -1)] if merge else [forward, backward]
    expected = [*outputs, *forward_states, *backward_states]

    given |= {f"{way} {role}": values for way in layers for role, values in layers[way].items()}
    if linking == "none":
        del given["auxiliary input"]
    assert_all_close(run_layer(op, given, out=[FLOAT] * len(expected)), expected)


def test_svdf_filters_the_recent_past(draw):
    units, rank, memory = 2, 3, 3
    shapes = {"features": (6, INPUT_SIZE), "times": (6, memory), "bias": (units,)}
    features, times, bias, xs = draw(shapes | {"x": (5, BATCH, INPUT_SIZE)}).values()
    state = np.zeros((BATCH, units * rank * memory), np.float32)
    for now, x in enumerate(xs):
        op = Svdf(rank=rank, activation=CellActivation.RELU)
        state, output = run_op(op, x, features, times, bias, state)
        expected = np.tile(bias, (BATCH, 1))
        for index, age in np.ndindex(units * rank, min(memory, now + 1)):
            expected[:, index // rank] += times[index, -1 - age] * xs[now - age] @ features[index]
        np.testing.assert_allclose(output, np.maximum(expected, 0), atol=1e-5)


def test_a_layer_needs_a_unit(draw):
    shapes = {"weights": (0, 3), "recurrent weights": (0, 0), "bias": (0,), "hidden state": (1, 0)}
    with pytest.raises(OpFailedError, match="the units dimension is 0; expected 1 or more"):
        run_layer(Rnn(), draw(shapes | {"input": (1, 3)}))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"input gate bias": None}, "input gate bias tensor is omitted; expected it with the"),
        ({"cell to output weights": None}, "cell to output weights tensor is omitted"),
        ({"cell layer norm weights": None}, "cell layer norm weights tensor is omitted"),
        ({"projection weights": None}, "expected it with the projection bias"),
        ({"forget gate bias": np.zeros(7, np.float32)}, r"expected \[units\], which is \[8\]"),
        ({"cell state": np.zeros((3, UNITS), np.float32)}, r"\[batch, units\], which is \[2, 8\]"),
    ],
)
def test_an_lstm_names_the_tensor_that_does_not_fit(draw, change, complaint):
    layer = draw(lstm_shapes(BATCH, EVERYTHING) | {"input": (BATCH, INPUT_SIZE)})
    with pytest.raises(OpFailedError, match=complaint):
        run_layer(Lstm(), layer | change)
