import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nnapi_py.core.codes import DurationCode, OperandCode
from tests.abi.client import (
    F32,
    FUNCTIONS,
    I32,
    INT,
    Q8,
    UINT64_MAX,
    add_model,
    counting_model,
    ffi,
    floats,
)

SHORT = "OUTPUT_INSUFFICIENT_SIZE"
ONES = floats(1, 1)


@pytest.fixture(params=["sync", "async", "burst", "fenced"])
def compute(request, c):
    """Each way to run an execution of a compilation to its end."""
    return {
        "sync": lambda execution, _: c.Execution_compute(execution),
        "async": lambda execution, _: c.Event_wait(c.Execution_startCompute(execution)),
        "burst": lambda execution, of: c.Execution_burstCompute(execution, c.Burst_create(of)),
        "fenced": lambda execution, _: c.Event_wait(
            c.Execution_startComputeWithDependencies(execution, None, 0, 0)
        ),
    }[request.param]


def test_an_execution_runs_once(c, refused, compute, bound, pinned_adder, total):
    compute(bound, pinned_adder)
    assert total.tolist() == [4, 6]
    assert c.output_dims(bound, 0) == ([2], "NO_ERROR")
    with refused("BAD_STATE", "setReusable"):
        compute(bound, pinned_adder)


def test_a_reusable_one_reads_its_buffers_anew(c, compute, adder, total):
    addend = floats(0, 0)
    execution = c.execution(adder, [addend, ONES], [total], reusable=True)
    for turn in range(3):
        addend[:] = turn
        compute(execution, adder)
        assert total.tolist() == [turn + 1] * 2


def test_a_start_that_is_refused_spends_the_execution(c, refused, compute, adder):
    execution = c.execution(adder, [ONES, ONES], [])
    with refused("BAD_DATA", "output 0", "unbound"):
        compute(execution, adder)
    with refused("BAD_STATE"):
        compute(execution, adder)
    with refused("BAD_STATE", "ended in BAD_DATA"):
        c.Execution_getOutputOperandRank(execution, 0)


def test_a_bad_parameter_value_is_found_only_by_the_run(c, refused, compute, total):
    compilation = c.compile(add_model(c, fuse=999))
    execution = c.execution(compilation, [ONES, ONES], [total], reusable=True)
    for _ in range(2):
        with refused("OP_FAILED", "operation 0 (ADD)", "activation", "999"):
            compute(execution, compilation)


def test_nothing_changes_an_execution_once_it_has_started(c, refused, bound):
    c.Execution_setReusable(bound, True)
    c.Execution_compute(bound)
    memory, _ = c.memory(ONES)
    calls = {
        "setInput": [9, c.type(-1), ONES, 1],
        "setOutput": [9, c.type(-1), ONES, 1],
        "setInputFromMemory": [9, None, memory, 0, 1],
        "setOutputFromMemory": [9, None, memory, 0, 1],
        "enableInputAndOutputPadding": [True],
        "setReusable": [False],
        "setLoopTimeout": [1],
        "setTimeout": [1],
        "setMeasureTiming": [True],
        "addExtensionAttribute": [b"a.b", 0, None, 0],
    }
    for name, arguments in calls.items():
        with refused("BAD_STATE", "has been started"):
            c.call(f"Execution_{name}", bound, *arguments)


def test_some_options_need_a_pinned_compilation_whatever_the_state(c, refused, adder, total):
    execution = c.execution(adder, [ONES, ONES], [total])
    c.Execution_compute(execution)
    calls = {"setTimeout": [0], "setMeasureTiming": [False]}
    for name, arguments in (calls | {"addExtensionAttribute": [b"a.b", 0, None, 0]}).items():
        with refused("BAD_DATA", "exactly one device"):
            c.call(f"Execution_{name}", execution, *arguments)


@pytest.mark.parametrize("side", ["Input", "Output"])
@pytest.mark.parametrize(
    ("index", "fields", "length", "cause"),
    [
        (-1, None, 8, "put -1"),
        (2, None, 8, "put 2"),
        (0, (F32, [2], 1.0), 8, "scale 1"),
        (0, (F32, [3]), 12, "the shape [3]; the model has TENSOR_FLOAT32[2]"),
        (0, (F32, [0]), 8, "the shape [?]"),
        (0, (F32, [1, 2]), 8, "the shape [1, 2]"),
        (0, (F32,), 8, "unknown rank"),
        (0, None, 0, "to omit it, pass NULL"),
        (0, None, 4, "given 4 bytes; expected 8"),
        (0, None, 12, "given 12 bytes; expected 8"),
        (0, None, 2**32, "the limit"),
    ],
)
def test_a_bad_binding_binds_nothing(c, refused, adder, side, index, fields, length, cause):
    execution, name = c.Execution_create(adder), f"Execution_set{side}"
    with refused("BAD_DATA", cause):
        c.call(name, execution, index, fields and c.type(*fields), ONES, length)
    c.call(name, execution, 0, c.type(Q8, [2], 0.5), ONES, 8)  # only its dimensions count
    with refused("BAD_STATE", "bound already"):
        c.call(name, execution, 0, None, ONES, 8)
    with refused("BAD_STATE", "bound already"):
        c.call(f"{name}FromMemory", execution, 0, None, c.memory(ONES)[0], 0, 8)


