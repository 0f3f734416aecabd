import numpy as np
import pytest

from nnapi_py.compiler.program import supported_operations
from nnapi_py.core.codes import ResultCode
from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.limits import MAX_NESTING
from nnapi_py.core.run_limits import RunLimits
from nnapi_py.core.settings import EXECUTORS
from nnapi_py.ir.spec import Operation
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.comparison import Less
from nnapi_py.ops.control_flow import If, While
from nnapi_py.ops.joining import Concatenation
from nnapi_py.ops.unary import Abs, Neg
from tests.graphs import FakeDevice, compiled, floats, run
from tests.support import Builder, add_model, type_of

FLAG, ONE, ANY = type_of("bool", (1,)), floats(1), floats(None)


def model(types, body, *, loosen=False):
    """With `loosen`, the first input and the first output may have any length."""
    builder = Builder()
    spec = builder.finish(*body(builder, *map(builder.input, types)))
    if loosen:
        spec.operands[spec.inputs[0]].type = ANY
        if spec.operands[spec.outputs[0]].type != FLAG:
            spec.operands[spec.outputs[0]].type = ANY
    return spec


def call(builder, kind, operands, result):
    indexes = [x if isinstance(x, int) else add_model(builder.spec, x) for x in operands]
    output = builder.spec.add_operand(result)
    builder.spec.operations.append(Operation(kind, tuple(indexes), (output,)))
    return [output]


def unary(op, shape=ONE):
    return model([shape], lambda builder, x: [builder.add(op, x)])


def choice(then, otherwise, shape=ONE):
    return model([FLAG, shape], lambda b, flag, x: call(b, If, [flag, then, otherwise, x], shape))


def loop(step, shape=ONE):
    """Applies `step` to x with itself, `turns` times. The counter is carried but not returned."""
    grows = shape is ANY
    test = model([ONE] * 3, lambda b, x, i, n: [b.add(Less(), i, n, out=FLAG)], loosen=grows)
    body = model(
        [ONE] * 3,
        lambda b, x, i, n: [b.add(step, x, x), b.add(Add(), i, b.constant([1.0]))],
        loosen=grows,
    )
    return model(
        [ONE, ONE],
        lambda b, x, turns: call(b, While, [test, body, x, b.constant([0.0]), turns], shape),
    )


@pytest.mark.parametrize("executor", EXECUTORS)
def test_if_runs_one_branch(executor):
    program = compiled(choice(unary(Neg()), unary(Abs())), executor=executor)
    assert [run(program, np.array([flag]), np.float32([3]))[0] for flag in (True, False)] == [-3, 3]


@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize("turns", [0, 1, 5])
def test_while_carries_its_values_and_may_grow_them(executor, turns):
    x, count = np.float32([3]), np.float32([turns])
    assert run(compiled(loop(Add()), executor=executor), x, count)[0] == 3 * 2**turns
    (grown,) = run(compiled(loop(Concatenation(), ANY), executor=executor), x, count)
    assert grown.tolist() == [3] * 2**turns
    assert not np.shares_memory(grown, x)


@pytest.mark.parametrize("timeout_ns", [0, 5_000_000])
def test_an_endless_loop_meets_its_timeout(timeout_ns):
    plan, limits = compiled(loop(Add())).plan, RunLimits(loop_timeout_ns=timeout_ns)
    assert plan.run([np.float32([1]), np.float32([0])], limits=limits) == [1]
    with pytest.raises(Error, match=r"\(WHILE\): the loop exceeded") as caught:
        plan.run([np.float32([1]), np.float32([np.inf])], limits=limits)
    assert caught.value.code is ResultCode.MISSED_DEADLINE_TRANSIENT


def test_shapes_are_checked_on_the_way_in_and_out():
    program = compiled(choice(unary(Neg()), unary(Neg()), ANY))
    with pytest.raises(Error, match=r"input 0 of the then model is declared as \[1\] but is given"):
        run(program, np.array([True]), np.ones(2, np.float32))
    spec = loop(Concatenation(), ANY)
    spec.operands[spec.outputs[0]].type = ONE
    with pytest.raises(Error, match=r"output 0 is declared as \[1\] but computes to \[2\]"):
        run(compiled(spec), np.float32([1]), np.float32([1]))


def test_a_device_has_to_run_the_referenced_models_too():
    spec = choice(unary(Neg()), unary(Abs()))
    partly, wholly = FakeDevice("a", {"IF", "NEG"}), FakeDevice("b")
    assert [supported_operations(spec, [device]) for device in (partly, wholly)] == [
        [False],
        [True],
    ]
    with pytest.raises(BadDataError, match=r"a referenced model: no device runs .*ABS"):
        compiled(spec, partly)
    compiled(spec, wholly)
    assert wholly.compiled == [["NEG"], ["ABS"]]


def test_the_deepest_nesting_compiles_each_model_once():
    spec = model([FLAG, ONE], lambda builder, flag, x: [builder.add(Neg(), x)])
    for _ in range(MAX_NESTING):
        spec = model([FLAG, ONE], lambda b, f, x, s=spec: call(b, If, [f, s, s, f, x], ONE))
    device = FakeDevice("a")
    assert supported_operations(spec, [device]) == [True]
    assert run(compiled(spec, device), np.array([True]), np.float32([2])) == [-2]
    assert device.compiled == [["NEG"]]
