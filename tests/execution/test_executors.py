import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import Error
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.settings import EXECUTORS
from nnapi_py.ops.activation import Logistic, Tanh
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.unary import Neg
from tests.graphs import (
    FakeDevice,
    add_convolution,
    assert_as_interpreted,
    compiled,
    floats,
    random_inputs,
    random_model,
    run,
)
from tests.support import Builder

X = np.ones(4, np.float32)


def two_branches():
    builder = Builder()
    x = builder.add(Neg(), builder.input(floats(4)))
    ends = [builder.add(Neg(), builder.add(op, x)) for op in (Tanh(), Logistic())]
    return builder.finish(builder.add(Add(), *ends))


class Hooked(FakeDevice):
    """Calls a hook before a partition that starts with the operation that it is named after."""

    def __init__(self, **hooks):
        super().__init__("hooked")
        self.hooks = hooks

    def compile(self, graph, settings):
        compute = super().compile(graph, settings)
        hook = self.hooks.get(graph.nodes[0].kind.name, lambda: None)
        return lambda inputs, outputs: (hook(), compute(inputs, outputs))


def test_the_parallel_executor_runs_both_branches_at_once():
    meeting = threading.Barrier(2, timeout=20)
    device = Hooked(TANH=meeting.wait, LOGISTIC=meeting.wait)
    assert_as_interpreted(compiled(two_branches(), device, executor="parallel"))
    assert device.compiled == [["NEG"], ["TANH", "NEG"], ["LOGISTIC", "NEG"], ["ADD"]]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_in_one_branch_ends_the_run_once_the_other_has_stopped(error):
    started, events = threading.Event(), []

    def fail_once():
        if not events:
            started.wait(20)
            raise error("broken")

    def dawdle():
        started.set()
        time.sleep(0.05)
        events.append("other branch")

    device = Hooked(TANH=fail_once, LOGISTIC=dawdle, ADD=lambda: events.append("join"))
    program = compiled(two_branches(), device, executor="parallel")
    with pytest.raises(Error if error is ValueError else error, match="broken"):
        run(program, X)
    assert events == ["other branch"]
    assert_as_interpreted(program)


def test_of_two_errors_the_earlier_operations_is_reported():
    def fail(after):
        time.sleep(after)
        raise ValueError

    device = Hooked(TANH=lambda: fail(0.05), LOGISTIC=lambda: fail(0))
    with pytest.raises(Error, match="TANH"):
        run(compiled(two_branches(), device, executor="parallel"), X)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_many_threads_may_run_one_plan(executor):
    spec = random_model(np.random.default_rng(5))
    plan = compiled(spec, executor=executor).plan
    cases = [random_inputs(spec, seed) for seed in range(40)]
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(plan.run, cases)), list(map(plan.run, cases)))


@pytest.mark.parametrize("executor", ["linear", "dataflow", "parallel"])
def test_a_deadline_is_looked_at_between_steps(executor):
    device = Hooked(TANH=lambda: time.sleep(0.03))
    device.fuses = False
    plan = compiled(two_branches(), device, executor=executor).plan
    with pytest.raises(Error) as caught:
        plan.run([X], limits=RunLimits(deadline_ns=time.monotonic_ns() + 20_000_000))
    assert caught.value.code is ResultCode.MISSED_DEADLINE_TRANSIENT


def test_blas_is_held_to_the_thread_count_for_the_run_alone():
    def blas_threads():
        pools = threadpoolctl.threadpool_info()
        return {
            pool["filepath"]: pool["num_threads"] for pool in pools if "numpy" in pool["filepath"]
        }

    builder, during = Builder(), []
    spec = builder.finish(add_convolution(builder, builder.input(floats(1, 16, 16, 16))))
    device = Hooked(CONV_2D=lambda: during.extend(blas_threads().values()))
    device.fuses = False
    before = blas_threads()
    run(compiled(spec, device, threads=1), *random_inputs(spec))
    assert during == [1] * len(before)
    assert blas_threads() == before
