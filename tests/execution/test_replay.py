"""The second run of a plan plays tapes. The interpreter, which has none, is the peer."""

import tracemalloc

import numpy as np
import pytest

from nnapi_py.core.errors import OpFailedError
from nnapi_py.kernels import base
from nnapi_py.ops.activation import HardSwish, Logistic, Tanh
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.matmul import FullyConnected
from nnapi_py.ops.pooling import MaxPool2D
from nnapi_py.ops.softmax import Softmax
from nnapi_py.ops.unary import Neg
from nnapi_py.ops.window import Size
from tests.graphs import add_convolution, compiled, floats, random_inputs, random_model, run
from tests.support import Builder, tensor, type_of


def assert_follows_its_inputs(spec, cases=None, **settings):
    program, peer = compiled(spec, **settings), compiled(spec, executor="interpreter")
    cases = cases or [random_inputs(spec, seed) for seed in range(3)]
    results = [run(program, *inputs) for inputs in cases]
    for inputs, outputs in zip(cases, results, strict=True):
        for result, truth in zip(outputs, run(peer, *inputs), strict=True):
            np.testing.assert_allclose(result, truth, rtol=1e-5, atol=1e-5)


@pytest.fixture
def calls_of_add(monkeypatch):
    calls, add = [], base._KERNELS[Add]
    monkeypatch.setitem(base._KERNELS, Add, lambda *a, out: calls.append(1) or add(*a, out=out))
    return calls


def doubling(size):
    builder = Builder()
    x = builder.add(Neg(), builder.input(floats(size)))
    return builder.finish(builder.add(Add(), x, x))


@pytest.mark.parametrize("executor", ["linear", "dataflow", "parallel"])
@pytest.mark.parametrize("seed", range(12))
def test_later_runs_follow_their_inputs(seed, executor):
    assert_follows_its_inputs(random_model(np.random.default_rng(seed)), executor=executor)


@pytest.mark.parametrize(("size", "calls"), [(4, 1), (1 << 16, 3), (1 << 19, 3)])
def test_a_kernel_runs_once_unless_its_ends_are_too_large_to_copy(calls_of_add, size, calls):
    program = compiled(doubling(size))
    for value in range(3):
        (result,) = run(program, np.full(size, value, np.float32))
        assert (result == -2 * value).all()
    assert len(calls_of_add) == calls


def test_a_profile_times_the_tapes(calls_of_add):
    plan = compiled(doubling(4)).plan
    for _ in range(2):
        timings = plan.profile([np.ones(4, np.float32)])
        assert [timing.operations for timing in timings] == [(0,), (1,)]
    assert len(calls_of_add) == 1


def test_the_callers_arrays_are_not_kept():
    plan = compiled(doubling(4)).plan
    x, first = np.ones(4, np.float32), np.empty(4, np.float32)
    plan.run([x], [first])
    plan.run([3 * x], [np.empty(4, np.float32)])
    assert (x.tolist(), first.tolist()) == ([1] * 4, [-2] * 4)


@pytest.mark.parametrize("op", [HardSwish(), Logistic(), Softmax()], ids=repr)
def test_an_activation_may_write_over_its_input(op):
    builder = Builder()
    plan = compiled(builder.finish(builder.add(op, builder.input(floats(1, 9))))).plan
    x = np.linspace([-4], 4, 9, axis=1, dtype=np.float32)
    (expected,) = plan.run([x])
    plan.run([x], [x])
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_weights_that_are_inputs_are_prepared_in_each_run(dtype):
    builder = Builder()
    operands = [builder.input(type_of(dtype, shape)) for shape in ((2, 3), (4, 3), (4,))]
    assert_follows_its_inputs(
        builder.finish(builder.add(Tanh(), builder.add(FullyConnected(), *operands)))
    )


def test_the_precision_of_a_long_sum_is_chosen_in_each_run():
    # In float32 the partial sums of the wide input lose their last bits before they cancel.
    depth, builder = 1 << 19, Builder()
    weights = tensor(np.repeat([[255, 1]], depth // 2, 1), "uint8", 1, 128)
    x = builder.input(type_of("uint8", (1, depth), 1))
    operands = x, builder.constant(weights), builder.constant(tensor([0], "int32", 1))
    y = builder.add(FullyConnected(), *operands, out=type_of("uint8", None, 1, 128))
    half = np.random.default_rng(0).integers(200, 256, depth // 2, np.uint8)
    wide = np.concatenate([half, np.sort(half)])[np.newaxis]
    program = compiled(builder.finish(builder.add(Add(), y, y)))
    assert [run(program, x)[0].item() for x in (np.zeros_like(wide), wide)] == [128, 128]


def test_layers_may_outgrow_the_scratch_that_they_share():
    builder = Builder()
    x = builder.input(floats(1, 9, 9, 1))
    for depth in 2, 8, 32, 2:
        x = builder.add(HardSwish(), add_convolution(builder, x, depth))
    assert_follows_its_inputs(builder.finish(x))


def test_a_tape_neither_warns_nor_heeds_the_callers_error_state():
    program = compiled(doubling(4))
    with np.errstate(all="raise"):
        for _ in range(2):
            assert np.isneginf(run(program, np.full(4, 3e38, np.float32))[0]).all()
        assert np.geterr()["over"] == "raise"


def test_a_failure_on_a_tape_names_its_operation(monkeypatch):
    def fussy(x, out):
        out[...] = 1 // int(x[0])

    monkeypatch.setitem(
        base._KERNELS, Neg, lambda op, x, out: out.tape.do(fussy, x.data, out=out.data)
    )
    program = compiled(doubling(1))
    assert run(program, np.float32([1]))[0] == 2
    with pytest.raises(OpFailedError, match=r"NEG.*ZeroDivisionError"):
        run(program, np.float32([0]))
    assert run(program, np.float32([-1]))[0] == -2


def test_large_scratch_is_given_back():
    builder, size = Builder(), 1 << 21
    x = builder.add(Neg(), builder.input(floats(1, 1, 1, size)))
    x = builder.add(MaxPool2D(size=Size(1, 1)), x)
    plan = compiled(builder.finish(builder.add(Neg(), x))).plan
    tracemalloc.start()
    for value in 3, 4:
        assert (plan.run([np.full((1, 1, 1, size), -value, np.float32)])[0] == -value).all()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept - plan.arena_bytes < size
