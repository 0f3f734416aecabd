"""Events, fences and runs that depend on them. A pipe stands for a fence."""

import os
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from nnapi_py.core.codes import DurationCode
from tests.abi.client import FUNCTIONS, READ_WRITE, add_model, ffi, floats

ONES = floats(1, 1)


def polled(fd, milliseconds=0):
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return sum(events for _, events in poller.poll(milliseconds))


def after(c, execution, *events, duration=0):
    return c.Execution_startComputeWithDependencies(execution, list(events), len(events), duration)


def fence_of(c, event):
    c.descriptors.append(fd := c.Event_getSyncFenceFd(event))
    return fd


@pytest.fixture
def good_fence(c):
    """An event, and what signals it."""
    reader, writer = c.pipe()
    event = c.Event_createFromSyncFenceFd(reader)
    c.close_descriptor(reader)
    return event, lambda: os.write(writer, b"x")


@pytest.fixture
def bad_fence(c):
    """An event, and what makes it report an error."""
    reader, writer = c.pipe()
    return c.Event_createFromSyncFenceFd(writer), lambda: c.close_descriptor(reader)


@pytest.mark.parametrize("fd", [-1, 0, 999_999])
def test_a_fence_needs_a_descriptor(c, refused, fd):
    with refused("BAD_DATA", str(fd)):
        c.Event_createFromSyncFenceFd(fd)


def test_many_threads_wait_for_a_fence(c, good_fence):
    event, signal = good_fence
    duplicate = fence_of(c, event)
    with ThreadPoolExecutor(4) as pool:
        waits = [pool.submit(FUNCTIONS["Event_wait"], event) for _ in range(4)]
        time.sleep(0.02)
        early = polled(duplicate) or any(wait.done() for wait in waits)
        signal()
    assert not early
    assert [wait.result() for wait in waits] == [0] * 4
    assert polled(duplicate) == select.POLLIN


def test_an_event_of_start_compute_has_no_fence(c, refused, bound):
    event, fd = c.Execution_startCompute(bound), ffi.new("int *", 5)
    with refused("BAD_DATA", "no fence"):
        c.Event_getSyncFenceFd(event, fd)
    assert fd[0] == -1
    fd[0] = 5
    with refused("UNEXPECTED_NULL"):
        c.Event_getSyncFenceFd(None, fd)
    assert fd[0] == -1


def test_a_run_waits_for_its_fence_and_has_one_of_its_own(c, refused, good_fence, bound, total):
    dependency, signal = good_fence
    event = after(c, bound, dependency)
    fence = fence_of(c, event)
    assert (polled(fence, 20), total.tolist()) == (0, [0, 0])
    with refused("BAD_STATE", "running"):
        c.Execution_compute(bound)
    with refused("BAD_STATE", "running"):
        c.Execution_getOutputOperandRank(bound, 0)
    signal()
    assert polled(fence, 10_000) & (select.POLLIN | select.POLLERR) == select.POLLIN
    assert total.tolist() == [4, 6]
    assert polled(fence_of(c, event)) & (select.POLLIN | select.POLLERR) == select.POLLIN
    c.Event_wait(c.Event_createFromSyncFenceFd(fence))


def test_a_chain_of_runs_fills_the_memories_between_them(c, good_fence, adder, total):
    event, signal = good_fence
    source = ONES
    for last in [False] * 5 + [True]:
        target = total if last else c.opaque((adder, "Output", 0), (adder, "Input", 0))
        event = after(c, c.execution(adder, [source, ONES], [target]), event)
        source = target
    signal()
    c.Event_wait(event)
    assert total.tolist() == [7, 7]


def test_a_fence_that_has_failed_fails_the_start(c, refused, bad_fence, bound, total):
    event, fail = bad_fence
    fail()
    with refused("OP_FAILED", "the fence reports an error"):
        c.Event_wait(event)
    with refused("OP_FAILED", "a dependency failed"):
        after(c, bound, event)
    assert total.tolist() == [0, 0]


def test_a_later_failure_reaches_the_end_of_the_chain(c, refused, bad_fence, adder, total):
    event, fail = bad_fence
    for _ in range(3):
        event = after(c, c.execution(adder, [ONES, ONES], [total]), event)
    fence = fence_of(c, event)
    fail()
    with refused("OP_FAILED", "OP_FAILED: a dependency failed: the fence reports an error"):
        c.Event_wait(event)
    assert polled(fence) & polled(fence_of(c, event)) & select.POLLERR
    assert total.tolist() == [0, 0]


def test_a_fenced_start_checks_its_arguments(c, refused, adder, bound, total):
    with refused("UNEXPECTED_NULL", "dependency 0"):
        after(c, bound, ffi.NULL)
    with refused("BAD_DATA", "exactly one device"):
        after(c, c.execution(adder, [ONES, ONES], [total]), duration=1)
    partial = c.execution(c.compile(add_model(c, [2], [0])), [ONES, ONES], [total])
    with refused("BAD_DATA", "output 0", "whole shape"):
        after(c, partial)
    with refused("MISSED_DEADLINE_PERSISTENT"):
        after(c, bound, duration=1)


def test_fenced_durations_leave_out_the_wait(c, good_fence, bound):
    dependency, signal = good_fence
    c.Execution_setMeasureTiming(bound, True)
    event = after(c, bound, dependency, duration=10**10)
    time.sleep(0.05)
    signal()
    c.Event_wait(event)
    whole = c.Execution_getDuration(bound, DurationCode.DURATION_IN_DRIVER)
    fenced = c.Execution_getDuration(bound, DurationCode.FENCED_DURATION_IN_DRIVER)
    assert 0 < fenced <= whole - 50_000_000


def test_a_running_execution_is_not_freed_and_its_event_waits(c, capfd, good_fence, bound, total):
    dependency, signal = good_fence
    event = after(c, bound, dependency)
    FUNCTIONS["Execution_free"](bound)
    assert "is not freed" in capfd.readouterr().err
    threading.Timer(0.02, signal).start()
    c.Event_free(event)
    assert (total.tolist(), c.output_dims(bound, 0)) == ([4, 6], ([2], "NO_ERROR"))


def test_an_event_cannot_carry_unmappable(c, refused, adder, total):
    execution = c.execution(adder, [ONES], [total])
    memory = c.Memory_createFromFd(8, READ_WRITE, c.pipe()[0], 0)
    c.Execution_setInputFromMemory(execution, 1, None, memory, 0, 8)
    event = c.Execution_startCompute(execution)
    for _ in range(2):
        with refused("OP_FAILED", "input 1", "cannot be mapped"):
            c.Event_wait(event)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_does_not_wait_for_its_parents_run(c, good_fence, bound):
    dependency, signal = good_fence
    event = after(c, bound, dependency)
    if not (child := os.fork()):
        os._exit(FUNCTIONS["Event_wait"](event))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 5  # OP_FAILED
    signal()
    c.Event_wait(event)
