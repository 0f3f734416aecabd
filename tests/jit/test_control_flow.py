"""IF and WHILE inside the native program, and stopping a run."""

import time

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.devices.jit import JitDevice
from nnapi_py.devices.jit.scheduling import shares
from tests.execution.test_stopping import ctrl_c_after
from tests.graphs import REFERENCE, compiled
from tests.jit.support import build, listing, on_jit

START = np.int32([0])


def loop(step, turns, *arrays):
    """`step(m, i, *values)` gives the values anew, for i from 0 to `turns`."""
    condition = build(lambda m, i, *_: m.less(i, turns), START, *arrays)
    body = build(lambda m, i, *values: [m.add(i, 1), *step(m, i, *values)], START, *arrays)
    return lambda m, *values: m.while_(condition, body, m.constant(START), *values)[1:]


@pytest.mark.parametrize(("turns", "expected"), [(0, 0), (1, 1), (10, 55)])
def test_values_that_take_each_others_places(turns, expected):
    a, b = np.int32([0]), np.int32([1])
    fibonacci = loop(lambda m, i, a, b: [m.reshape(b, [1]), m.add(a, b)], turns, a, b)
    assert on_jit(fibonacci, a, b).item() == expected


def test_a_value_that_becomes_a_view_of_itself():
    x = np.arange(256, dtype=np.float32).reshape(16, 16)
    turned = loop(lambda m, i, x: [m.transpose(m.reverse(x, [0]))], 3, x)
    np.testing.assert_array_equal(on_jit(turned, x), np.rot90(x, -3))


def write_row(m, i, rows):
    starts = m.concatenation([i, m.constant(START)])
    previous = m.gather(rows, m.maximum(m.sub(i, 1), 0))
    return [m.dynamic_update_slice(rows, m.add(previous, 1.0), starts)]


def test_a_tensor_list_is_updated_in_place():
    rows = np.zeros((50, 9), np.float32)
    counting = loop(write_row, 50, rows)
    np.testing.assert_array_equal(on_jit(counting, rows), rows + np.arange(1, 51)[:, np.newaxis])
    # Only the input is copied, before the loop.
    text = listing(build(counting, rows))
    assert int(text.split()[2]) < rows.nbytes
    (copy,) = (part.split()[0] for part in text.split("\n\n")[1:] if "f32[1, 50, 9]" in part)
    assert f"{copy} x" not in text[text.index("label") :]


def test_an_update_leaves_what_is_read_later():
    def updated_twice(m, x, starts):
        doubled = m.add(x, x)
        first, second = (m.dynamic_update_slice(doubled, np.float32([n]), starts) for n in (7, 9))
        return m.concatenation([first, second, doubled])

    result = on_jit(updated_twice, np.float32([1, 2]), np.int32([5]))
    assert result.tolist() == [2, 7, 2, 9, 2, 4]


def test_a_branch_within_a_loop():
    x = np.int32([27])
    halved = build(lambda m, x: m.div(x, 2), x)
    tripled = build(lambda m, x: m.add(m.mul(x, 3), 1), x)

    def step(m, i, x):
        return m.if_(m.equal(m.floor_mod(x, 2), 0), halved, tripled, x)

    assert [on_jit(loop(step, turns, x), x).item() for turns in (1, 2, 77, 111)] == [
        82,
        41,
        9232,
        1,
    ]


def failure(device, model, inputs, **limits):
    with pytest.raises(nn.Error) as raised:
        compiled(model._finished(), device).plan.run(inputs, limits=RunLimits(**limits))
    return raised.value.code, str(raised.value)


def test_an_index_out_of_range_in_a_loop_fails_as_on_the_reference():
    x = np.float32([1])
    model = build(loop(lambda m, i, x: [m.add(x, m.gather(np.float32([1, 2]), i))], 5, x), x)
    assert failure(JitDevice(), model, [x]) == failure(REFERENCE, model, [x])


def endless():
    x = np.float32([1])
    condition = build(lambda m, x: m.greater(x, 0.0), x)
    return build(lambda m, x: m.while_(condition, build(lambda m, x: m.abs(x), x), m.neg(x)), x)


def test_an_endless_loop_times_out_as_on_the_reference():
    outcomes = [
        failure(device, endless(), [np.float32([-1])], loop_timeout_ns=20_000_000)
        for device in (JitDevice(), REFERENCE)
    ]
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][0] is ResultCode.MISSED_DEADLINE_TRANSIENT


def test_a_deadline_and_ctrl_c_stop_machine_code_and_the_model_still_works():
    deadline = time.monotonic_ns() + 20_000_000
    code, _ = failure(JitDevice(), endless(), [np.float32([-1])], deadline_ns=deadline)
    assert code is ResultCode.MISSED_DEADLINE_TRANSIENT
    run = endless().compile("nnapi-jit").run
    with ctrl_c_after(0.05):
        run([-1])
    assert run([2])[0].item() == -2


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_layer_is_cut_into_steps_between_which_it_can_stop(monkeypatch, threads):
    monkeypatch.setattr(shares, "MAX_STEP_CYCLES", 10_000)
    x, weights = np.ones((96, 128), np.float32), np.ones((128, 128), np.float32)
    model = build(lambda m, x: m.fully_connected(x, weights), x)
    assert listing(model, threads).count("operations [0]") >= 4
    assert (model.compile("nnapi-jit", threads).run(x)[0] == 128).all()
