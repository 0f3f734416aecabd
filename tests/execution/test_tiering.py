"""A small model starts on the reference, and moves to a tiered device after a count of work."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nnapi_py.compiler.program import Program
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.settings import EXECUTORS, Settings
from nnapi_py.execution import tiering
from nnapi_py.execution.tiering import COLD_RUNS
from tests.graphs import REFERENCE, FakeDevice, compiled, floats, run
from tests.nested import NestingDevice
from tests.passes.test_loops import counted_loop, model

NEGATION = model([floats(None)], lambda b, x: [b.neg(x)])


@pytest.fixture
def device(monkeypatch):
    device = NestingDevice()
    device.is_tiered = True
    monkeypatch.setattr("nnapi_py.compiler.device_set.available_devices", lambda _: [device])
    return device


def negate(program, length):
    assert (run(program, np.ones(length, np.float32))[0] == -1).all()


def test_each_shape_moves_after_its_own_runs(device):
    program = Program(NEGATION, None, Settings())
    for _ in range(COLD_RUNS):
        negate(program, 2)
        negate(program, 3)
    assert not device.graphs
    for _ in range(3):
        negate(program, 3)
    assert [graph.inputs[0].type for graph in device.graphs] == [floats(3)]


def test_a_large_model_and_a_named_device_start_at_once(device):
    negate(Program(NEGATION, None, Settings()), 200_000)
    negate(Program(NEGATION, [device, REFERENCE], Settings()), 2)
    negate(Program(NEGATION, None, Settings(devices="nesting")), 2)
    assert len(device.graphs) == 3


def test_threads_that_cross_the_count_together_compile_once(device):
    plan = Program(NEGATION, None, Settings()).plan_for([floats(1)])
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda x: plan.run([np.float32([x])])[0].item(), range(100))
    assert list(results) == [-x for x in range(100)]
    assert len(device.graphs) == 1


@pytest.mark.parametrize("executor", sorted(set(EXECUTORS) - {"interpreter"}))
def test_a_long_loop_moves_within_its_first_run(device, monkeypatch, executor):
    monkeypatch.setattr(tiering, "COLD_WORK", tiering.COLD_WORK // 100)
    for turns, compilations in ((5, 0), (100, 1)):
        spec = counted_loop(lambda b, i, x: b.add(x, 1.0), [(1,)], end=turns)
        assert run(Program(spec, None, Settings(executor=executor)), np.float32([0])) == [turns]
        assert len(device.graphs) == compilations


def test_a_run_that_has_overwritten_its_input_does_not_start_again(device, monkeypatch):
    monkeypatch.setattr(tiering, "COLD_WORK", 0)
    spec = counted_loop(lambda b, i, x: b.add(x, 1.0), [(1,)])
    x = np.float32([0])
    assert Program(spec, None, Settings()).plan.run([x], [x]) == [4]
    assert not device.graphs


def test_an_interrupted_move_is_tried_again(device):
    plan, compile_graph = Program(NEGATION, None, Settings()).plan_for([floats(1)]), device.compile

    def interrupt(graph, settings):
        device.compile = compile_graph
        raise KeyboardInterrupt

    device.compile = interrupt
    with pytest.raises(KeyboardInterrupt):
        plan.steady()
    assert [step.device for step in plan.steady().steps] == ["nesting"]


def test_compiling_does_not_count_against_the_loop_timeout(monkeypatch):
    now = [time.monotonic_ns()]
    monkeypatch.setattr("nnapi_py.core.run_limits.monotonic_ns", lambda: now[0])

    class Slow(FakeDevice):
        def compile(self, graph, settings):
            now[0] += 10**10
            return super().compile(graph, settings)

    spec = counted_loop(
        lambda b, i, x: b.concatenation(x, x, axis=0), [(1,)], declared=floats(None)
    )
    plan = compiled(spec, Slow("slow")).plan
    assert plan.run([np.float32([1])], limits=RunLimits(loop_timeout_ns=10**9))[0].size == 16
