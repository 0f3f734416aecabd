"""Ctrl-C and timeouts stop a long computation under every executor, and leave the model usable."""

import ctypes
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.settings import EXECUTORS
from nnapi_py.devices.jit import JitDevice
from nnapi_py.ops.arithmetic import Add
from tests.execution.test_control_flow import loop
from tests.execution.test_executors import X, two_branches
from tests.graphs import FakeDevice, assert_as_interpreted, compiled

ONE, FOR_EVER = np.float32([1]), np.float32([np.inf])


class Spinning(FakeDevice):
    """While `is_endless`, its partitions with these operations only check the limits."""

    def __init__(self, *endless_operations):
        super().__init__("spinning")
        self.endless_operations, self.is_endless, self.inside = endless_operations, True, []

    def compile(self, graph, settings):
        compute = super().compile(graph, settings)
        spins = any(node.kind.name in self.endless_operations for node in graph.nodes)

        def run(inputs, outputs, limits):
            give_up = time.monotonic() + 20
            self.inside.append(graph)
            try:
                while spins and self.is_endless:
                    limits.check()
                    assert time.monotonic() < give_up
                    time.sleep(0.001)
            finally:
                self.inside.remove(graph)
            compute(inputs, outputs)

        run.run = run
        return run


@contextmanager
def ctrl_c_after(seconds):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    started = time.monotonic()
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - started < 10


@pytest.mark.parametrize("executor", ["linear", "dataflow", "parallel"])
def test_ctrl_c_and_a_deadline_stop_every_branch(executor):
    device = Spinning("TANH", "LOGISTIC")
    program = compiled(two_branches(), device, executor=executor)
    with ctrl_c_after(0.1):
        program.plan.run([X])
    assert not device.inside
    with pytest.raises(nn.Error) as caught:
        program.plan.run([X], limits=RunLimits(deadline_ns=time.monotonic_ns() + 50_000_000))
    assert caught.value.code is ResultCode.MISSED_DEADLINE_TRANSIENT
    device.is_endless = False
    assert_as_interpreted(program)


@pytest.mark.parametrize("executor", ["linear", "dataflow", "parallel"])
def test_the_loop_timeout_stops_a_body_in_the_middle(executor):
    device = Spinning("ADD")
    plan = compiled(loop(Add()), device, executor=executor).plan
    with pytest.raises(nn.Error, match="the loop exceeded its timeout"):
        plan.run([ONE, ONE], limits=RunLimits(loop_timeout_ns=50_000_000))
    device.is_endless = False
    assert plan.run([ONE, ONE]) == [2]


@pytest.mark.parametrize("executor", EXECUTORS)
def test_ctrl_c_stops_an_endless_loop(executor):
    plan = compiled(loop(Add()), executor=executor).plan
    with ctrl_c_after(0.1):
        plan.run([ONE, FOR_EVER])
    assert plan.run([ONE, ONE]) == [2]


def test_a_loop_of_the_python_api_has_no_timeout(monkeypatch):
    hours = iter(range(0, 10**18, 3600 * 10**9))
    monkeypatch.setattr("nnapi_py.core.run_limits.monotonic_ns", lambda: next(hours))
    condition, body, model = nn.Model(), nn.Model(), nn.Model()
    condition.output(condition.less(condition.input([1]), 100.0))
    body.output(body.mul(body.input([1]), 2.0))
    model.output(*model.while_(condition, body, model.input([1])))
    assert model.compile().run([3]) == [192]


class Interrupted:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


class InterruptedArgument:
    @property
    def _as_parameter_(self):
        signal.raise_signal(signal.SIGINT)


def in_a_c_call():
    ctypes.CDLL(None).abs(InterruptedArgument())


@pytest.mark.parametrize("interrupt", [Interrupted, in_a_c_call])
def test_ctrl_c_is_not_lost_while_a_device_compiles(interrupt):
    device = FakeDevice("a")
    device.compile = lambda graph, settings: interrupt() and None
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            compiled(two_branches(), device)
    finally:
        signal.signal(signal.SIGINT, previous)


def endless_jit_model():
    condition, body, model = nn.Model(), nn.Model(), nn.Model()
    condition.output(condition.less(*(condition.input([1]) for _ in range(2))))
    body.output(body.add(body.input([1]), 1.0))
    body.input([1])
    model.output(*model.while_(condition, body, model.input([1]), model.input([1])))
    return model


@pytest.mark.parametrize("executor", ["linear", "dataflow", "parallel"])
def test_every_limit_stops_machine_code(executor):
    plan = compiled(endless_jit_model()._finished(), JitDevice(), executor=executor).plan
    assert plan.steps[0].device == "nnapi-jit"
    with ctrl_c_after(0.1):
        plan.run([ONE, FOR_EVER])
    for limits in (RunLimits(time.monotonic_ns() + 50_000_000), RunLimits(None, 50_000_000)):
        with pytest.raises(nn.Error, match="timeout") as caught:
            plan.run([ONE, FOR_EVER], limits=limits)
        assert caught.value.code is ResultCode.MISSED_DEADLINE_TRANSIENT
    assert plan.run([ONE, np.float32([50_000])]) == [50_000]


def test_ctrl_c_stops_a_model_that_has_run_often():
    model = endless_jit_model().compile()
    for _ in range(20):
        assert model.run(ONE, ONE + 2) == [3]
    with ctrl_c_after(0.1):
        model.run(ONE, FOR_EVER)
    assert model.run(ONE, ONE + 2) == [3]
