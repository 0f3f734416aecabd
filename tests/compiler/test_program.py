"""What is known only at the run, and what a compiled program holds on to."""

import gc
import weakref
from itertools import product

import numpy as np
import pytest

import nnapi_py as nn
from nnapi_py.core.codes import FuseCode, ResultCode
from nnapi_py.core.errors import Error
from nnapi_py.core.settings import EXECUTORS
from nnapi_py.execution.plan_cache import BUDGET_BYTES
from nnapi_py.ops.activation import Relu, Tanh
from nnapi_py.ops.arithmetic import Add
from nnapi_py.ops.padding import PadV2
from nnapi_py.ops.reshaping import Reshape
from nnapi_py.ops.unary import Neg
from tests.graphs import FakeDevice, compiled, convolution_chain, floats, random_inputs, run
from tests.support import Builder

X = np.float32([-1, 2, -3, 4])


def with_parameter_as_input(op, *, result):
    """NEG(op(x, ...)), whose last parameter is the model's second input."""
    builder = Builder()
    x = builder.input(floats(4))
    middle = builder.add(op, *[x] * (1 + isinstance(op, Add)))
    spec = builder.finish(builder.add(Neg(), middle))
    parameter = spec.operations[0].inputs[-1]
    spec.operands[parameter].value = None
    spec.inputs += (parameter,)
    spec.operands[middle].type = spec.operands[spec.outputs[0]].type = result
    return spec


def any_length():
    builder = Builder()
    x = builder.input(floats(1))
    spec = builder.finish(builder.add(Neg(), builder.add(Relu(), x)))
    for operand in spec.operands:
        operand.type = floats(None)
    return spec


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_parameter_and_the_shapes_after_it_may_come_with_the_run(executor):
    spec = with_parameter_as_input(Reshape(shape=(1, 4)), result=floats(None, None))
    program = compiled(spec, executor=executor)
    for shape in ((2, 2), (4, 1)):
        np.testing.assert_array_equal(run(program, X, np.int32(shape))[0], -X.reshape(shape))


def test_a_deferred_node_tells_more_cases_apart_than_it_keeps():
    spec = with_parameter_as_input(Reshape(shape=(1, 4)), result=floats(None, None))
    spec.operands[0].type = floats(None)
    program = compiled(spec, executor="interpreter")
    for rows, columns in [*product(range(1, 151), (1, 2))] * 2:
        x = np.ones(rows * columns, np.float32)
        (result,) = program.plan.run([x, np.int32([-1, columns])])
        assert result.shape == (rows, columns)


def test_a_device_compiles_a_deferred_node_once_for_each_case():
    device = FakeDevice("a")
    program = compiled(with_parameter_as_input(Add(), result=floats(4)), device)
    for code, expected in [(FuseCode.NONE, -2 * X), (FuseCode.RELU, -2 * X.clip(0))] * 2:
        np.testing.assert_array_equal(run(program, X, np.array(code, np.int32))[0], expected)
    assert device.compiled == [["NEG"], ["ADD"], ["ADD"]]


def test_a_deferred_node_that_its_pinned_device_then_declines_fails_the_run():
    device = FakeDevice("a")
    device.decline = lambda node: "too hard" if isinstance(node.op, Add) else None
    program = compiled(with_parameter_as_input(Add(), result=floats(4)), device)
    with pytest.raises(Error, match="too hard") as caught:
        run(program, X, np.array(0, np.int32))
    assert caught.value.code is ResultCode.OP_FAILED


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_bad_parameter_fails_the_run_even_if_nothing_needs_its_result(executor):
    builder = Builder()
    x = builder.input(floats(4))
    builder.add(Add(), x, x)
    builder.spec.operands[-1].value = np.array(999, np.int32)
    program = compiled(builder.finish(builder.add(Neg(), x)), executor=executor)
    with pytest.raises(
        Error, match=r"operation 0 \(ADD\): input 2 \(activation\) is 999"
    ) as caught:
        run(program, X)
    assert caught.value.code is ResultCode.OP_FAILED


def test_an_omitted_input_fails_the_run_of_an_operation_that_needs_it():
    with pytest.raises(Error, match="is omitted"):
        run(compiled(any_length()), None)