def test_padding_admits_longer_buffers_and_leaves_the_rest_alone(c, refused, adder):
    execution, padded = c.Execution_create(adder), floats(1, 2, 9)
    c.Execution_enableInputAndOutputPadding(execution, True)
    with refused("BAD_DATA", "at least 8"):
        c.Execution_setInput(execution, 0, None, padded, 4)
    c.Execution_setInput(execution, 0, None, padded, 12)
    with refused("BAD_STATE", "bound already"):
        c.Execution_enableInputAndOutputPadding(execution, True)
    c.Execution_setInputFromMemory(execution, 1, None, c.memory(padded)[0], 0, 12)
    c.Execution_setOutput(execution, 0, None, result := floats(0, 0, 7), 12)
    c.Execution_compute(execution)
    assert result.tolist() == [2, 4, 7]


@pytest.mark.parametrize("declared", [[], [0, 0]])
def test_unknown_input_dimensions_come_with_the_binding(c, refused, declared):
    compilation = c.compile(add_model(c, declared))
    for dims in ([1, 2], [3, 1], [1, 2]):
        execution, x = c.Execution_create(compilation), np.full(dims, 2, np.float32)
        with refused("BAD_DATA", "input 0", "gives every dimension"):
            c.Execution_setInput(execution, 0, None, x, x.nbytes)
        for index in (0, 1):
            c.Execution_setInput(execution, index, c.type(F32, dims), x, x.nbytes)
        c.Execution_setOutput(execution, 0, None, result := np.zeros(5, np.float32), 20)
        c.Execution_compute(execution)
        assert c.output_dims(execution, 0) == (dims, "NO_ERROR")
        assert result.tolist() == [4] * x.size + [0] * (5 - x.size)


def test_a_run_stops_at_the_first_output_that_does_not_fit(c, builder, refused):
    x, first, second, third = (builder.operand(F32, [size]) for size in (2, 0, 0, 0))
    for source, result in ((x, first), (first, second), (second, third)):
        builder.operation("NEG", [source], [result])
    compilation = c.compile(builder.finish([x], [third, second, first]))
    outputs = [floats(0, 0), floats(0), floats(0, 0)]
    execution = c.execution(compilation, [ONES], outputs)
    with refused(SHORT, "output 1", "TENSOR_FLOAT32[2], of 8 bytes; its buffer has 4"):
        c.Execution_compute(execution)
    shapes = [c.output_dims(execution, index) for index in range(3)]
    assert shapes == [([0], "NO_ERROR"), ([2], SHORT), ([2], "NO_ERROR")]
    assert outputs[1].tolist() == [0]


def test_each_run_forgets_the_shapes_of_the_last(c, builder, refused):
    dims, y = builder.operand(I32, [1]), builder.operand(F32, [0])
    builder.operation("FILL", [dims, builder.operand(OperandCode.FLOAT32, value=floats(7))], [y])
    size, result = np.array([3], np.int32), floats(0, 0)
    execution = c.execution(c.compile(builder.finish([dims], [y])), [size], [result], reusable=True)
    with refused(SHORT):
        c.Event_wait(c.Execution_startCompute(execution))
    assert c.output_dims(execution, 0) == ([3], SHORT)
    size[0] = 1
    c.Execution_compute(execution)
    assert (c.output_dims(execution, 0), result.tolist()) == (([1], "NO_ERROR"), [7, 0])
    size[0] = 2**31 - 1
    with refused("OP_FAILED", "4294967295 bytes at most"):
        c.Execution_compute(execution)


def test_an_output_must_come_out_as_it_was_bound(c, refused):
    execution = c.execution(c.compile(add_model(c, [2], [0])), [ONES, ONES], [])
    c.Execution_setOutput(execution, 0, c.type(F32, [3]), floats(0, 0, 0), 12)
    with refused("OP_FAILED", "computes to TENSOR_FLOAT32[2]; it was bound as TENSOR_FLOAT32[3]"):
        c.Execution_compute(execution)


def test_an_output_can_be_omitted_and_a_required_input_cannot(c, refused, adder, total):
    execution = c.execution(adder, [ONES, ONES], [])
    c.Execution_setOutput(execution, 0, None, None, 0)
    c.Execution_compute(execution)
    assert c.output_dims(execution, 0) == ([2], "NO_ERROR")
    execution = c.execution(adder, [ONES], [total])
    c.Execution_setInput(execution, 1, None, None, 0)
    with refused("OP_FAILED", "input 1 (b) is omitted"):
        c.Execution_compute(execution)