def test_plans_for_many_small_shapes_are_all_kept():
    program = compiled(any_length())
    first = program.plan_for([floats(3)])
    assert first.output_types == (floats(3),)
    for length in range(50):  # from an empty tensor on
        assert run(program, np.ones(length, np.float32))[0].tolist() == [-1] * length
    assert program.plan_for([floats(3)]) is first
    np.testing.assert_array_equal(program.plan.run([X])[0], -X.clip(0))


def test_the_least_recently_used_plans_go_when_their_bytes_pass_the_budget():
    program, length = compiled(any_length()), BUDGET_BYTES // 4 // 10  # an arena is a tenth
    plans = [weakref.ref(program.plan_for([floats(length + extra)])) for extra in range(9)]
    program.plan_for([floats(length)])
    plans += [weakref.ref(program.plan_for([floats(length + extra)])) for extra in (9, 10)]
    assert [number for number, plan in enumerate(plans) if plan() is None] == [1, 2]


def test_plans_larger_than_the_budget_can_alternate():
    program, types = compiled(any_length()), [[floats(BUDGET_BYTES + n)] for n in range(3)]
    assert list(map(program.plan_for, types)) == list(map(program.plan_for, types))


def test_plans_for_different_shapes_get_the_same_arrays_for_folded_constants():
    model, device, seen = nn.Model(), FakeDevice("a"), []
    weights = model.neg(model.transpose(model.constant(np.ones((200, 300), np.float32)), [1, 0]))
    model.output(model.fully_connected(model.input([None, 200]), weights))
    device.compile = lambda graph, _: seen.append(weakref.ref(graph.nodes[0].reads[1].data))
    program = compiled(model._finished(), device)
    for rows in (1, 2, 3):
        program.plan_for([floats(rows, 200)])
    assert seen[0]() is seen[1]() is seen[2]() is not None


def test_a_deferred_node_tells_the_zeros_apart():
    spec = with_parameter_as_input(PadV2(paddings=((1, 0),), value=1.0), result=floats(5))
    program = compiled(spec, FakeDevice("a"))
    firsts = [run(program, X, np.array(zero, np.float32))[0][0] for zero in (0.0, -0.0)]
    assert np.signbit(firsts).tolist() == [True, False]


@pytest.mark.parametrize("executor", EXECUTORS)
def test_outputs_that_are_inputs_constants_or_repeats_are_arrays_of_their_own(executor):
    builder = Builder()
    x, constant = builder.input(floats(4)), builder.constant([5.0])
    late, folded = builder.add(Neg(), x), builder.add(Neg(), constant)
    program = compiled(builder.finish(folded, late, x, constant, late), executor=executor)
    assert program.plan.output_order == (2, 3, 1, 4, 0)
    for _ in range(2):
        results = run(program, X)
        assert [y.tolist() for y in results] == [[-5], [*-X], [*X], [5], [*-X]]
        for result in results:
            result.fill(0)


def test_one_partition_is_handed_the_callers_own_arrays():
    device, calls = FakeDevice("a"), []
    device.compile = lambda graph, settings: lambda *arrays: calls.append(arrays)
    plan = compiled(convolution_chain(Tanh(), Tanh()), device).plan
    inputs, output = [np.zeros((1, 6, 5, 3), np.float32)], np.zeros((1, 6, 5, 4), np.float32)
    assert plan.run(inputs, [output])[0] is output
    assert calls[0][0] is inputs
    assert calls[0][1][0] is output
    assert plan.arena_bytes == 0


def test_folded_weights_go_once_the_device_has_compiled_and_all_else_with_the_program():
    builder = Builder()
    weights = builder.add(Neg(), builder.constant(X))
    spec = builder.finish(builder.add(Add(), builder.input(floats(4)), weights))
    device, seen = FakeDevice("a"), []
    device.compile = lambda graph, _: seen.append(weakref.ref(graph.nodes[0].reads[1].data))
    gc.disable()
    try:
        program = compiled(spec, device)
        assert seen[0]() is None
        plan = weakref.ref(program.plan)
        del program
        assert plan() is None
    finally:
        gc.enable()


def test_a_profile_names_the_operations_of_each_step():
    spec = convolution_chain(Relu(), Tanh())
    timings = compiled(spec).plan.profile(random_inputs(spec))
    assert [timing.operations for timing in timings] == [(0, 1), (2,), (3,)]
    assert all(timing.device == "nnapi-reference" and timing.seconds > 0 for timing in timings)