def test_shapes_are_known_only_after_the_run_and_a_scalar_has_none(c, builder, refused):
    x, y = builder.operand(F32, [2]), builder.operand(INT)
    builder.operation("RANK", [x], [y])
    execution = c.execution(c.compile(builder.finish([x], [y])), [ONES], [np.zeros(1, np.int32)])
    with refused("BAD_STATE", "has not been started"):
        c.Execution_getOutputOperandRank(execution, 0)
    c.Execution_compute(execution)
    assert c.Execution_getOutputOperandRank(execution, 0) == 0
    with refused("BAD_DATA", "rank 0"):
        c.Execution_getOutputOperandDimensions(execution, 0)
    with refused("BAD_DATA", "no output -1"):
        c.Execution_getOutputOperandRank(execution, -1)


def test_durations_are_measured_on_request(c, refused, compute, bound, pinned_adder):
    c.Execution_setMeasureTiming(bound, True)
    duration = ffi.new("uint64_t *")
    with refused("BAD_DATA", "duration code is 4"):
        c.Execution_getDuration(bound, 4, duration)
    with refused("BAD_STATE", "has not been started"):
        c.Execution_getDuration(bound, 0, duration)
    assert duration[0] == UINT64_MAX
    started = time.monotonic_ns()
    compute(bound, pinned_adder)
    elapsed = time.monotonic_ns() - started
    hardware, driver, fenced_hardware, fenced_driver = (
        c.Execution_getDuration(bound, code) for code in DurationCode
    )
    assert 0 < hardware == fenced_hardware <= fenced_driver <= driver <= elapsed


def test_an_untimed_run_has_no_duration(c, refused, bound):
    c.Execution_compute(bound)
    with refused("BAD_STATE", "setMeasureTiming"):
        c.Execution_getDuration(bound, 0)


def test_a_deadline_that_has_passed_fails_the_run(c, refused, compute, bound, pinned_adder):
    c.Execution_setTimeout(bound, 1)
    with refused("MISSED_DEADLINE_PERSISTENT"):
        compute(bound, pinned_adder)


@pytest.mark.parametrize("nanoseconds", [0, UINT64_MAX])
def test_a_timeout_can_be_lifted(c, bound, total, nanoseconds):
    c.Execution_setTimeout(bound, 1)
    c.Execution_setTimeout(bound, nanoseconds)
    c.Execution_setLoopTimeout(bound, nanoseconds)
    c.Execution_compute(bound)
    assert total.tolist() == [4, 6]


@pytest.mark.parametrize(("option", "nanoseconds"), [("LoopTimeout", 0), ("Timeout", 200_000_000)])
def test_an_endless_loop_is_cut_short(c, refused, option, nanoseconds):
    compilation = c.compile(counting_model(c, step=0), pinned=True)
    execution = c.execution(compilation, [floats(0), floats(1)], [floats(0)])
    c.call(f"Execution_set{option}", execution, nanoseconds)
    started = time.monotonic()
    with refused("MISSED_DEADLINE_TRANSIENT"):
        c.Execution_compute(execution)
    assert time.monotonic() - started < 1.9  # the default loop timeout is 2 s


def test_a_burst_serves_its_own_compilation_and_one_call_at_a_time(c, refused, bound):
    compilation = c.compile(counting_model(c, step=1))
    burst, limit = c.Burst_create(compilation), floats(np.inf)
    with refused("BAD_DATA", "different compilations"):
        c.Execution_burstCompute(bound, burst)
    executions = [c.execution(compilation, [floats(0), limit], [floats(0)]) for _ in range(2)]
    for execution in executions:
        c.Execution_setLoopTimeout(execution, 500_000_000)
    with ThreadPoolExecutor(2) as pool:
        codes = pool.map(FUNCTIONS["Execution_burstCompute"], executions, [burst] * 2)
    assert sorted(codes) == [6, 10]  # BAD_STATE and MISSED_DEADLINE_TRANSIENT


def test_of_racing_starts_one_succeeds(bound):
    with ThreadPoolExecutor(8) as pool:
        codes = pool.map(FUNCTIONS["Execution_compute"], [bound] * 8)
    assert sorted(codes) == [0] + [6] * 7


def test_many_threads_share_a_compilation(c):
    compilation = c.compile(add_model(c, [4096]))

    def work(number):
        x, y = np.zeros(4096, np.float32), np.zeros(4096, np.float32)
        execution = c.execution(compilation, [x, x], [y], reusable=True)
        for turn in range(50):
            x[:] = number * turn
            c.Execution_compute(execution)
            assert (y == 2 * number * turn).all()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
